import shutil
import signal

import hypothesis
import pytest

pytest.register_assert_rewrite("markers", "machines", "nvcc_help", "overlap", "support")

from computecpp_sdk import computecpp  # noqa: E402, F401
from support import GCC, HIPCC, ICPX, NVCC, Compiler, Project, has_history  # noqa: E402

HAZARDS = ("test_hazards.py", "test_observed.py", "test_checkouts.py", "test_outputs.py", "test_real_builds.py")

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=200)
hypothesis.settings.load_profile("seeded")
# A run in the background ignores these, and the shim under test would rightly inherit that.
for number in (signal.SIGINT, signal.SIGHUP, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.default_int_handler)


@pytest.fixture
def project(tmp_path):
    yield Project(tmp_path)
    # A warm compiler ends when its record is gone.
    for folder in tmp_path.glob("locks/warm-*"):
        shutil.rmtree(folder)


def pytest_addoption(parser):
    parser.addoption("--regenerate", action="store_true", help="rewrite the golden files and the generated docs")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        compiler = getattr(item, "callspec", None) and item.callspec.params.get("compiler")
        if compiler and compiler != GCC:
            item.add_marker(pytest.mark.toolchains)
        if item.get_closest_marker("releases"):
            item.add_marker(pytest.mark.toolchains)
            item.add_marker(pytest.mark.skipif(not has_history(), reason="a shallow clone"))
            if compiler not in (None, GCC, NVCC):
                item.add_marker(pytest.mark.matrix)
        # A hazard that every compiler meets in the same way is left to the matrix for the two slowest.
        if item.path.name in HAZARDS and compiler in (HIPCC, ICPX) and "pass_alone" not in item.name:
            item.add_marker(pytest.mark.matrix)


def pytest_make_parametrize_id(val):
    return val.label if isinstance(val, Compiler) else None
