"""The programs: `shim`, `shim-cc`, `shim-c++`, `shim-nvcc` and their kin, and links named after a compiler."""

from __future__ import annotations

import errno
import gc
import os
import sys

from crosstool_shim.model.preset import Preset
from crosstool_shim.util import environment, signals
from crosstool_shim.util.errors import Interrupted, UserError, is_debugging, say
from crosstool_shim.util.programs import ENTRY_POINTS
from crosstool_shim.util.startup.hints import NoReturn
from crosstool_shim.util.system import System

#: Where the launcher looks for this call's record, and the call's words.
Record = tuple[str, list[str]]

#: Those of `cli.syntax`, which a compile does not import.
COMMANDS = (
    *("run", "doctor", "rules", "config", "stats", "why", "report", "cache", "generate", "crosstool", "bazel", "cmake"),
    *("inspect", "status", "compile-commands", "warm", "schema", "completion", "help"),
)


def shim() -> NoReturn:
    """What the C launcher hands over to. Where no launcher was built, the programs start here."""
    if sys.argv[1:] == ["--fork-server"]:
        from crosstool_shim.driver.fork_server import server

        gc.disable()
        server.serve(lambda: _is_compile(_name(), sys.argv[1:]))
    name, record = _name(), os.environ.pop("SHIM_RECORD", "")
    called = os.environ.pop("SHIM_CALLED_AS", sys.argv[0])
    if "/" in called:
        sys.argv[0] = called
    main(name, sys.argv[1:], record=(record, [called, *sys.argv[1:]]))


def _name() -> str:
    name = os.path.basename(os.environ.get("SHIM_CALLED_AS", sys.argv[0]))
    return "shim" if name == "shim-python" else name


def _is_compile(name: str, words: list[str]) -> bool:
    if name == "shim":
        return bool(words) and words[0] not in COMMANDS and not words[0].startswith("-")
    return name not in ENTRY_POINTS or "--explain" not in words


def main(name: str, words: list[str], record: Record = ("", [])) -> NoReturn:
    gc.disable()  # The process is short-lived, and collections slow its imports.
    environment.restore()
    try:
        signals.raise_on_stop()
        status = _dispatch(name, words, record)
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


def _dispatch(name: str, words: list[str], record: Record) -> int:
    try:
        os.getcwd()
    except OSError:
        raise UserError("the working folder no longer exists. Change to one that does.") from None
    system, preset = System(), None
    if name == "shim" and words[:1] == ["--wrapper"] and len(words) >= 4:
        from crosstool_shim.driver import wrappers

        # A generated wrapper gives its preset's file, its own path, and the program that it stands for.
        _, path, sys.argv[0], name, *words = words
        preset = wrappers.read_preset(path, sys.argv[0], system)
    if _is_compile(name, words):
        return _compile([name, *words], preset, record, system)
    if name != "shim":
        from crosstool_shim.cli.commands import explain

        return explain.from_compiler_words(name, words, preset)
    from crosstool_shim.cli import main as cli

    return cli.run(words)


def _compile(words: list[str], preset: Preset | None, record: Record, system: System) -> int:
    from crosstool_shim.driver import bypass, invocation

    bypass.check_for_loop(system)
    called = invocation.read(words, system, preset)
    if bypass.runs_plain(called):
        bypass.run_plain(called)
    failure, call = os.environ.pop("SHIM_FAILED", ""), None
    try:
        from crosstool_shim.driver import call as driver

        if failure:
            return driver.go_on_after(called, failure)
        call = driver.Call(called, *record)
        call.plan()
    except UserError:
        raise
    except Exception as error:
        if is_debugging() and not isinstance(error, OSError):
            raise
        from crosstool_shim.driver import fallback

        fallback.run_plain_or_fail(called, call.settings if call else None, error)
    return call.run()
