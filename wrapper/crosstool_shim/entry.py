"""The programs: `shim`, `shim-cc`, `shim-c++`, `shim-nvcc`, `shim-hipcc`, and links named after a compiler."""

from __future__ import annotations

import errno
import gc
import os
import sys
from typing import NoReturn

from crosstool_shim.errors import Interrupted, UserError, say
from crosstool_shim.settings.preset import Preset
from crosstool_shim.system import environment, signals
from crosstool_shim.toolchain.programs import ENTRY_POINTS

#: Where the launcher looks for this call's record, and the call's words.
Record = tuple[str, list[str]]

#: Those of `commands.syntax`, which a compile does not import.
COMMANDS = (
    *("doctor", "rules", "config", "stats", "why", "report", "cache", "generate", "crosstool", "bazel", "cmake"),
    *("schema", "completion", "help"),
)


def shim() -> NoReturn:
    """Behind the launcher, or in its place."""
    record = os.environ.pop("SHIM_RECORD", "")
    called = os.environ.pop("SHIM_CALLED_AS", sys.argv[0])
    if "/" in called:
        sys.argv[0] = called
    name = os.path.basename(called)
    main("shim" if name == "shim-python" else name, sys.argv[1:], record=(record, [called, *sys.argv[1:]]))


def main(name: str, words: list[str], preset: Preset | None = None, record: Record = ("", [])) -> NoReturn:
    gc.disable()  # The process is short-lived, and collections slow its imports.
    environment.undo_locale_coercion()
    signals.raise_on_stop()
    try:
        status = _dispatch(name, words, preset, record)
        if sys.stdout:
            sys.stdout.flush()
    except UserError as error:
        say(str(error))
        status = error.status
    except Interrupted as interrupt:
        status = -interrupt.signal_number
    except BrokenPipeError:
        status = -signals.IGNORED_BY_PYTHON[0]
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        say(f"cannot write {error.filename or 'the output'}: {error.strerror}. Make room, and try again.")
        status = 1
    signals.leave(status)


def _dispatch(name: str, words: list[str], preset: Preset | None, record: Record) -> int:
    try:
        os.getcwd()
    except OSError:
        raise UserError("the working folder no longer exists. Change to one that does.") from None
    if name != "shim" and name in ENTRY_POINTS and "--explain" in words:
        from crosstool_shim.commands import explain

        return explain.from_compiler_words(name, words, preset)
    if name == "shim" and (not words or words[0] in COMMANDS or words[0].startswith("-")):
        from crosstool_shim.commands import cli

        return cli.run(words)
    from crosstool_shim import bypass, invocation

    bypass.check_for_loop()
    if bypass.is_bypassed() and bypass.runs_plain(called := invocation.read([name, *words], preset)):
        bypass.run_plain(called)
    from crosstool_shim import driver
    from crosstool_shim.replay_records import recorder

    if failure := os.environ.pop("SHIM_FAILED", ""):
        return driver.advise_after(invocation.read([name, *words], preset), failure)
    recorder.begin(*record)
    return driver.run(invocation.read([name, *words], preset))
