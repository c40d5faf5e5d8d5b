"""Runs cicc so that device code which was optimised before is not optimised again. docs/kernels.md has the reasoning.

cicc is paused when its front end has written the device code as C. That finds an earlier compile with the same C.
The C lacks some attributes, so the two texts must also give the same IR, which takes a run of its own for each.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Generator, Sequence

from crosstool_shim.compilers.nvcc import device_code, front_end
from crosstool_shim.compilers.nvcc.device_code import Source, WrittenCode
from crosstool_shim.compilers.nvcc.dry_run import MAKES_ID, Line
from crosstool_shim.model.accesses import Accesses
from crosstool_shim.model.pipeline import EVIDENCE, FOLDER, Action, Observed, StageInputs, Tools, Workshop
from crosstool_shim.model.warm import WarmOffer
from crosstool_shim.util import files
from crosstool_shim.util.process import Background, Result
from crosstool_shim.util.startup.hints import Any
from crosstool_shim.util.startup.tuples import NamedTuple

#: A back end that is quicker than this, or than its front end, is not worth the runs that would let us skip it.
_MIN_SECONDS = 0.5
#: Where lines have moved, both texts need a run for their IR. The two cost this many runs of the front end.
_RUNS_WHEN_MOVED = 2.5
_COMPILES_BETWEEN_TRIES = 10
_ID, _C, _STUB = "--module_id_file_name", "--gen_device_file_name", "--stub_file_name"
_OUTPUTS = (_C, _STUB, "--gen_c_file_name", "-o")
_SOURCE_NAMES = ("--orig_src_file_name", "--orig_src_path_name")


class Cicc(NamedTuple):
    """One architecture's run, and what its compile lends to it."""

    line: Line
    stage: Action
    inputs: Callable[[Line, Sequence[bytes]], StageInputs]
    warm: Callable[[Line], WarmOffer]
    after_front_end: Callable[[], None]
    has_line_information: bool
    is_forced: bool  # however light it is
    #: What its last run showed, and a way to tell the next.
    last: dict[str, Any]
    remember: Callable[[dict[str, Any]], None]


