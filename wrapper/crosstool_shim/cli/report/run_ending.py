"""The cause that ends a failed `shim run`, and the warnings that end one which worked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from crosstool_shim.cache.local import run_notes
from crosstool_shim.cache.local.run_notes import Note
from crosstool_shim.cli.report.builds import printable

_MAX_NAMED = 3


def of_failure(notes: Sequence[Note], said: str, program: str) -> Iterator[str]:
    """`said` is what Python and CMake printed as errors."""
    from crosstool_shim.compilers.diagnosis import commands

    failed = [note for note in notes if note.kind == run_notes.FAILED]
    probes = [note for note in notes if note.kind == run_notes.PROBE_FAILED and note.text]
    doubts = [note for note in notes if note.kind in (run_notes.WILL_NOT_LOAD, run_notes.MAY_NOT_LOAD)]
    # A plain library's problem is the cause only if Python has met it.
    unloadable = [
        note for note in doubts if note.kind == run_notes.WILL_NOT_LOAD or note.subject in said or note.detail in said
    ]
    if probes and "CMake Error" in said and not failed:
        yield from ("the command failed, as CMake tested the compiler:", *_lines(probes[-1].text))
    elif (cause := commands.cause(said, program)) and not (unloadable and "does not load" in cause):
        yield from ("the command failed, and no compiler did:" if not failed else "the command failed:", *_lines(cause))
    elif failed:
        first = next((note for note in failed if note.text), failed[0])
        others = f" {len(failed) - 1} more failed." if failed[1:] else ""
        yield printable(f"the command failed, as this did: {first.subject}.{others}")
        yield from _lines(first.text or first.detail)
    else:
        yield from _not_loading(unloadable) if unloadable else ["the command failed, and no compile or link did."]


def warnings(notes: Sequence[Note]) -> Iterator[str]:
    built = {note.subject for note in notes if note.kind == run_notes.LINKED}
    return _not_loading([note for note in notes if note.kind == run_notes.WILL_NOT_LOAD and note.detail not in built])


def _not_loading(notes: Sequence[Note]) -> Iterator[str]:
    by_problem: dict[str, dict[str, None]] = {}
    for note in notes:
        by_problem.setdefault(note.text, {})[note.subject] = None
    for text, (first, *rest) in list(by_problem.items())[:_MAX_NAMED]:
        yield from _lines(f"warning: {first}{f' and {len(rest)} more' if rest else ''} will not load: {text}")


def _lines(text: str) -> Iterator[str]:
    return map(printable, text.splitlines())
