"""What the result of nvcc's host compile rests on.

Its source has been preprocessed, so its macros seldom matter, and the list of architectures is among them. Only the
preprocessor can show that. It is asked when the macros differ from those of the file's last compile.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Mapping, Sequence

from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import encode_json, get_json
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.gcc import preprocessing as gcc_preprocessing
from crosstool_shim.compilers.gcc.options import PATH_OPTIONS
from crosstool_shim.compilers.keys.key import CompileKey
from crosstool_shim.compilers.keys.preprocessed import asks_for_file_names, has_directive_in_string
from crosstool_shim.model.arguments import Trait, words_of
from crosstool_shim.model.command import Command
from crosstool_shim.model.pipeline import FOLDER, Action, PathWord, StageInputs, typed
from crosstool_shim.model.ties import Evidence
from crosstool_shim.util import files
from crosstool_shim.util.process import Result

_MACRO_OPTIONS = ("-D", "-U")
PREPROCESSED, _PREPROCESSED_AS_BEFORE = f"{FOLDER}/host.i", f"{FOLDER}/host-as-before.i"
#: cudafe++ leaves each device function's body in the host source, between these.
_SKIPPED, _SKIPPED_END = b"\n#if 0\n", b"\n#endif"
_DECLARATION_BYTES = 200
#: Every host compile reads this header of the toolkit's, whose one `__FILE__` is in an `assert` for NVRTC.
_FOR_NVRTC = "/crt/common_functions.h"


class HostKey:
    def __init__(self, argv: Sequence[str], sources: Sequence[str], key: CompileKey, variables: Sequence[str]) -> None:
        """`sources` are cudafe++'s output, and then the intermediate files that it includes."""
        self._argv, self._sources, self._key, self._variables = argv, sources, key, variables
        self._context = context = key.context
        args = gcc_parser.parse_plain(argv[1:])
        self._macros = words_of(arg for arg in args if arg.name in _MACRO_OPTIONS)
        self._other_words = words_of(arg for arg in args if arg.name not in _MACRO_OPTIONS)
        self._hides_paths = any(arg.has(Trait.RAW_PATHS) or arg.text.startswith("-gz") for arg in args)
        source = context.base_dirs.portable(os.path.abspath(key.job.sources[0].words[0]))
        self._memo_name = f"{files.digest_text('host macros', str(os.geteuid()), source)}.{layout.MEMO}"

        # Other machines have had other macros, and a worker gets the preprocessed text.
        is_shared = any(map(context.settings.text, ("remote.cache", "remote.executor")))
        records_macros = key.has_debug_information or self._hides_paths
        self._is_by_text = is_shared and not records_macros
        self._remembers = not (is_shared or records_macros or context.cache.is_afresh)
        self._earlier: list[str] | None = get_json(context.store, self._memo_name) if self._remembers else None
        #: The runs of the preprocessor that must come before the compile.
        self.scans: list[Action] = []
        if self._is_by_text:
            self.scans = [self._scan(self._macros, PREPROCESSED)]
        elif self._earlier is not None and self._earlier != self._macros:
            self.scans = [self._scan(self._macros, PREPROCESSED), self._scan(self._earlier, _PREPROCESSED_AS_BEFORE)]

    def _with(self, macros: Sequence[str]) -> list[str]:
        return [self._argv[0], *macros, *self._other_words]

    def _scan(self, macros: Sequence[str], output: str) -> Action:
        words = gcc_preprocessing.preprocessing(Command(self._with(macros))).argv
        argv = [*(word for word in words if word != "-w"), "-o", output]
        return Action("host preprocessing", self._sources, [output], argv, shown=lambda _: b"", cost=1)

    def is_sendable(self, results: Mapping[str, Result]) -> bool:
        """Whether PREPROCESSED has its text. A worker would not repeat the preprocessor's warnings."""
        return self._is_by_text and not results[PREPROCESSED].text

    def command(self, results: Mapping[str, Result]) -> Sequence[str]:
        """With the earlier macros if they make the same text, so that an earlier result can serve."""
        if not self._remembers:
            return self._argv
        is_silent = bool(self.scans) and not any(results[scan.writes[0]].text for scan in self.scans)
        is_same = is_silent and files.read(PREPROCESSED) == files.read(_PREPROCESSED_AS_BEFORE)
        macros = self._earlier if is_same and self._earlier is not None else self._macros
        if macros != self._earlier:
            with contextlib.suppress(OSError):
                self._context.store.put(self._memo_name, encode_json(macros))
        return self._with(macros)

    def inputs(self, argv: Sequence[str], *, is_sendable: bool) -> StageInputs:
        source, *included = map(files.read, self._sources)
        texts = [_without_device_bodies(source), *included]
        macros = words_of(arg for arg in gcc_parser.parse_plain(argv[1:]) if arg.name in _MACRO_OPTIONS)
        if is_sendable:
            texts.append(files.read(PREPROCESSED))
            macros = []
        words = [*typed([argv[0], files.digest_text(*macros), *self._other_words], PATH_OPTIONS), *self._variables]
        if self._key.has_debug_information:
            words += [PathWord("", cwd) for cwd in (self._context.base_dirs.cwd, self._context.base_dirs.logical_cwd)]
        hides_paths = self._hides_paths or any(map(asks_for_file_names, texts))
        return StageInputs(words, texts, None if hides_paths else _names_no_files)


def _names_no_files(evidence: Evidence, *_: object) -> bool:
    """A header that only this compile includes may turn its own path into code."""
    headers = (text for path, text in evidence.read.items() if not path.endswith(_FOR_NVRTC))
    return not any(b"FILE__" in text or asks_for_file_names(text) for text in headers)


def device_declarations(source: bytes) -> str:
    """A digest of what stands before each device function's body: its parameters, and their line."""
    starts = (found.start() for found in re.finditer(_SKIPPED, source))
    return files.digest(b"".join(source[max(0, start - _DECLARATION_BYTES) : start] for start in starts))


def _without_device_bodies(source: bytes) -> bytes:
    if has_directive_in_string(source):
        return source
    first, *pieces = source.split(_SKIPPED)
    kept = [first]
    for piece in pieces:
        body, _, rest = piece.partition(_SKIPPED_END)
        # Unless a line marker follows, the later lines' numbers depend on the body's length.
        length = b"" if rest.startswith(b"\n# ") else b"%d" % body.count(b"\n")
        kept.append(piece if b"\n#el" in body else length + rest)
    return _SKIPPED.join(kept)
