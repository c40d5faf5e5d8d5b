"""cudafe++ gets huge pages for a long text."""

import shutil

import pytest

import support

pytestmark = pytest.mark.toolchains

LONG = f'static_assert(true, "{"x" * 1000}");\n' * 8000


@pytest.mark.parametrize(
    ("padding", "own", "first"),
    [("", None, ""), (LONG, None, "glibc.malloc.hugetlb=1"), (LONG, "glibc.malloc.check=0", "glibc.malloc.check=0")],
    ids=["a short text", "a long one", "the user's own tunables"],
)
def test_the_tunables_that_cudafe_gets(project, padding, own, first):
    toolkit = project.top / "toolkit"
    project.run("cp", "-rs", f"{support.cuda_root()}/.", toolkit)
    for name in ("bin/nvcc", "bin/cudafe++"):
        (toolkit / name).unlink()
    shutil.copy(support.cuda_root() / "bin/nvcc", toolkit / "bin")
    project.script(toolkit / "bin/cudafe++", f'echo "$GLIBC_TUNABLES"; exec {support.cuda_root()}/bin/cudafe++ "$@"')
    project.write({"a.cu": padding + support.KERNEL})
    printed = project.printed("shim", toolkit / "bin/nvcc", "-c", "a.cu", env={"GLIBC_TUNABLES": own})
    assert printed.partition(":")[0] == first and project.counters()["stage.ran"] == 4
