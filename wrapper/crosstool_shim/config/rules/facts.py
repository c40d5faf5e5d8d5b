"""What a rule may ask of the compiler in use."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from crosstool_shim.config.context import Context
from crosstool_shim.config.rules.gate import Gate
from crosstool_shim.model.arguments import Arg
from crosstool_shim.model.base_dirs import BUILD, ROOT
from crosstool_shim.model.job import Job
from crosstool_shim.model.rules import Trial, Vocabulary


class Facts(ABC):
    """It gives the answers that follow from the settings. Each back end adds its own, when they are asked for."""

    vocabulary: Vocabulary

    def __init__(self, context: Context, gate: Gate) -> None:
        self.gate = gate
        #: The variables that rules have set so far.
        self.rule_env: dict[str, str] = {}
        self.context = context
        self.system = context.system
        #: The host compiler that must be used, and who says so.
        self.pin: tuple[str, str] | None = None
        if named := context.settings.text("toolchain.host_compiler"):
            self.pin = named, context.settings.origin("toolchain.host_compiler")

    @abstractmethod
    def compiler_names(self) -> Sequence[str]:
        """Those that it answers to in a rule's `compiler:`, its own first."""

    @abstractmethod
    def errors_from(self, code: str, macro: str, job: Job) -> str:
        """The messages from compiling `code` with the same toolchain and any `macro`; empty if it compiles."""

    @abstractmethod
    def parse(self, words: Sequence[str], origin: str) -> list[Arg]:
        """For the words that a rule adds."""

    def refuses(self, arg: Arg, job: Job) -> bool:
        """Whether the compiler is certain to refuse this argument as it stands."""
        return False

    def finding(self, name: str, job: Job, messages: str) -> str:
        """One of `FINDINGS`, for a job that has failed with these messages."""
        return ""

    def trial(self, job: Job, messages: str, flags: Sequence[str] = (), compiler: str = "") -> Trial:
        """Of a job that has failed with these messages: with more flags, or by another compiler."""
        return Trial.UNKNOWN

    def fact(self, name: str, job: Job) -> str:
        """`version`, `host_family`, `host_version`, `libc`, `gpu`, `map_paths` or a placeholder; or empty."""
        settings, base_dirs = self.context.settings, self.context.base_dirs
        match name:
            case "map_paths":
                return "yes" if settings.switch("cache.map_paths") else ""
            case "hip_platform":
                return "amd"
            case "root":
                return base_dirs.bases.get(ROOT, "")
            case "build_dir":
                return "" if BUILD in base_dirs.stable_names else base_dirs.bases.get(BUILD, "")
            case "working_folder":
                name, _, rest = base_dirs.portable(base_dirs.cwd).partition(">")
                return base_dirs.stable_names.get(f"{name}>", ".") + rest if name.startswith("<") else ""
            case "stable_maps":
                # NUL keeps them apart, since a path may hold a space.
                stable = base_dirs.stable_names.items()
                return "\0".join(f"-ffile-prefix-map={base_dirs.bases[name]}={path}" for name, path in stable)
            case "standard":
                keys = (f"standards.{language}" for language in sorted(self.languages(job)))
                return next((settings.text(key) for key in keys if key in settings.values), "")
            case "archs":
                return ", ".join(self.archs(job))
            case "arch_flags":
                return " ".join(self.arch_flags(self.arch_setting(job), job))
        return ""

    def languages(self, job: Job) -> set[str]:
        return {source.language for source in job.sources if source.language}

    def archs(self, job: Job) -> list[str]:
        return []

    def arch_flags(self, text: str, job: Job) -> list[str]:
        return []

    def arch_setting(self, job: Job) -> str:
        return ""

    def pin_host(self, compiler: str, why: str) -> None:
        self.pin = compiler, why
