"""Starting tools. No shell is involved, and `subprocess` is too slow to import."""

from __future__ import annotations

import errno
import os
import re
import select
import signal
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence

from crosstool_shim.util import environment, files, heartbeat, launcher, signals
from crosstool_shim.util.errors import Interrupted, UserError
from crosstool_shim.util.startup.hints import NoReturn
from crosstool_shim.util.startup.tuples import NamedTuple
from crosstool_shim.util.watchdog import Watchdog

#: Output past this is shown but not kept.
MAX_KEPT_BYTES = 16 << 20
#: As the observer's pause.h prints it.
_PAUSED = rb"shim: paused after (\d+) us\n"


class Result(NamedTuple):
    status: int  # negative: killed by that signal
    stdout: bytes = b""
    stderr: bytes = b""
    truncated: bool = False
    peak_bytes: int = 0
    cpu_seconds: float = 0

    @property
    def text(self) -> str:
        return os.fsdecode(self.stdout + self.stderr)


def without_colour(text: str) -> str:
    return re.sub(r"\x1b\[[0-9;]*[mK]", "", text)


class Background(ABC):
    """A tool that runs beside others. What it prints is kept, in the colours that the caller's terminal would get."""

    def __init__(self, start: Callable[[dict[int, int]], None]) -> None:
        """`start` is given the descriptors that are to be the tool's standard output and error."""
        channels = {1: os.pipe(), 2: _terminal_like(2) if os.isatty(2) else os.pipe()}
        self.descriptors = {reader: stream for stream, (reader, _) in channels.items()}
        self._kept = {1: bytearray(), 2: bytearray()}
        #: While it is set, `step` also gives a result if the tool pauses, and then clears it.
        self.awaits_pause = False
        try:
            start({stream: writer for stream, (_, writer) in channels.items()})
        finally:
            for _, writer in channels.values():
                os.close(writer)

    @abstractmethod
    def end(self, signal_number: int) -> bool:
        """False if it was not seen to end."""

    @abstractmethod
    def _has_ended(self) -> bool: ...

    @abstractmethod
    def _reap(self) -> tuple[int, int, float]:
        """Its wait status, its peak memory in KiB, and its CPU time in seconds."""

    def step(self, readable: Collection[int]) -> Result | None:
        """Reads what is there. The result, once the tool has ended."""
        ready = [descriptor for descriptor in self.descriptors if descriptor in readable]
        for descriptor in ready:
            if data := _read(descriptor):
                self._kept[self.descriptors[descriptor]] += data
            else:
                del self.descriptors[descriptor]
                os.close(descriptor)
        if self.awaits_pause and (paused := re.search(_PAUSED, bytes(self._kept[1]))):
            if unread := select.select(list(self.descriptors), [], [], 0)[0]:
                return self.step(unread)
            del self._kept[1][paused.start() : paused.end()]
            self.awaits_pause = False
            return self._result(0, 0, int(paused[1]) / 1e6)
        # A daemon that the tool started may hold a pipe open long after the tool is gone.
        if self.descriptors and (ready or not self._has_ended() or select.select(list(self.descriptors), [], [], 0)[0]):
            return None
        for descriptor in self.descriptors:
            os.close(descriptor)
        return self._result(*self._reap())

    def _result(self, status: int, peak: int, seconds: float) -> Result:
        kept = bytes(self._kept[1]), bytes(self._kept[2])
        is_truncated = max(map(len, kept)) > MAX_KEPT_BYTES
        return Result(os.waitstatus_to_exitcode(status), *kept, is_truncated, peak << 10, seconds)

    def wait(self) -> Result:
        while not (result := self.step(select.select(list(self.descriptors), [], [], 0.2)[0])):
            pass
        return result


