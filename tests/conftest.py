import signal

import hypothesis
import pytest

from support import Compiler, Project

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
hypothesis.settings.load_profile("seeded")
# A run in the background ignores these, and the shim under test would rightly inherit that.
for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.default_int_handler)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def pytest_addoption(parser):
    parser.addoption("--regenerate", action="store_true", help="rewrite the golden files and the generated docs")


def pytest_make_parametrize_id(val):
    return val.name if isinstance(val, Compiler) else None
