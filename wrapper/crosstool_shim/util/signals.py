"""Stopping the way a compiler stops. The watchdog imports this with only the standard library at hand."""

from __future__ import annotations

import os
import signal
import sys
import time

from crosstool_shim.util import launcher, process_table
from crosstool_shim.util.errors import Interrupted
from crosstool_shim.util.startup.hints import NoReturn

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
#: Python ignores these, and a child would inherit that.
IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)
GRACE_SECONDS = 2.0
#: Set by the launcher: the signals that the caller ignores among those, and -SIGINT if only the launcher blocked that.
_FROM_LAUNCHER = "SHIM_SIGNALS"
#: Those that a tool must get back as they were.
reset_for_tools = list(IGNORED_BY_PYTHON)


def raise_on_stop() -> None:
    """Turn the first stopping signal into `Interrupted`, unless the caller had us ignore it."""

    def interrupt(number: int, _frame: object) -> None:
        for other in STOPPING:
            signal.signal(other, signal.SIG_IGN)
        raise Interrupted(number)

    def raise_again(lost: sys.UnraisableHookArgs) -> None:
        """Python drops what is raised in a `__del__`, or in a hook such as this."""
        if isinstance(lost.exc_value, Interrupted):
            number = lost.exc_value.signal_number
            signal.signal(signal.SIGALRM, lambda _, frame: interrupt(number, frame))
            signal.setitimer(signal.ITIMER_REAL, 0.001)
        else:
            sys.__unraisablehook__(lost)

    sys.unraisablehook = raise_again
    for number in STOPPING:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # If it is ignored, no child's status can be had.
    told = os.environ.pop(_FROM_LAUNCHER, "").split()
    reset_for_tools[:] = [number for number in IGNORED_BY_PYTHON if str(number.value) not in told]
    if f"-{signal.SIGINT.value}" in told:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


def leave(status: int) -> NoReturn:
    """Exit with a status, or die of the signal that a negative status names."""
    launcher.tell_to_exit(status)
    if status < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Our core dump would overwrite the compiler's.
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-status])
        os.kill(os.getpid(), -status)
        status = 128 - status
    os._exit(status)


def end_tree(child: int, number: int) -> None:
    """End a child and all below it. They share our process group, so the group can't be signalled."""
    tree = frozen_tree(child)
    _send(tree, number)
    _send(tree, signal.SIGCONT)
    deadline = time.monotonic() + GRACE_SECONDS
    while (tree := [pid for pid in tree if process_table.is_running(pid)]) and time.monotonic() < deadline:
        time.sleep(0.01)
    for survivor in tree:
        _send(frozen_tree(survivor), signal.SIGKILL)
    try:
        os.waitpid(child, 0)
    except ChildProcessError:
        pass


def frozen_tree(top: int) -> list[int]:
    """Stop each process as it is found, so that none starts a child that we miss."""
    tree: list[int] = []
    found = [top]
    while found:
        _send(found, signal.SIGSTOP)
        tree += found
        everyone = filter(None, map(process_table.status, process_table.pids()))
        found = [each.pid for each in everyone if each.pid not in tree and each.parent in tree]
    return tree


def _send(pids: list[int], number: int) -> None:
    for pid in pids:
        try:
            os.kill(pid, number)
        except OSError:
            pass
