#!python
"""Installed as shim-python, and under every program's name where no C compiler built the launcher."""

import os
import sys

HIDDEN, HIDING = "SHIM_HIDDEN_", "SHIM_HIDING"


def start_again(env: dict[str, str]) -> None:
    os.execve(sys.executable, [sys.executable, *sys.argv], env)


# In the launcher's place, this keeps the build's variables, such as pip's PYTHONPATH, from our Python.
if (
    HIDING not in os.environ
    and not sys.argv[0].endswith("shim-python")
    and any(name.startswith("PYTHON") for name in os.environ)
):
    given = dict(os.environ)
    try:
        # As it was before Python set LC_CTYPE.
        with open("/proc/self/environ", "rb") as file:
            given = dict(os.fsdecode(entry).partition("=")[::2] for entry in file.read().split(b"\0") if entry)
    except OSError:
        pass
    hidden = {HIDDEN + name if name.startswith("PYTHON") else name: value for name, value in given.items()}
    start_again({**hidden, HIDING: "1", "PYTHONCOERCECLOCALE": "0"})


try:
    from crosstool_shim.util.startup import imports

    imports.install()
    from crosstool_shim.entry import shim
except ImportError:
    # They may be how this installation is found, as after `pip install --target`.
    hidden = {name.removeprefix(HIDDEN): value for name, value in os.environ.items() if name.startswith(HIDDEN)}
    if os.environ.get(HIDING) != "again" and hidden:
        start_again({**os.environ, **hidden, HIDING: "again"})
    raise

shim()
