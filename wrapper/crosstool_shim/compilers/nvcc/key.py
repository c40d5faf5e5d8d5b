"""What nvcc adds to a compile's key."""

from __future__ import annotations

from crosstool_shim.compilers.keys.key import CompileKey
from crosstool_shim.compilers.keys.prefix_maps import DEBUG_MAP, mapped
from crosstool_shim.compilers.nvcc import forwarding
from crosstool_shim.compilers.nvcc.values import shell_expands
from crosstool_shim.model.arguments import Arg, Dialect, Trait, leaves
from crosstool_shim.model.statistics import Refusal, Uncacheable
from crosstool_shim.util.execroot import BAZEL_PWD

_WITH_DEVICE_PATHS = {"-G", "-lineinfo", "-dlto", "-ltoir", "-optix-ir"}


class NvccKey(CompileKey):
    def check(self, arg: Arg) -> None:
        if arg.dialect is Dialect.NVCC and arg.value and shell_expands(arg.name, arg.words[-1]):
            raise Uncacheable(Refusal.SHELL_EXPANSION, " ".join(arg.words))
        if forwarding.is_foreign(arg) and set(arg.words[0]) & set("$`*?\\'\""):
            raise Uncacheable(Refusal.SHELL_EXPANSION, arg.words[0])
        super().check(arg)

    @property
    def has_debug_information(self) -> bool:
        # nvcc puts its own -g after the host compiler's flags.
        return super().has_debug_information or any(arg.dialect is Dialect.NVCC for arg in self.debug_levels)

    @property
    def embeds_device_paths(self) -> bool:
        """nvcc's debug information holds paths, and so does its IR."""
        own = (arg for arg in self.job.args if arg.dialect is Dialect.NVCC and self.job.sources)
        return any(arg.name in _WITH_DEVICE_PATHS or (arg.has(Trait.ARCH) and "lto_" in arg.text) for arg in own)

    @property
    def unmappable_options(self) -> set[str]:
        """The stages can map the paths of device code."""
        names = {arg.name for arg in leaves(self.job.args) if arg.has(Trait.RAW_PATHS)}
        return names if self.context.settings.text("stages") == "off" else names - _WITH_DEVICE_PATHS

    @property
    def maps_device_paths(self) -> bool:
        wanted = self.context.settings.text("stages") != "off" and self.embeds_device_paths
        return wanted and bool(self.device_names) and not self.unmappable_options

    @property
    def device_names(self) -> dict[str, str]:
        """/proc/self/cwd is right for a debugger in the root. A stable name counts only if its rule has fired."""
        base_dirs = self.base_dirs
        names = (
            dict.fromkeys(base_dirs.of_checkout, BAZEL_PWD) if self.context.settings.switch("cache.map_paths") else {}
        )
        stable = base_dirs.stable_names.items()
        return names | {
            name: path for name, path in stable if mapped(base_dirs.bases[name], self.job, DEBUG_MAP) == path
        }
