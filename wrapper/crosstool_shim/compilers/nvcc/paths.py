"""Keeps a checkout's path out of what nvcc's device stages write."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from crosstool_shim.compilers.keys.key import CompileKey
from crosstool_shim.compilers.nvcc.dry_run import Line, Pass
from crosstool_shim.model.base_dirs import SCRATCH
from crosstool_shim.util.execroot import BAZEL_PWD


class DevicePaths:
    """cicc has no prefix map, and makes each path absolute."""

    def __init__(self, key: CompileKey) -> None:
        self._base_dirs = key.context.base_dirs
        self.embedded = key.embeds_device_paths
        self.mapped = key.maps_device_paths
        self._names = key.device_names
        #: Such an object is the same in every checkout. Code that is loaded by itself is as nvcc makes it.
        self._has_lasting_id = self.mapped or key.job.stop in ("-c", "-dc", "-dw")
        self._originals: dict[bytes, bytes] = {}

    def applied_to(self, line: Line) -> Line:
        if self._has_lasting_id and line.tool in (Pass.FRONT_END, Pass.CICC):
            # The module id hashes this.
            lasting = self._base_dirs.portable(line.value("--orig_src_path_name"))
            line = line.with_value("--orig_src_path_name", re.sub(r"^<(\w+)>", r"/\1", lasting))
        if self.mapped and line.tool == Pass.CICC:
            line = line.with_value("--orig_src_file_name", self._map(line.value("--orig_src_file_name")))
            line = line._replace(argv=[os.path.abspath(line.argv[0]), *line.argv[1:]])
        if self.mapped and line.tool == Pass.FATBINARY and (named := line.value("--ident")):
            line = line.with_value("--ident", self._map(named))
        return line

    def _map(self, path: str) -> str:
        if path.startswith("<"):
            return path
        absolute = os.path.join(self._base_dirs.cwd, path)
        name, _, rest = self._base_dirs.portable(os.path.normpath(absolute)).partition(">")
        is_ours = f"{name}>" == SCRATCH
        mapped = self._names.get(f"{name}>", BAZEL_PWD) + rest if is_ours or f"{name}>" in self._names else absolute
        if mapped != path:
            self._originals.setdefault(os.fsencode(mapped), os.fsencode(path))
        return mapped

    def are_hidden_in(self, texts: Sequence[bytes]) -> bool:
        """Whether a stage that reads these may pack a base directory's path into its output."""
        unmapped = [os.fsencode(folder) for name, folder in self._base_dirs.bases.items() if name not in self._names]
        return self.embedded and (not self.mapped or any(folder in text for folder in unmapped for text in texts))

    def sources_named(self, ptx: Sequence[bytes]) -> list[str]:
        return [os.fsdecode(path) for text in ptx for path in re.findall(rb'\n\t?\.file\s+\d+ "(.*?)"', text)]

    def source_stamps(self, ptx: Sequence[bytes]) -> list[str]:
        """ptxas records the time and the size of each source that PTX names, for the debugger."""
        stamps = []
        for path in self.sources_named(ptx):
            if os.path.exists(path) and not (self.mapped and path.startswith(BAZEL_PWD)):
                status = os.stat(path)
                stamps.append(f"{path} {int(status.st_mtime)} {status.st_size}")
        return stamps

    def with_markers_mapped(self, text: bytes) -> bytes:
        known: dict[bytes, bytes] = {}

        def marker(found: re.Match[bytes]) -> bytes:
            if found[2] not in known:
                known[found[2]] = os.fsencode(self._map(os.fsdecode(found[2])))
            return found[1] + known[found[2]]

        return re.sub(rb'(\n# \d+ ")([^"\n]+)', marker, b"\n" + text)[1:]

    def restored(self, text: bytes) -> bytes:
        """For diagnostics, and for the stub, which the host compiler maps by itself."""
        if not self._originals:
            return text
        pattern = b"|".join(map(re.escape, sorted(self._originals, key=len, reverse=True)))
        return re.sub(b"(?:" + pattern + rb')(?=["(:])', lambda found: self._originals[found[0]], text)
