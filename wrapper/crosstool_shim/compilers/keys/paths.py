"""Ties a result to its checkout, its folder or its output's name, where one of those shaped it.

Watching shows which files were read. It does not show which of their paths entered the object.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.keys import file_names
from crosstool_shim.compilers.keys.key import CompileKey
from crosstool_shim.compilers.keys.prefix_maps import DEBUG_MAP, MACRO_MAP, hides, mapped
from crosstool_shim.compilers.keys.preprocessed import Preprocessed
from crosstool_shim.model import dependencies
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.arguments import Trait, leaves
from crosstool_shim.model.base_dirs import HEADERS, OF_CHECKOUT, is_within
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.model.job import Phase
from crosstool_shim.model.pipeline import FOLDER
from crosstool_shim.model.ties import Evidence, Tie, ties
from crosstool_shim.util import bundles
from crosstool_shim.util.execroot import BAZEL_PWD

#: As a compiler's parts are told, in case a script or a configuration file added the flag.
_DEBUGGING = r"-g|-g[1-3]|-ggdb\d?|-gdwarf(-\d)?|-gline-tables-only|-debug-info-kind=(?!.*tracking).*"
_DEVICE_DEBUGGING = r"-G|--device-debug|-lineinfo|--?generate-line-info|-olto|-dlto"
#: Each names an output, and puts nothing in it.
_NAMES_OUTPUTS = ("-o", "--output", "-MF", "-MT", "-MQ", "-Wp,-M", "-object-file-name", "-dumpdir", "-dumpbase")

#: Gives every pass's text, or None. It may run the preprocessor only if its argument is true.
Preprocess = Callable[[bool], Iterable[Preprocessed] | None]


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

    def add_folders(self, literal: Sequence[str], messages: str, preprocessed: Preprocess) -> None:
        """`literal` holds the flags and the variables' values, as they are keyed."""
        job, base_dirs, found = self._job, self._base_dirs, self._found
        lists_only = job.phase is Phase.DEPENDENCIES
        debugging = not lists_only and any(re.fullmatch(_DEBUGGING, word) for word in self._words)
        unexpected = not lists_only and (self._holds_unkeyed_paths(debugging) or not self._unpack())
        macros = "\n".join(word for word in self._added if word.startswith("-D"))
        read = {**self._texts, **self._add_includers(messages, debugging)}
        evidence = Evidence(self._key.commands[0].argv[0], [*literal, macros], found, read, messages, [self._result])

        def is_searchable(_: Evidence, name: str, own: list[str]) -> bool:
            return lists_only or not (own and self._may_hold(name, own, debugging, preprocessed))

        for name, tie in ties(base_dirs, evidence, None if unexpected else is_searchable).items():
            found.add(Dependency.BASE_DIR, name) if tie is Tie.INPUT else self._add_folder(name, base_dirs.bases[name])
        folders = [cwd for cwd in (base_dirs.cwd, base_dirs.logical_cwd) if cwd not in ("/", BAZEL_PWD)]
        in_macro = any(re.search(rf"=.*\b{re.escape(os.path.basename(cwd))}\b", macros) for cwd in folders)
        tied = (base_dirs.local(name) for name in found.subjects(Dependency.BASE_DIR))
        is_held = any(os.fsencode(cwd) in self._result for cwd in folders)
        if unexpected or in_macro or (is_held and any(is_within(base_dirs.cwd, folder) for folder in tied)):
            found.add(Dependency.BASE_DIR, dependencies.CWD)
        elif is_held:
            self._add_folder(dependencies.CWD, base_dirs.cwd)
        if self._rests_on_the_working_folder():
            found.add(Dependency.RELATIVE_CWD, "")

    def _add_folder(self, name: str, folder: str) -> None:
        """For one whose path is in the outputs."""
        is_unmapped = all(mapped(folder, self._job, option) == folder for option in (DEBUG_MAP, MACRO_MAP))
        can_be_mapped = is_unmapped and self._key.mapping_would_help and not name.startswith(HEADERS)
        is_compile = self._job.phase is Phase.COMPILE and not self._job.precompiles
        self._found.add(Dependency.UNMAPPED_DIR if can_be_mapped and is_compile else Dependency.BASE_DIR, name)

    def _may_hold(self, name: str, own: list[str], debugging: bool, preprocessed: Preprocess) -> bool:
        """Whether the paths of `own`, the files under a base directory, may be where no search finds them."""
        key, folder = self._key, self._base_dirs.bases[name]
        if name in OF_CHECKOUT:
            # The key holds these, as the debug information spells them.
            in_debug_information = debugging and mapped(folder, self._job, DEBUG_MAP) == folder
        else:
            is_mapped_for_device = key.maps_device_paths and name in key.device_names
            in_debug_information = (
                bool(key.unmappable_options)
                or (key.embeds_device_paths and not is_mapped_for_device)
                or ((debugging or "-flto" in self._job.names) and not hides(folder, self._job, DEBUG_MAP))
            )
        # An installed library's headers seldom move, so they are not worth a run of the preprocessor.
        temporary = ("/tmp/", "/var/tmp/", os.path.dirname(key.context.scratch.folder) + "/")
        may_run = not name.startswith(HEADERS) or folder.startswith(temporary)
        return in_debug_information or self._names_files(folder, own, lambda run: preprocessed(run and may_run))

    def _unpack(self) -> bool:
        """False if there are LTO sections or compressed bundles that can't be searched."""
        try:
            if self._key.is_gnu and "-flto" in self._job.names and not self._key.unmappable_options:
                from crosstool_shim.compilers.keys import lto

                self._result += lto.unpacked(self._result, self._job.sources[0].words[0])
            if bundles.COMPRESSED in self._result:
                self._result += bundles.unpacked(self._result)
        except (ValueError, IndexError):
            return False
        return True

    def _add_includers(self, messages: str, debugging: bool) -> dict[str, bytes]:
        """A file that only includes others by their absolute paths moves with them. Returns their texts."""
        # A message may quote the directive, and clang's debug information holds each file's checksum.
        if re.search(r'include\s*["<]/', messages) or (debugging and self._is_clang):
            return {}
        includers = {}
        for path, text in self._texts.items():
            portable = self._base_dirs.with_portable_includes(text)
            if portable != text and (Dependency.FILE, path) in self._found.dependencies:
                del self._found.dependencies[Dependency.FILE, path]
                self._found.add(Dependency.INCLUDER, path)
                if (Dependency.UNLINKED, path) in self._found.dependencies:
                    del self._found.dependencies[Dependency.UNLINKED, path]
                    self._found.add(Dependency.LINK, path)
                includers[path] = portable
        return includers

    @property
    def _is_clang(self) -> bool:
        return b"clang version" in self._result or "-cc1" in self._words

    def _holds_unkeyed_paths(self, debugging: bool) -> bool:
        """Whether something behind the driver asked for paths that a search of the outputs may not find."""
        job = self._job
        has_debug_sections = b".debug_info\0" in self._result and b"-gz" in os.fsencode("\0".join(self._words))
        added = {arg.name for arg in self._parsed if arg.has(Trait.RAW_PATHS)}
        if "-fcuda-is-device" in self._words and self._result.startswith(b"\x7fELF"):
            # clang's new driver links device code by LTO, which leaves machine code, or bitcode that spells its source.
            added.discard("-flto")
        raw = bool(added) and not job.any_has(Trait.RAW_PATHS)
        device = (
            any(re.fullmatch(_DEVICE_DEBUGGING, word) for word in self._words) and not self._key.embeds_device_paths
        )
        hosts = (debugging or has_debug_sections) and not (
            self._key.has_debug_information or self._key.embeds_device_paths
        )
        is_cancelled = "-g0" in self._words and b".debug_" not in self._result
        return "-dwarf-debug-flags" in self._words or raw or device or (hosts and not is_cancelled)

    def _names_files(self, folder: str, own: list[str], preprocessed: Preprocess) -> bool:
        """Whether __FILE__ or its kin gave code a path under `folder`, which it may have hashed or packed."""
        if self._is_clang and file_names.names_unnamed_types(self._texts, own):
            return True
        is_mapped = hides(folder, self._job, MACRO_MAP)
        if not is_mapped and (rest := mapped(folder, self._job, MACRO_MAP)) != folder:
            # A map for a folder above leaves part of the path.
            is_printed = any(os.fsencode(each) in self._result for each in rest.split(" or "))
            return is_printed or file_names.may_be_expanded(self._texts, own, self._words, self._result)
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
        own = (path for path in paths if base_dirs.portable(path).startswith(OF_CHECKOUT))
        return any(is_within(path, base_dirs.cwd) or not path.startswith(named) for path in own)

    def add_output_name(self, output: str, messages: str) -> None:
        stem, name = os.path.splitext(os.path.basename(output))[0], os.path.basename(output)
        # It starts with the stem, since a search for plain text is many times quicker.
        start, ending = re.escape(stem), re.escape(name.removeprefix(stem))
        names = rf"{start}(?<![\w.-]{start})(?:{ending}|\.(?:gcda|gcno|dwo|profraw))(?![\w.-])"
        flags = [word for word in self._added if word.startswith("-") and not word.startswith(_NAMES_OUTPUTS)]
        flags = [word for word in flags if FOLDER not in word]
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
            or re.search(os.fsencode(names), self._result)
        ):
            self._found.add(Dependency.NAME, dependencies.OUTPUT)
