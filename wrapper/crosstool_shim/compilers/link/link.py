"""A link while it is planned: its driver, its arguments, and the device code in its inputs."""

from __future__ import annotations

import os
from collections.abc import Sequence

from crosstool_shim.compilers.backend import Backend
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.link import inputs, objects
from crosstool_shim.model.arguments import Arg, words_of
from crosstool_shim.model.device_code import DeviceCode
from crosstool_shim.model.job import Job

ORIGIN = "the link's inputs"
#: NVIDIA's runtimes hold relocatable code of their own, which needs no device link.
_RUNTIME_ARCHIVES = ("libcudadevrt.a", "libcudart_static.a")


class Link:
    def __init__(self, driver: Backend, args: Sequence[Arg], compiled: Sequence[tuple[str, Backend, Job]] = ()) -> None:
        """`compiled` are objects of this same command, which do not exist yet."""
        self.driver = driver
        self.context = driver.context
        self.trace = driver.trace
        self.system = driver.system
        self.args = list(args)
        self.compiled = compiled
        self.code = DeviceCode()
        found = [
            each for each in inputs.files_of(args, self.system) if os.path.basename(each.path) not in _RUNTIME_ARCHIVES
        ]
        codes = {path: objects.inspect(path, self.system) for path in dict.fromkeys(each.path for each in found)}
        self.contents = [(each, codes[each.path]) for each in found]
        for path, code in codes.items():
            # Lets the launcher reuse this plan after a recompile, as long as the object gains no kernels.
            if code.is_empty and (start := objects.self_contained_start(path, self.system)):
                self.system.matters_only_for(path, start, objects.MARKS)
            code.sycl &= not code.sycl_linked
        for code in (*(code for _, code in self.contents), *(backend.device_code(job) for _, backend, job in compiled)):
            self.code.add(code)

    def leaves_the_host_compiler(self) -> bool:
        return self.driver.kind.is_general and (self.code.hip_relocatable is not None or self.code.sycl)

    def add(self, words: list[str], name: str, reason: str) -> None:
        added = parse(words)
        self.trace.translated(name, reason, [], words_of(added))
        self.args += added

    def opened(self, paths: list[str]) -> list[str]:
        """With its members in place of each thin archive, which not every device linker reads."""
        members = (objects.thin_members(path, self.system) or [path] for path in paths)
        return list(dict.fromkeys(path for each in members for path in each))


def parse(words: Sequence[str]) -> list[Arg]:
    """For words that a link's inputs call for."""
    return gcc_parser.parse(words, origin=ORIGIN)
