"""Counts the jobs that a build runs at once, in a way that a slow machine does not change."""

import itertools
import os

import support


class Overlap:
    def __init__(self, project):
        self._project = project
        self._log, self._gate = project.top / "log", project.top / "gate"
        self._log.touch()
        os.mkfifo(self._gate)
        self.stderr = ""

    def job(self, *, is_held=True):
        """Shell text. A held job waits at the gate. Each then lasts a moment, in which one too many would show."""
        start = f"echo +held >> {self._log}; : < {self._gate}" if is_held else f"echo + >> {self._log}"
        return f"{start}; sleep 0.5; echo - >> {self._log}"

    def held_jobs(self):
        return self._log.read_text().count("+held")

    def most_at_once(self, expected, *argv, **options):
        """Runs the build, and opens the gate once the expected number of jobs wait there."""
        with self._project.start(*argv, **options) as build:
            try:
                support.wait_until(lambda: self.held_jobs() >= expected)
            finally:
                with self._gate.open("r+b", buffering=0):
                    self.stderr = build.communicate(timeout=600)[1]
        assert build.returncode == 0, self.stderr
        return max(itertools.accumulate(-1 if line == "-" else 1 for line in self._log.read_text().split()))