class KernelReuse:
    def __init__(self, cicc: Cicc, workshop: Workshop) -> None:
        self._cicc, self._workshop, self._line = cicc, workshop, cicc.line
        self._last = cicc.last
        self._stem = self._line.value("-o")
        self._earlier_ptx, self._earlier_text, self._earlier_rest = self._own("ptx", "text" + EVIDENCE, "id" + EVIDENCE)
        (self._ir_text,) = self._own("ii")
        self._texts_for_ir: dict[tuple[str, bool], bytes] = {}
        #: How many compiles in a row have found the same C and PTX, but not the same IR, or have not looked.
        self._in_vain: int = cicc.last.get("in_vain", 0)
        #: The optimiser's time, in runs of the front end.
        self._weight: float = cicc.last.get("weight", _RUNS_WHEN_MOVED)
        #: As they were at the pause.
        self._paused: Result | None = None
        self._written: list[bytes] = []
        self._code: WrittenCode | None = None
        #: What the earlier compile with the same C rests on, if there is one.
        self._earlier: Accesses | None = None

    def run(self) -> Tools:
        # The IR's run gives all that the front end does, so it comes first where it is likely to be needed.
        looks = self._cicc.is_forced or not (self._last.get("is_light") or self._has_given_up())
        begins_with_ir = looks and self._is_likely_unchanged()

        def goes_on(result: Result) -> bool:
            self._note(result)
            if looks:
                self._find_earlier()
            return bool(self._earlier and not self._has_moved) if begins_with_ir else not self._earlier

        first = self._first_ir_run() if begins_with_ir else self._cicc.stage
        result, found = yield from self._workshop.run(first, front_end.pause(self._line, goes_on))
        found.intermediates.discard(self._ir_text)  # It follows from the stage's own text.
        has_ir = begins_with_ir and bool(self._earlier) and not self._has_moved
        if self._earlier and self._is_as_paused(result, has_ended=has_ir):
            if has_ir:
                self._keep_ir(first, self._ir_run(self._line.text, self._id, flat=False), found)
            if (yield from self._has_same_ir()):
                found.update(self._earlier)
                files.write(self._stem, files.read(self._earlier_ptx))
                files.write(self._line.value(_STUB), self._written[1])
                self._workshop.count("kernels_reused")
                self._in_vain = 0
                return self._keep(result._replace(peak_bytes=0), found)  # The optimiser would have taken more.
        if begins_with_ir or self._earlier:
            result, found = yield from self._workshop.run(self._cicc.stage, front_end.pause(self._line, self._note))
        if not self._paused or result.status:
            return result, found
        parsing = self._paused.cpu_seconds
        self._weight = round((result.cpu_seconds - parsing) / max(parsing, _MIN_SECONDS), 1)
        if self._has_given_up() or (self._earlier and files.read(self._earlier_ptx) == files.read(self._stem)):
            self._in_vain += 1
        is_heavy = self._cicc.is_forced or result.cpu_seconds - parsing >= max(_MIN_SECONDS, parsing)
        # A later compile gets the messages and the stub of its own front end, and its own numbers in names.
        if is_heavy and self._is_as_paused(result) and not re.search(device_code.NUMBERED_NAME, files.read(self._stem)):
            return self._keep(result, found)
        self._cicc.remember({"is_light": True})
        return result, found

    def _has_given_up(self) -> bool:
        return self._in_vain % _COMPILES_BETWEEN_TRIES > 1

    def _own(self, *endings: str) -> list[str]:
        return [f"{self._stem}.earlier.{ending}" for ending in endings]

    @property
    def _id(self) -> bytes:
        return files.read(self._line.value(_ID))

    def _note(self, result: Result) -> bool:
        self._paused, self._code = result, None
        self._written = [front_end.finished(self._line.value(option)) for option in (_C, _STUB)]
        self._cicc.after_front_end()
        return True

    def _is_as_paused(self, result: Result, *, has_ended: bool = True) -> bool:
        is_silent = self._paused is not None and (result.status, result.text) == (0, self._paused.text)
        read = files.read if has_ended else front_end.finished
        return is_silent and [read(self._line.value(option)) for option in (_C, _STUB)] == self._written

    # The earlier compile.

    def _read_code(self) -> WrittenCode:
        if not self._code:
            self._code = device_code.read(self._written[0])
            self._source = Source(files.read(self._line.text), self._code.places)
        return self._code

    def _optimised(self) -> Action:
        """As the cache knows it. Its key is not enough to use it."""
        code, cicc = self._read_code(), self._cicc
        # The attributes only spare the runs that would show a difference.
        texts = [code.digest.encode(), *self._source.unwritten_attributes()]
        line = self._line if cicc.has_line_information else self._without_source_names(self._line)
        texts += [code.markers.encode()] if cicc.has_line_information else []
        inputs = cicc.inputs(_without_file_names(line, "optimised"), texts)
        writes = [self._earlier_ptx, self._earlier_text, self._earlier_rest]
        return cicc.stage._replace(writes=writes, inputs=lambda: inputs)

    def _find_earlier(self) -> None:
        restored = self._workshop.restore(self._optimised())
        self._earlier = restored[1] if restored else None
        if restored:
            markers, _, self._earlier_id = files.read(self._earlier_rest).partition(b" ")
            self._has_moved = markers.decode() != self._read_code().markers
            if self._has_moved and self._weight < _RUNS_WHEN_MOVED and not self._cicc.is_forced:
                self._earlier = None

    def _keep(self, result: Result, found: Accesses) -> Observed:
        """Also after a reuse, since the next text is likeliest to have its lines where this one has."""
        code = self._read_code()
        files.write(self._earlier_ptx, files.read(self._stem))
        files.write(self._earlier_text, files.read(self._line.text))
        files.write(self._earlier_rest, b"%s %s" % (code.markers.encode(), self._id))
        self._workshop.save(self._optimised(), found)
        places = [(os.fsdecode(path), number) for path, number in code.places]
        lines = {"places": places, "lines": self._source.digest(), "defined": list(self._source.definitions())}
        self._cicc.remember({**lines, "in_vain": self._in_vain, "weight": self._weight})
        return result, found

    def _is_likely_unchanged(self) -> bool:
        """Whether the last run's device code still stands on the same lines, and what it may use is still there."""
        if "places" not in self._last:
            return False
        source = Source(files.read(self._line.text), [(os.fsencode(path), line) for path, line in self._last["places"]])
        return source.digest() == self._last["lines"] and source.definitions().issuperset(self._last["defined"])

    # The IR.

    def _first_ir_run(self) -> Action:
        line = _for_ir(self._with_text_for_ir(self._line.text, flat=False)[0])
        return self._cicc.stage._replace(argv=line.argv, warm=self._cicc.warm(line))

    def _with_text_for_ir(self, path: str, *, flat: bool) -> tuple[Line, bytes]:
        if (path, flat) not in self._texts_for_ir:
            text, is_kept = files.read(path), self._cicc.has_line_information and not flat
            self._texts_for_ir[path, flat] = text if is_kept else device_code.aligned(text, flat=flat)
        files.write(self._ir_text, text := self._texts_for_ir[path, flat])
        argv = [self._ir_text if word == self._line.text else word for word in self._line.argv]
        return self._line._replace(argv=argv), text

    def _has_same_ir(self) -> Generator[Background, Result, bool]:
        summaries = []
        for path, module_id in ((self._line.text, self._id), (self._earlier_text, self._earlier_id)):
            run = self._ir_run(path, module_id, flat=self._has_moved)
            if not self._workshop.restore(run):
                result, found = yield from self._workshop.run(run)
                if result.status:
                    return False
                self._keep_ir(run, run, found)
            summaries.append(files.read_text(run.writes[0]))
            # Each run's own C must be the real one, or its IR is that of another program.
            if not summaries[-1].startswith(self._read_code().digest):
                return False
        return summaries[0] == summaries[1]

    def _ir_run(self, path: str, module_id: bytes, *, flat: bool) -> Action:
        line, text = self._with_text_for_ir(path, flat=flat)
        id_path, summary = self._own("module_id", "summary")
        files.write(id_path, module_id)
        line = line._replace(argv=[word for word in line.argv if word != MAKES_ID]).with_value(_ID, id_path)
        for option in _OUTPUTS:
            line = line.with_value(option, *self._own(option.strip("-")))
        # The IR holds the source's name and the working folder.
        line = _for_ir(self._without_source_names(line) if flat else line)
        inputs = self._cicc.inputs(_without_file_names(line, "ir"), [text, module_id])
        inputs = inputs if flat else inputs._replace(is_searchable=None)
        argv, cwd = [os.path.abspath(line.argv[0]), *line.argv[1:]], "/" if flat else self._cicc.stage.cwd
        return Action("IR", self._line.reads, [summary], argv, cwd=cwd, inputs=lambda: inputs)

    def _keep_ir(self, ran: Action, kept: Action, found: Accesses) -> None:
        line = Line(self._line.tool, list(ran.argv))
        code = device_code.read(files.read(line.value(_C))) if ran is kept else self._read_code()
        files.write(kept.writes[0], f"{code.digest} {files.digest_file(line.value('-o'))}".encode())
        self._workshop.save(kept, found)

    @staticmethod
    def _without_source_names(line: Line) -> Line:
        for option in _SOURCE_NAMES:
            line = line.with_value(option, "/device.cu")
        return line


def _for_ir(line: Line) -> Line:
    """As nvcc runs it for a target such as lto_90."""
    line = line.with_value("-o", f"{line.value('-o')}.ltoir")
    return line._replace(argv=[*line.argv, "-lto"])


def _without_file_names(line: Line, purpose: str) -> Line:
    """For a key. These names show only in the stub."""
    words = line.with_value("--include_file_name", "").argv
    return line._replace(argv=[*(word for word in words if not word.startswith(FOLDER)), purpose])
