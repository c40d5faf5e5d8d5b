import pytest

import differential
import warm_differential
from support import CLANG, GCC, HIPCC, ICPX, NEW_DRIVER, NVCC, OPENMP, WRAPPER

pytestmark = pytest.mark.toolchains


@pytest.mark.parametrize(
    ("compiler", "steps"),
    [(GCC, 50), (CLANG, 50), (NVCC, 8), (HIPCC, 8), (ICPX, 6), (NEW_DRIVER, 12), (OPENMP, 12), (WRAPPER, 6)],
)
def test_random_edits_give_what_the_plain_compiler_gives(tmp_path, compiler, steps):
    # nvcc's seed is one that edits the source's last line, which a warm compiler serves.
    seed = 1005 if compiler == NVCC else 1000 + len(compiler.name)
    outcomes, counters = differential.run(tmp_path, seed, compiler, steps)
    assert outcomes.total() == steps and any(name.endswith("hit") for name in outcomes)
    assert compiler != NVCC or (counters["warm.used"] and counters["stage.kernels_reused"])


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.matrix)])
def test_random_files_around_one_header_are_the_same_warm_and_cold(tmp_path, seed):
    assert warm_differential.run(tmp_path, seed, steps=3)["warm.used"] >= 2
