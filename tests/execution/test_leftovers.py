"""What a killed call leaves is cleared away by the next, and what a running one uses is not."""

import os
import signal

import support
from support import GCC, wait_until

HELD = 'case "$*" in *held.cpp*) : > "up$MARK"; until [ -e go ]; do sleep 0.02; done;; esac\nexec g++ "$@"'


def test_the_next_compile_sweeps_only_the_killed_ones_locks_and_folders(project):
    front = support.driver(project.write({"held.cpp": "", "main.cpp": ""}), "cxx", HELD)

    def start(mark):
        words = GCC.command(f"-D{mark}", source="held.cpp", output=f"{mark}.o")[1:]
        process = project.start("shim", front, *words, env={"MARK": mark}, start_new_session=True)
        wait_until((project / f"up{mark}").exists)
        return process

    def left():
        folders = (project.temporary, *(project.top / "locks").iterdir(), project.cache / "v1/locks")
        return {path for folder in folders if folder.name not in ("cores", "names") for path in folder.iterdir()}

    with start("LIVE") as live:
        in_use = left()
        with start("KILLED") as killed:
            os.killpg(killed.pid, signal.SIGKILL)
        assert len(left()) == 2 * len(in_use) >= 8
        project.build(*GCC.command())
        assert left() == in_use
        project.write({"go": ""})
    assert (live.returncode, left()) == (0, set())
