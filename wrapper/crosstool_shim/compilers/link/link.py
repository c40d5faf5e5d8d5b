"""A link while it is planned: its driver, its arguments, and the device code in its inputs."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from crosstool_shim.compilers.backend import Backend
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.link import inputs, objects
from crosstool_shim.model.arguments import Arg, words_of
from crosstool_shim.model.changes import Declared
from crosstool_shim.model.device_code import DeviceCode
from crosstool_shim.model.job import Job

ORIGIN = "the link's inputs"
#: NVIDIA's runtimes hold relocatable code of their own, which needs no device link.
_RUNTIME_ARCHIVES = ("libcudadevrt.a", "libcudart_static.a")

#: An object of this same command: its path, and how it is compiled.
Compiled = tuple[str, Backend, Job]


class Link:
    def __init__(
        self,
        driver: Backend,
        args: Sequence[Arg],
        compiled: Sequence[Compiled] = (),
        taken: Mapping[str, set[str]] | None = None,
    ) -> None:
        """`taken` has the members that the linker takes, by archive. Without it, all count."""
        self.driver = driver
        self.context = driver.context
        self.gate = driver.gate
        self.system = driver.system
        self.args = list(args)
        self.compiled = compiled
        self.code = DeviceCode()
        driver.watch_for_tests(Job(args))
        own = {path for path, _, _ in compiled}
        found = [
            each
            for each in inputs.files_of(args, self.system)
            if os.path.basename(each.path) not in _RUNTIME_ARCHIVES and each.path not in own
        ]
        #: For each input, its members that hold device code. An object is one, with no name.
        self.members = {
            path: objects.by_member(path, self.system) for path in dict.fromkeys(each.path for each in found)
        }
        self.taken = {
            path: [(name, code) for name, code in held if not name or taken is None or name in taken.get(path, ())]
            for path, held in self.members.items()
        }
        codes = {path: DeviceCode() for path in self.members}
        for path, code in codes.items():
            for _, of_member in self.taken[path]:
                code.add(of_member)
            code.sycl &= not any(each.sycl_linked for _, each in self.members[path])
            code.sycl_linked = any(each.sycl_linked for _, each in self.members[path])
            # Lets the launcher reuse this plan after a recompile, as long as the object gains no kernels.
            if not self.members[path] and (start := objects.self_contained_start(path, self.system)):
                self.system.matters_only_for(path, start, objects.MARKS)
        self.contents = [(each, codes[each.path]) for each in found]
        for code in (*codes.values(), *(backend.device_code(job) for _, backend, job in compiled)):
            self.code.add(code)
        # The build has linked the kernels itself, or nothing could launch them.
        if not driver.routed and not compiled and (self.code.sycl_linked or not self.code.calls_sycl):
            self.code.sycl = False

    @property
    def is_all_in_archives(self) -> bool:
        """Whether the linker may take none of the device code."""
        in_objects = (code for held in self.members.values() for name, code in held if not name)
        own = (backend.device_code(job) for _, backend, job in self.compiled)
        return not any(code.cuda or code.hip or code.sycl or code.computecpp for code in (*in_objects, *own))

    def leaves_the_host_compiler(self) -> bool:
        return self.driver.kind.is_general and (self.code.hip_relocatable is not None or self.code.sycl)

    def add(self, change: Declared, words: list[str], *, certain: bool = True, why: str = "") -> bool:
        added = parse(words)
        if is_made := self.gate.makes(change, [], words_of(added), certain=certain, why=why):
            self.args += added
        return is_made

    def opened(self, paths: list[str]) -> list[str]:
        """With its members in place of each thin archive, which not every device linker reads."""
        members = (objects.thin_members(path, self.system) or [path] for path in paths)
        return list(dict.fromkeys(path for each in members for path in each))


def parse(words: Sequence[str]) -> list[Arg]:
    """For words that a link's inputs call for."""
    return gcc_parser.parse(words, origin=ORIGIN)