class Captured(Background):
    """A child of ours."""

    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: str = "", passed: Mapping[int, int] | None = None
    ) -> None:
        """`passed` has further descriptors of ours, by the number that each is to have in the tool."""

        def start(streams: dict[int, int]) -> None:
            actions: list[tuple[object, ...]] = [
                (os.POSIX_SPAWN_DUP2, ours, number) for number, ours in {**streams, **(passed or {})}.items()
            ]
            here = os.open(".", os.O_PATH)
            # Blocked until the child is on record: an interrupt in between would orphan it.
            mask = [int(number) for number in signal.pthread_sigmask(signal.SIG_BLOCK, signals.STOPPING)]
            self._watchdog = Watchdog(streams[2])
            try:
                os.chdir(cwd or ".")
                path = env.get("PATH") or os.environ.get("PATH", os.defpath)
                found = argv[0] if "/" in argv[0] else _on_path(argv[0], path)
                self._child = _spawn([found, *argv[1:]], environment.for_child(found, dict(env)), actions, mask)
                self._watchdog.watch(self._child)
                _unreaped.add(self)
            except BaseException:
                self._watchdog.dismiss()
                raise
            finally:
                os.chdir(here)
                os.close(here)
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)

        super().__init__(start)

    def end(self, signal_number: int) -> bool:
        signals.end_tree(self._child, signal_number)
        _unreaped.discard(self)
        self._watchdog.dismiss()
        return True

    def _has_ended(self) -> bool:
        return os.waitid(os.P_PID, self._child, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None

    def _reap(self) -> tuple[int, int, float]:
        _, status, usage = os.wait4(self._child, 0)
        _unreaped.discard(self)
        self._watchdog.dismiss()
        return status, usage.ru_maxrss, usage.ru_utime + usage.ru_stime


_unreaped: set[Captured] = set()


def end_captured(signal_number: int) -> None:
    """An interrupt can come after a tool has started, and before its caller holds it."""
    for each in list(_unreaped):
        each.end(signal_number)


def replace_self(argv: Sequence[str], env: dict[str, str] | None = None, called: str = "") -> NoReturn:
    for number in signals.reset_for_tools:
        signal.signal(number, signal.SIG_DFL)
    words, env = [called or argv[0], *argv[1:]], environment.for_child(argv[0], env)
    launcher.tell_to_run(os.path.join(".", argv[0]) if "/" not in argv[0] else argv[0], words, env)
    try:
        os.execve(argv[0], words, env)
    except OSError as error:
        if error.errno == errno.ENOEXEC:
            os.execve("/bin/sh", _with_interpreter(argv), env)
        raise _cannot_run(argv[0], error) from None


def ask(
    argv: Sequence[str], env: dict[str, str] | None = None, stdout_path: str | None = None, *, as_caller: bool = False
) -> Result:
    """Run a tool for its answer, away from the caller's streams. Unless `as_caller`, it answers in plain English."""
    if as_caller:
        return Captured(argv, env or {}).wait()
    return _run(argv, {"LC_ALL": "C", **(env or {})}, shown=None, stdout_path=stdout_path)


def run_shown(
    argv: Sequence[str],
    env: Mapping[str, str],
    *,
    keep_stdout: bool,
    prints_result: bool = False,
    aside: bool = False,
    sift: Callable[[bytes], bytes] = bytes,
    locks: Sequence[int] = (),
) -> Result:
    """Run a tool for the caller, who sees its output as it comes, after `sift`.

    `aside` keeps it off standard input and output. If we are killed, so is the tool, unless there are `locks`: those
    descriptors are then kept open until it has ended.
    """

    def shown(stream: int, data: bytes) -> None:
        show_result(data) if prints_result and stream == 1 else show(stream, data)

    return _run(argv, dict(env), shown=shown, keep_stdout=keep_stdout, aside=aside, sift=sift, locks=locks)


def run_bare(argv: Sequence[str], env: Mapping[str, str]) -> Result:
    """With the caller's own streams, for when no more can be had, not even a pipe."""
    mask = [int(number) for number in signal.pthread_sigmask(signal.SIG_BLOCK, [])]
    child = _spawn(argv, environment.for_child(argv[0], dict(env)), [], mask)
    try:
        return Result(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    except Interrupted as interrupt:
        signals.end_tree(child, interrupt.signal_number)
        raise


def attend(program: str, words: Sequence[str], env: dict[str, str], tick: Callable[[], None] | None = None) -> int:
    """Runs a whole build on the caller's own streams, and passes our signals on. `tick` is called every second."""
    passed_on = {*signals.STOPPING, signal.SIGUSR1, signal.SIGUSR2}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*passed_on, signal.SIGCHLD})
    watchdog = Watchdog(None)
    child = _spawn([program, *words[1:]], env, [], [int(number) for number in mask], called=words[0])
    watchdog.watch(child)
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        if not (received := signal.sigtimedwait({*passed_on, signal.SIGCHLD}, 1)):
            if tick:
                tick()
            continue
        # What a terminal sends has no sender, and has reached the build too. A hang-up may have reached only us.
        if received.si_signo == signal.SIGHUP or (received.si_signo in passed_on and received.si_code <= 0):
            os.kill(child, received.si_signo)
    watchdog.dismiss()
    return os.waitstatus_to_exitcode(ended[1])


