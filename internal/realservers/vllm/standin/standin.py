"""The entry point of a vLLM plugin. vLLM imports it before its own platforms, so it imports nothing."""


def platform() -> str:
    return "standin_platform.StandIn"
