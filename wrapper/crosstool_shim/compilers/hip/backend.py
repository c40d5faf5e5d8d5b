"""hipcc: clang behind a script that adds flags and passes everything through a shell."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Mapping, Sequence

from crosstool_shim.compilers.backend import sysroot_flags
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.gcc.backend import GccLike
from crosstool_shim.compilers.hip import rocm
from crosstool_shim.compilers.nvcc import mixed
from crosstool_shim.model import archs, changes
from crosstool_shim.model.arguments import Arg, Trait
from crosstool_shim.model.command import Command
from crosstool_shim.model.job import Job
from crosstool_shim.model.languages import Language
from crosstool_shim.model.plan import Step
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.model.trace import Role
from crosstool_shim.util import programs
from crosstool_shim.util.shell import inside_double_quotes, shell_words
from crosstool_shim.util.system import System

_TAKEN_AS_HIP = (".cpp", ".cxx", ".cc", ".C", ".cu", ".cuh", ".hip")
#: hipcc takes any word that ends so for an archive, and runs `ar` on it unquoted.
_ARCHIVE_ENDINGS = (".a", ".lo")
_LAUNCHER = "HIP_CLANG_LAUNCHER"
_SAFE_FOR_SHELL = r"[\w=+,./:@-]*"


class Hip(GccLike):
    role = Role.HIP
    variables = (
        *rocm.LOCATION_VARIABLES,
        *("HIP_PLATFORM", "HIP_COMPILER", "HIP_RUNTIME", "HSA_PATH", "CUDA_PATH", "HCC_AMDGPU_TARGET", "HIPCC_VERBOSE"),
        *("HIPCC_COMPILE_FLAGS_APPEND", "HIPCC_LINK_FLAGS_APPEND", "HIP_COMPILE_CXX_AS_HIP", "HIP_DEVICE_LIB_PATH"),
        *("HIP_CLANG_HCC_COMPAT_MODE", _LAUNCHER, "HIP_USE_PERL_SCRIPTS", "ROCM_TARGET_LST"),
    )
    takes_nvcc_flags = True
    listing_flags = (*GccLike.listing_flags, "-c", "-Qunused-arguments")  # hipcc takes -MM alone for a link.

    @staticmethod
    def read(words: Sequence[str], system: System) -> list[Arg]:
        return mixed.parse(words, system=system)

    @property
    def rocm(self) -> rocm.Rocm:
        return rocm.installation(self.tool.path, self.context.memo)

    def version(self) -> str:
        return self.rocm.version

    def host_path(self, job: Job) -> str:
        return self.rocm.clang or self.tool.path

    def _for_cuda(self, job: Job) -> bool:
        return False

    def archs(self, job: Job) -> list[str]:
        return super().archs(job) or archs.split(self.system.variable("HCC_AMDGPU_TARGET"))

    def fact(self, name: str, job: Job) -> str:
        if name == "hip_platform":
            return "nvidia" if self._for_nvidia() else "amd"
        if name == "hip_version":
            return self.rocm.version_macro
        return ", ".join(self.rocm.archs) if name == "supported_archs" else super().fact(name, job)

    def probe_command(self, source: str, job: Job) -> Command:
        words = [*sysroot_flags(job), "--offload-arch=gfx900", "-c", "-x", "hip", source, "-o", source + ".o"]
        return Command([self.tool.path, *words], {"HIP_PLATFORM": "amd"})

    def prepared(self, args: Sequence[Arg]) -> list[Arg]:
        return self._with_languages(super().prepared(args))

    def _with_languages(self, args: Sequence[Arg]) -> list[Arg]:
        """Gives each source the language that hipcc will give it."""
        as_hip = self.system.variable("HIP_COMPILE_CXX_AS_HIP") != "0"
        chosen = False
        result = []
        for arg in args:
            chosen = arg.value != "none" if arg.name == "-x" else chosen
            implied = as_hip and not chosen and arg.is_input and arg.words[0].endswith(_TAKEN_AS_HIP)
            result.append(arg._replace(language=Language.HIP) if implied else arg)
        return result

    def refusal(self, job: Job) -> Uncacheable | None:
        if self._for_nvidia() or self._launcher not in ("", "shim"):
            return Uncacheable(Refusal.OTHER_LAUNCHER, "hipcc calls nvcc or a launcher")
        if re.search(r"[$`*?]", self.system.variable("HIPCC_COMPILE_FLAGS_APPEND")):
            return Uncacheable(Refusal.SHELL_EXPANSION, "HIPCC_COMPILE_FLAGS_APPEND")
        return super().refusal(job)

    @functools.cached_property
    def _copies(self) -> dict[str, str]:
        return {}

    @property
    def _launcher(self) -> str:
        """The name of the program that hipcc will put in front of clang."""
        return os.path.basename(self.system.variable(_LAUNCHER).strip())

    def offloads(self, job: Job) -> bool:
        return super().offloads(job) and not self._for_nvidia()

    def steps_for(self, job: Job, env: Mapping[str, str]) -> list[Step]:
        if self._launcher in programs.CACHES and programs.replaces_caches(self.system):
            self.system.unsetenv(_LAUNCHER)
        words = self.words(job)
        command = self.command(words, env)
        command = command._replace(copies={copy: path for copy, path in self._copies.items() if copy in words})
        return [self.step(job, words, [command], [command])]

    def words(self, job: Job) -> list[str]:
        if self._for_nvidia():
            return [word for arg in job.args for word in arg.words]
        args: list[Arg] = []
        implied = False  # hipcc puts `-x` before a source, and leaves it in force.
        for arg in job.args:
            if arg.is_input and not arg.language and implied:
                ending = gcc_parser.make("-x", "none")
                if self.gate.makes(changes.HIP_OBJECT_AFTER_SOURCE, [arg], [*ending.words, *arg.words]):
                    args.append(ending)
            implied = arg.is_source if arg.is_input else implied and arg.name != "-x"
            is_lost = arg.name == "-o" and self._is_literal(arg.value or "")
            words = self.gate.words_for(changes.HIPCC_QUOTING, arg, self._protected(arg), certain=is_lost)
            args.append(arg._replace(words=tuple(words)))
        return super().words(Job(args))

    def _is_literal(self, output: str) -> bool:
        """Only an output's name is changed in silence. A backslash, or a folder like `$PWD`, is meant for the shell."""
        return "\\" not in output and ("$" not in output or self.system.is_folder(output.rpartition("/")[0] or "."))

    def _protected(self, arg: Arg) -> Sequence[str]:
        value = arg.value or ""
        if arg.name == "-o":
            quoted = re.sub(r'([\\$`"])', r"\\\1", value)
            return arg.words if quoted == value and (len(arg.words) == 2 or not self.routed) else ["-o", quoted]
        if not value.endswith(_ARCHIVE_ENDINGS):
            return arg.words
        if arg.name == "-D":
            return [*arg.words[:-1], arg.words[-1] + " "]  # A macro's value ends before the space.
        if arg.name == "-Wl,":
            *flags, archive = value.split(",")
            if self.system.is_file(archive):
                before = ["-Wl," + ",".join(flags)] if flags else []
                return [*before, *self._protected(gcc_parser.make(archive))]
        if arg.is_input and not re.fullmatch(_SAFE_FOR_SHELL, self.system.real_path(value)):
            # A symbolic link won't do: hipcc resolves it.
            copy = self.context.scratch.fresh_path("library.a")
            self._copies[copy] = value
            return [copy]
        return arg.words

    def as_read(self, words: Sequence[str]) -> list[Arg]:
        appended = shell_words(self.system.variable("HIPCC_COMPILE_FLAGS_APPEND"))
        args = self._with_languages(gcc_parser.parse([*appended, *words], system=self.system))
        return [arg._replace(value=inside_double_quotes(arg.value or "")) if arg.name == "-o" else arg for arg in args]

    def split_for_response_file(self, words: list[str]) -> tuple[list[str], list[str]]:
        """hipcc can't see into the file, so only what it has no use for goes there."""
        kept: list[str] = []
        moved: list[str] = []
        for arg in gcc_parser.parse_plain(words):
            is_object = arg.is_input and arg.words[0].endswith(".o")
            (
                moved if is_object or arg.name in ("-D", "-U") or (arg.has(Trait.PATH) and not arg.is_input) else kept
            ).extend(arg.words)
        return kept, moved

    def implied_env(self) -> dict[str, str]:
        return {} if self._named_platform() else {"HIP_PLATFORM": "amd"}

    def _named_platform(self) -> str:
        return self.rule_env.get("HIP_PLATFORM") or self.system.variable("HIP_PLATFORM")

    def _for_nvidia(self) -> bool:
        named = self._named_platform()
        return named in ("nvidia", "nvcc") if named else rocm.chooses_nvidia(self.tool.path, self.context.memo)
