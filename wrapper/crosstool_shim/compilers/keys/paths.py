"""Ties a result to its checkout, its folder or its output's name, where one of those shaped it.

Watching shows which files were read. It does not show which of their paths entered the object.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping, Sequence

from crosstool_shim.cache import replay
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.keys import file_names
from crosstool_shim.compilers.keys.key import CompileKey, mapped
from crosstool_shim.compilers.keys.preprocessed import Preprocessed
from crosstool_shim.model import dependencies
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.arguments import Trait, leaves
from crosstool_shim.model.base_dirs import is_within, mentions
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.util.execroot import BAZEL_PWD

#: As a compiler's parts are told, in case a script or a configuration file added the flag.
_DEBUGGING = r"-g|-g[1-3]|-ggdb\d?|-gdwarf(-\d)?|-gline-tables-only|-debug-info-kind=(?!.*tracking).*"
_DEVICE_DEBUGGING = r"-G|--device-debug|-lineinfo|--?generate-line-info|-olto|-dlto"
#: Each names an output, and puts nothing in it.
_NAMES_OUTPUTS = ("-o", "--output", "-MF", "-MT", "-MQ", "-Wp,-M", "-object-file-name", "-dumpdir", "-dumpbase")


class PathDependencies:
    def __init__(self, key: CompileKey, found: Accesses, texts: Mapping[str, bytes], result: bytes) -> None:
        """`texts` holds each file that was read, and `result` the outputs."""
        self._key = key
        self._job = job = key.job
        self._found = found
        self._texts = texts
        self._result = result
        self._base_dirs = key.context.base_dirs
        self._words = found.words
        self._added = self._words - {word for arg in job.args for word in arg.words}
        self._parsed = gcc_parser.parse_plain(word for word in self._added if re.match(r"-[fg-]", word))

    def add_folders(
        self, variables: str, messages: str, preprocessed: Callable[[bool], Sequence[Preprocessed] | None]
    ) -> None:
        """`preprocessed` gives every pass's text, or None. It may run the preprocessor only if its argument is true."""
        job, base_dirs = self._job, self._base_dirs
        debugging = any(re.fullmatch(_DEBUGGING, word) for word in self._words)
        unexpected = self._holds_unkeyed_paths(debugging)
        macros = "\n".join(word for word in self._added if word.startswith("-D"))
        for name, folder in base_dirs.bases.items():
            own = [path for path in self._texts if path.startswith(folder + "/")]
            if (
                unexpected
                or os.fsencode(folder) in self._result
                or mentions(os.fsencode(f"{variables}\n{macros}"), folder)
                or mentions(os.fsencode(replay.moved(messages, {folder: name}, str)), folder)
                or any(mentions(text, folder) for text in self._texts.values())
                or (own and debugging and mapped(folder, job, "-fdebug-prefix-map") == folder)
                or (own and self._names_files(folder, own, preprocessed))
            ):
                self._found.add(Dependency.BASE_DIR, name)
        folders = [cwd for cwd in (base_dirs.cwd, base_dirs.logical_cwd) if cwd not in ("/", BAZEL_PWD)]
        in_macro = any(re.search(rf"=.*\b{re.escape(os.path.basename(cwd))}\b", macros) for cwd in folders)
        if unexpected or in_macro or any(os.fsencode(cwd) in self._result for cwd in folders):
            self._found.add(Dependency.BASE_DIR, dependencies.CWD)
        if self._rests_on_the_working_folder():
            self._found.add(Dependency.RELATIVE_CWD, "")

    def _holds_unkeyed_paths(self, debugging: bool) -> bool:
        """Whether something behind the driver asked for paths that a search of the outputs may not find."""
        job = self._job
        has_debug_sections = b".debug_info\0" in self._result and b"-gz" in os.fsencode("\0".join(self._words))
        raw = any(arg.has(Trait.RAW_PATHS) for arg in self._parsed) and not job.any_has(Trait.RAW_PATHS)
        device = (
            any(re.fullmatch(_DEVICE_DEBUGGING, word) for word in self._words) and not self._key.embeds_device_paths
        )
        hosts = (debugging or has_debug_sections) and not (
            self._key.has_debug_information or self._key.embeds_device_paths
        )
        is_cancelled = "-g0" in self._words and b".debug_" not in self._result
        return "-dwarf-debug-flags" in self._words or raw or device or (hosts and not is_cancelled)

    def _names_files(
        self, folder: str, own: list[str], preprocessed: Callable[[bool], Sequence[Preprocessed] | None]
    ) -> bool:
        """Whether __FILE__ or its kin gave code a path under `folder`, which it may have hashed or packed."""
        is_clang = b"clang version" in self._result or "-cc1" in self._words
        if is_clang and file_names.names_unnamed_types(self._texts, own):
            return True
        is_mapped = mapped(folder, self._job, "-fmacro-prefix-map") != folder
        texts = preprocessed(False)
        if texts is None:
            if is_mapped or not file_names.may_be_expanded(self._texts, own, self._words, self._result):
                return False
            texts = preprocessed(True)
        return texts is None or any(
            text.mentions(folder) or (text.asks_for_file_names and not is_mapped) for text in texts
        )

    def _rests_on_the_working_folder(self) -> bool:
        """Whether a tool may have made an absolute path from it, which the same command would not give elsewhere."""
        base_dirs = self._base_dirs
        args = (arg for arg in leaves(self._job.args) if arg.has(Trait.PATH) and os.path.isabs(arg.value or ""))
        named = tuple(os.path.dirname(arg.words[0]) if arg.is_input else arg.value or "" for arg in args)
        paths = [*self._found.subjects(*dependencies.ON_FILES), *self._found.missing]
        own = (path for path in paths if path.startswith(tuple(base_dirs.bases.values())))
        return any(is_within(path, base_dirs.cwd) or not path.startswith(named) for path in own)

    def add_output_name(self, output: str, messages: str) -> None:
        stem, name = os.path.splitext(os.path.basename(output))[0], os.path.basename(output)
        names = rf"(?<![\w.-])(?:{re.escape(name)}|{re.escape(stem)}\.(?:gcda|gcno|dwo|profraw))(?![\w.-])"
        flags = [word for word in self._added if word.startswith("-") and not word.startswith(_NAMES_OUTPUTS)]
        # A driver names its temporary files and its parts' outputs after the source, which the object often is too.
        derived = [
            word
            for word in flags
            if word.startswith(("-D", "-frandom-seed")) and re.search(rf"=.*\b{re.escape(stem)}\b", word)
        ]
        if (
            derived
            or any(arg.has(Trait.OUTPUT_IN_OBJECT) for arg in self._parsed)
            or re.search(names, "\n".join([messages, *flags]))
            or (os.fsencode(stem + ".") in self._result and re.search(os.fsencode(names), self._result))
        ):
            self._found.add(Dependency.NAME, dependencies.OUTPUT)
