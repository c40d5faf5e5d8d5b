"""cudafe++ and cicc, in a form that files with the same first headers can share.

Both tools are told the source's name before they parse. So the name is replaced by a stand-in, in the command and in
the line markers, and put back into what they write. Line markers that no code follows are dropped, since they
differ with the header through which a file reaches the shared ones.
"""

from __future__ import annotations

import os
import re

from crosstool_shim.compilers.keys.preprocessed import asks_for_file_names, has_directive_in_string
from crosstool_shim.compilers.nvcc import module_ids
from crosstool_shim.compilers.nvcc.dry_run import MAKES_ID, Line
from crosstool_shim.compilers.nvcc.headers import STAND_IN, end_of_headers, source_named, with_stand_in, without_nesting
from crosstool_shim.model.pipeline import FOLDER
from crosstool_shim.model.statistics import Cold, RunsCold
from crosstool_shim.model.warm import Parkable
from crosstool_shim.util import files
from crosstool_shim.util.process import Result

_SOURCE, _SOURCE_PATH = f"{STAND_IN}.cu", f"/{STAND_IN}.cu"
_PLAIN_NAME = r"[A-Za-z0-9_.+-]+"
_FILE_NAME = rb'shim-warm\.(?=(?:\w+\.)*c")'


def form_of(line: Line, *, names_reach_output: bool) -> Parkable:
    path = line.text
    text = files.read(path)
    names = [line.value(option) for option in ("--orig_src_file_name", "--orig_src_path_name")]
    can_share = (
        not names_reach_output
        and all(re.fullmatch(_PLAIN_NAME, os.path.basename(name)) and name.isascii() for name in names)
        and re.fullmatch(r'[^"\\]+', "".join(names))
        and source_named(text) == os.fsencode(names[0])
        and not asks_for_file_names(text)
        and not any(map(_holds_stand_in, (text, os.fsencode(" ".join(line.argv)))))
        and not has_directive_in_string(text)
    )
    return SharedForm(line, path, text) if can_share else OwnForm(line, path, text)


class OwnForm(Parkable):
    """The stage as it is, which only later edits of the same file match."""

    def __init__(self, line: Line, path: str, text: bytes) -> None:
        # Its tool may have noted the working folder, to make the names absolute.
        self.argv, self.identity = line.argv, [*line.argv, os.getcwd()]
        self.path, self.text = path, text
        self.headers_end = end_of_headers(text, source_named(text))

    def lay_out(self) -> None:
        pass

    def restored(self, result: Result) -> Result:
        return result


class SharedForm(Parkable):
    def __init__(self, line: Line, path: str, text: bytes) -> None:
        self._line = line
        self._stem = os.path.basename(line.value("--module_id_file_name")).rpartition(".module_id")[0]
        self._renamed = Line(line.tool, list(map(self._with_stand_in, line.argv)))
        self._renamed = self._renamed.with_value("--orig_src_file_name", _SOURCE)
        self._renamed = self._renamed.with_value("--orig_src_path_name", _SOURCE_PATH)
        for option in ("--stub_file_name", "--include_file_name"):
            if (name := self._renamed.value(option)).startswith(f"{self._stem}."):
                self._renamed = self._renamed.with_value(option, STAND_IN + name.removeprefix(self._stem))
        self.identity = self.argv = self._renamed.argv
        self.path = self._with_stand_in(path)
        self.text = with_stand_in(without_nesting(text))
        self.headers_end = end_of_headers(self.text, _SOURCE.encode())

    def _with_stand_in(self, word: str) -> str:
        return word.replace(f"{FOLDER}/{self._stem}.", f"{FOLDER}/{STAND_IN}.")

    def lay_out(self) -> None:
        for path in self._line.reads:
            if (renamed := self._with_stand_in(path)) == self.path:
                files.write_atomically(renamed, self.text)
            elif renamed != path:
                # The module id may be yet to come, and the stages of other architectures may be reading it.
                os.symlink(os.path.basename(path), link := f"{renamed}.link")
                os.replace(link, renamed)

    def restored(self, result: Result) -> Result:
        source = os.fsencode(self._line.value("--orig_src_file_name"))
        messages = [text.replace(_SOURCE.encode(), source) for text in (result.stdout, result.stderr)]
        # A tool that is paused has not written them all.
        written = (
            [] if result.status else [each for each in self._line.writes if os.path.exists(self._with_stand_in(each))]
        )
        outputs = {path: files.read(self._with_stand_in(path)) for path in written}
        if outputs and MAKES_ID in self._line.argv:
            outputs = self._with_own_id(outputs)
        for path, text in outputs.items():
            if not path.endswith(".ptx"):
                text = text.replace(b'"%s"' % _SOURCE.encode(), b'"%s"' % source)
                outputs[path] = re.sub(_FILE_NAME, lambda _: os.fsencode(f"{self._stem}."), text)
        if any(map(_holds_stand_in, (*messages, *outputs.values()))):
            raise RunsCold(Cold.DOUBT)
        for path, text in outputs.items():
            files.write(path, text)
        return result._replace(stdout=messages[0], stderr=messages[1])

    def _with_own_id(self, outputs: dict[str, bytes]) -> dict[str, bytes]:
        made = outputs[self._line.value("--module_id_file_name")]
        stand_in, start = map(module_ids.start_for, (_SOURCE_PATH, self._line.value("--orig_src_path_name")))
        own = made.replace(stand_in, start)
        return {path: module_ids.replaced(text, made, own) for path, text in outputs.items()}


def _holds_stand_in(text: bytes) -> bool:
    """As a name, or as part of an identifier."""
    return b"shim-warm" in text or module_ids.is_spelled(b"shim_warm", text)
