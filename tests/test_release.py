"""What `make dist` builds installs with no C compiler, on each Python that the shim supports."""

import re
import zipfile

import pytest

import toolchains
from crosstool_shim.execution.observer import building
from support import Project, copy_of_the_repository

pytestmark = pytest.mark.matrix


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("release"))
    copy_of_the_repository(project, project.path)
    project.run("make", "dist", env={"XDG_CACHE_HOME": toolchains.TOOLS / "zig-cache"})
    return project


def test_the_release(built, tmp_path):
    (wheel,), (sdist,) = ((built / "dist").glob(pattern) for pattern in ("*.whl", "*.tar.gz"))
    assert "py3-none-manylinux_2_28_" in wheel.name and "/docs/shim.1" in built.printed("tar", "-tf", sdist)
    assert int(re.search(r'"manylinux_2_(\d+)_', built.printed(".venv/bin/auditwheel", "show", wheel))[1]) <= 28
    assert {building.library_name(name) for name in building.SOURCES} | {"shim.1"} <= {
        name.rpartition("/")[2] for name in zipfile.ZipFile(wheel).namelist()
    }
    for python in ("python-oldest", "python-newest"):
        project, venv = Project(tmp_path / python).example("make"), tmp_path / python / "venv"
        project.run(toolchains.path(python) / "bin/python", "-m", "venv", venv)
        project.run(venv / "bin/pip", "install", wheel, env={"CC": "/no/compiler"})
        project.first_on_path(venv / "bin")
        assert (venv / "bin/shim").read_bytes().startswith(b"\x7fELF")
        for summary in ("0 hits, 2 misses", "2 hits, 0 misses"):
            assert summary in project.run("shim", "run", "--", "nvcc", "-DSHAPE=8", "main.cpp", "sum.cu").stderr
            assert project.printed("./a.out").startswith("8 cells")
        assert not list(project.cache.rglob("*.so"))
