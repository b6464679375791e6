"""Starts SGLang without its kernels, which need an NVIDIA driver even to be imported."""

import multiprocessing
import runpy
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import NoReturn


class NoKernels(ModuleType):
    """Has every name, and each fails if it is called, so that no kernel is skipped silently."""

    def __getattr__(self, name: str) -> Callable[..., NoReturn]:
        if name.startswith("__"):
            raise AttributeError(name)

        def kernel(*_: object, **__: object) -> NoReturn:
            raise NotImplementedError(f"{self.__name__}.{name}")

        return kernel


class Importer:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name == "sgl_kernel.scalar_type":  # SGLang reads its contents on import, and can do without it
            raise ImportError(name)
        return ModuleSpec(name, self, is_package=True) if name.partition(".")[0] == "sgl_kernel" else None

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return NoKernels(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        pass


sys.meta_path.insert(0, Importer())
# A forked child keeps the importer. SGLang would ask for spawned ones.
multiprocessing.set_start_method("fork")
multiprocessing.set_start_method = lambda *_, **__: None
runpy.run_module("sglang.launch_server", run_name="__main__")