class HeldErrors:
    """While one is entered, `show` keeps standard error back from the first error on, in case the tool is run again."""

    current: HeldErrors | None = None
    _STARTS = (b"error", b"Error", b"fatal", b"In file included", b": In ", b": in ", b"undefined ", b"cannot find")

    def __init__(self, *, everything: bool = False) -> None:
        """With `everything`, both streams are kept back from the start."""
        self._everything = everything
        self._holds_all = False
        self._held = {1: bytearray(), 2: bytearray()}

    def __enter__(self) -> HeldErrors:
        HeldErrors.current = self
        return self

    def __exit__(self, *_: object) -> None:
        HeldErrors.current = None
        show(2, bytes(self._held[2]))
        show_result(bytes(self._held[1]))

    def discard(self) -> None:
        for held in self._held.values():
            held.clear()
        self._holds_all = False

    def release(self) -> None:
        self.__exit__()
        self.discard()
        self.__enter__()

    def takes(self, descriptor: int, data: bytes) -> bool:
        if not (self._everything or descriptor == 2):
            return False
        (held := self._held[descriptor]).extend(data)
        self._holds_all = self._holds_all or self._everything or any(start in held for start in self._STARTS)
        if not self._holds_all:
            # clang writes a line in pieces, and only its end shows that it is an error.
            whole_lines = bytes(held[: held.rfind(b"\n") + 1])
            del held[: len(whole_lines)]
            _write_now(descriptor, whole_lines)
        if len(self._held[2]) > MAX_KEPT_BYTES:
            self.release()
        return True


def show(descriptor: int, data: bytes) -> None:
    """For messages. A compiler carries on if it can't print those."""
    try:
        _write(descriptor, data)
    except OSError:
        pass


def show_result(data: bytes) -> None:
    """For a result that goes to standard output, and must not be lost in silence."""
    try:
        _write(1, data)
    except OSError as error:
        raise UserError(f"cannot write to standard output: {error.strerror}.") from None


def _write(descriptor: int, data: bytes) -> None:
    if not (HeldErrors.current and HeldErrors.current.takes(descriptor, data)):
        _write_now(descriptor, data)


def _write_now(descriptor: int, data: bytes) -> None:
    try:
        files.write_all(descriptor, data)
    except BrokenPipeError:
        raise Interrupted(signal.SIGPIPE) from None


def _run(
    argv: Sequence[str],
    env: dict[str, str],
    *,
    shown: Callable[[int, bytes], None] | None,
    keep_stdout: bool = True,
    stdout_path: str | None = None,
    aside: bool = False,
    sift: Callable[[bytes], bytes] = bytes,
    locks: Sequence[int] = (),
) -> Result:
    channels = {2: _terminal_like(2) if shown and os.isatty(2) else os.pipe()}
    actions: list[tuple[object, ...]] = []
    if stdout_path:
        actions.append((os.POSIX_SPAWN_OPEN, 1, stdout_path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600))
    elif aside:
        actions.append((os.POSIX_SPAWN_DUP2, channels[2][1], 1))
    elif keep_stdout:
        channels[1] = os.pipe()
    if aside or not shown:
        actions.append((os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0))
    actions += [(os.POSIX_SPAWN_DUP2, writer, stream) for stream, (_, writer) in channels.items()]
    child, watchdog = 0, None
    # Blocked until we hold the child's id: an interrupt in between would orphan it.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signals.STOPPING)
    try:
        try:
            watchdog = Watchdog(channels[2][1], locks) if shown else None
            child = _spawn(argv, environment.for_child(argv[0], env), actions, [int(number) for number in mask])
            if watchdog:
                watchdog.watch(child)
        finally:
            for _, writer in channels.values():
                os.close(writer)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return _collect(child, {reader: stream for stream, (reader, _) in channels.items()}, shown, sift)
    except BaseException as error:
        if child:
            signals.end_tree(child, error.signal_number if isinstance(error, Interrupted) else signal.SIGKILL)
        raise
    finally:
        if watchdog:
            watchdog.dismiss()
        for reader, _ in channels.values():
            os.close(reader)


