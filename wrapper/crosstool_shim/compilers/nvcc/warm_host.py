"""The host compile, with gcc's precompiled header in place of the start of cudafe++'s output."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.nvcc import host_attributes
from crosstool_shim.compilers.nvcc.headers import STAND_IN, end_of_headers, source_named, with_stand_in
from crosstool_shim.model.arguments import words_of
from crosstool_shim.model.pipeline import FOLDER
from crosstool_shim.model.statistics import Cold, RunsCold
from crosstool_shim.model.warm import Cut, Precompilable
from crosstool_shim.util import files
from crosstool_shim.util.process import Result

_FOLDER = f"{FOLDER}/{STAND_IN}"
INCLUDED = f"{_FOLDER}/headers.h"
#: Those that put no file's name and no option into the object, and keep no state outside a precompiled header.
_KNOWN_FLAGS = (
    r"-[DUIOB].*|-W(?![alp],).*|-i(system|quote|dirafter|sysroot).*|--sysroot.*|-std=.*|-m.*|-[cw]|-g0|-p(ipe|thread|edantic.*)"
    r"|-f(no-)?(pi[ce]|PI[CE]|visibility.*|rtti|exceptions|omit-frame-pointer|strict-(aliasing|overflow)|wrapv|plt"
    r"|(function|data)-sections|stack-(protector.*|clash-protection)|cf-protection.*|openmp(-simd)?|permissive|common"
    r"|fast-math|math-errno|trapping-math|finite-math-only|fp-contract=.*|unroll-loops|tree-vectorize|(un)?signed-char"
    r"|(asynchronous-)?unwind-tables|semantic-interposition|sized-deallocation|aligned-new|abi-version=.*"
    r"|diagnostics-color.*|message-length=.*|template-depth.*|max-errors=.*|(file|macro|debug)-prefix-map=.*)"
)
_FIRST_HEADER = b'/cuda_runtime.h"'
_RUNTIME = b'\n#include "crt/'
#: Most lines are markers with no path, which change nothing here.
_TOKEN = rb"\n#(?! \d+\n)[^\n]*|%s|\{|\}|%s" % (host_attributes.LITERAL, host_attributes.START)
#: Each acts on the next statement only.
_LOCAL_PRAGMA = rb"(GCC |nv_)?(unroll|ivdep|nounroll)\b.*|omp (?!declare|begin|end|requires|assumes).*|(nv_|hd_).*"
_PUSH = rb"GCC visibility push.*|GCC push_options|pack ?\( ?push.*"
_POP = rb"GCC visibility pop|GCC pop_options|pack ?\( ?pop.*"
#: These hold until the next pop. `GCC optimize` changes some options for good.
_SETTING = rb"GCC target\b.*|pack ?\( ?\d+ ?\)"


class HostForm(Precompilable):
    header = f"{INCLUDED}.gch"

    def __init__(self, argv: Sequence[str], source: str, output: str) -> None:
        """Raises RunsCold."""
        args = [arg for arg in gcc_parser.parse_plain(argv[1:]) if not arg.is_input and arg.name not in ("-x", "-o")]
        if not all(re.fullmatch(_KNOWN_FLAGS, arg.words[0], re.S) for arg in args):
            raise RunsCold(Cold.HOST_OPTION)
        self.identity = [argv[0], *words_of(args)]
        self._rest, self._output = f"{_FOLDER}/{os.path.basename(source)}", output
        text = files.read(source)
        # What cudafe++ puts in front of the headers is the same for each source, and under its name.
        start = max(0, text.find(_FIRST_HEADER))
        self.text = with_stand_in(text[:start]) + text[start:]
        self.headers_end = end_of_headers(self.text, source_named(text))

    def cut(self, limit: int) -> Cut:
        """At a line marker outside all braces and conditions, before anything that the header would lose."""
        best, pragmas = Cut(0, ""), _Pragmas()
        braces = skipped = 0
        for token in re.compile(_TOKEN).finditer(self.text, 0, self.text.find(b"\n", limit) % (len(self.text) + 1)):
            word = token[0]
            if word.startswith((b"\n#if", b"\n#endif")):
                # cudafe++ puts device code under `#if 0`. Its other conditions hold only macros.
                skipped += 1 if word.startswith(b"\n#if") else -1
            elif skipped:
                continue
            elif word in (b"{", b"}"):
                braces += 1 if word == b"{" else -1
            elif word.startswith(b"\n#pragma"):
                if not pragmas.follow(b" ".join(word.split()[1:])):
                    break
            elif word.startswith((b"_", b"[")):
                if not host_attributes.are_kept(self.text, token.start()):
                    break
            elif word.startswith(b"\n#include") and not word.startswith(_RUNTIME):
                break
            elif not (braces or pragmas.depth) and token.start() < limit and self._follows_a_declaration(token):
                best = Cut(token.start() + 1, pragmas.repeated())
        if best.offset < limit // 2:
            raise RunsCold(Cold.HOST_OPTION)
        return best

    def _follows_a_declaration(self, token: re.Match[bytes]) -> bool:
        """A wrong guess is safe, since the header then fails to compile."""
        before = self.text[max(0, token.start() - 80) : token.start()].rstrip()
        return before.endswith((b";", b"}")) and bool(re.match(rb'\n# \d+ "', token[0]))

    def making(self, cut: Cut) -> Sequence[str]:
        os.makedirs(_FOLDER, exist_ok=True)
        files.write(INCLUDED, self.text[: cut.offset])
        return [*self.identity, "-x", "c++-header", INCLUDED, "-o", self.header]

    def using(self, cut: Cut) -> Sequence[str]:
        # gcc passes over a precompiled header that it can't use, and reads this.
        files.write(INCLUDED, b"#error\n")
        files.write(self._rest, cut.preamble.encode() + self.text[cut.offset :])
        return [*self.identity, "-include", INCLUDED, "-iquote", FOLDER, "-x", "c++", self._rest, "-o", self._output]

    def restored(self, result: Result) -> Result:
        # gcc forgets where in the header a warning was turned off, so it may give more.
        if result.status or result.text:
            raise RunsCold(Cold.DOUBT)
        return result


class _Pragmas:
    """The state that pragmas leave, which a precompiled header does not keep."""

    def __init__(self) -> None:
        self.depth = 0
        self._ignored: list[dict[bytes, None]] = [{}]

    def follow(self, pragma: bytes) -> bool:
        """False for one whose effect can't be repeated."""
        if pragma == b"GCC diagnostic push":
            self._ignored.append({})
        elif pragma == b"GCC diagnostic pop":
            self._ignored = self._ignored[:-1] or [{}]
        elif pragma.startswith(b"GCC diagnostic ignored "):
            self._ignored[-1][pragma] = None
        elif re.fullmatch(_PUSH, pragma) or re.fullmatch(_POP, pragma):
            self.depth += 1 if re.fullmatch(_PUSH, pragma) else -1
        else:
            return bool(re.fullmatch(_LOCAL_PRAGMA, pragma) or (self.depth and re.fullmatch(_SETTING, pragma)))
        return self.depth >= 0

    def repeated(self) -> str:
        levels = ("".join(f"#pragma {os.fsdecode(each)}\n" for each in level) for level in self._ignored)
        return "#pragma GCC diagnostic push\n".join(levels)
