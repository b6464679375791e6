"""A vLLM platform with no kernels, whose worker is the stand-in."""

from typing import TYPE_CHECKING

from vllm.platforms.interface import Platform, PlatformEnum

if TYPE_CHECKING:
    from vllm.config import VllmConfig


class StandIn(Platform):
    _enum = PlatformEnum.OOT
    device_name = "cpu"
    device_type = "cpu"
    dispatch_key = "CPU"
    dist_backend = "gloo"

    @classmethod
    def check_and_update_config(cls, config: VllmConfig) -> None:
        config.parallel_config.worker_cls = "standin_worker.Worker"
        config.scheduler_config.async_scheduling = False

    @classmethod
    def get_device_name(cls, device_id: int = 0) -> str:
        return "stand-in"

    @classmethod
    def is_pin_memory_available(cls) -> bool:
        return False

    @classmethod
    def import_kernels(cls) -> None:
        pass

    @classmethod
    def manual_seed_all(cls, seed: int) -> None:
        pass

    @classmethod
    def update_block_size_for_backend(cls, config: VllmConfig) -> None:
        pass