def _spawn(
    argv: Sequence[str], env: dict[str, str], actions: list[tuple[object, ...]], mask: list[int], called: str = ""
) -> int:
    def start(words: Sequence[str], name: str = "") -> int:
        shown, defaults = [name or words[0], *words[1:]], signals.reset_for_tools
        return os.posix_spawn(words[0], shown, env, file_actions=actions, setsigdef=defaults, setsigmask=mask)

    try:
        return start(argv, called)
    except OSError as error:
        if error.errno == errno.ENOEXEC:
            return start(_with_interpreter(argv))
        raise _cannot_run(argv[0], error) from None


def _on_path(name: str, path: str) -> str:
    paths = (f"{folder or '.'}/{name}" for folder in path.split(":"))
    return next((each for each in paths if os.access(each, os.X_OK) and os.path.isfile(each)), name)


def _with_interpreter(argv: Sequence[str]) -> list[str]:
    """A script with no `#!` line is a shell script, as for execvp. Its arguments stay arguments."""
    return ["/bin/sh", *argv]


def _collect(
    child: int, streams: dict[int, int], shown: Callable[[int, bytes], None] | None, sift: Callable[[bytes], bytes]
) -> Result:
    kept = {1: bytearray(), 2: bytearray()}
    truncated = False
    status: int | None = None
    poller = select.poll()
    for reader in streams:
        poller.register(reader, select.POLLIN)
    while streams:
        ready = poller.poll(200 if status is None else 0)
        heartbeat.beat()
        if not ready:
            # A daemon that the tool started may hold the pipe open long after the tool is gone.
            if status is not None:
                break
            pid, raw, usage = os.wait4(child, os.WNOHANG)
            status = raw if pid else None
        for reader, _ in ready:
            data = _read(reader)
            if not data:
                poller.unregister(reader)
                del streams[reader]
                continue
            data = sift(data)
            if shown:
                shown(streams[reader], data)
            if len(kept[streams[reader]]) < MAX_KEPT_BYTES:
                kept[streams[reader]] += data
            else:
                truncated = True
    if status is None:
        _, status, usage = os.wait4(child, 0)
    return Result(os.waitstatus_to_exitcode(status), bytes(kept[1]), bytes(kept[2]), truncated, usage.ru_maxrss << 10)


def _read(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, 1 << 16)
    except OSError:
        return b""  # A terminal ends with EIO.


def _terminal_like(descriptor: int) -> tuple[int, int]:
    """A terminal of the same size, so that the tool chooses colour and width as it would without us."""
    import fcntl
    import termios

    try:
        reader, writer = os.openpty()
    except OSError:
        return os.pipe()
    modes = termios.tcgetattr(writer)
    modes[1] &= ~termios.OPOST  # The real terminal turns line feeds into CR LF.
    termios.tcsetattr(writer, termios.TCSANOW, modes)
    fcntl.ioctl(writer, termios.TIOCSWINSZ, fcntl.ioctl(descriptor, termios.TIOCGWINSZ, bytes(8)))
    return reader, writer


def _cannot_run(program: str, error: OSError) -> UserError:
    hint = " Check the interpreter on its first line." if error.errno == errno.ENOENT else ""
    return UserError(f"cannot run {program}: {error.strerror}.{hint}", 127 if error.errno == errno.ENOENT else 126)
