"""Real toolkits with a part taken out, or swapped for another release's."""

import os
import re
import shutil
from pathlib import Path

import toolchains


def _copied(source, target, without):
    # A hard link changes a file's ctime, and a compile in another worker would take that for an edit.
    workers_own = target.parent.parent / f"toolkit-{source.name}"
    if not workers_own.exists():
        shutil.copytree(source, workers_own, symlinks=True)
    shutil.copytree(workers_own, target, symlinks=True, copy_function=os.link)
    for pattern in without:
        found = list(target.glob(pattern))
        assert found, pattern
        for path in found:
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
    return target


def wheels(project, *without, of="cuda-wheel"):
    """The root of a toolkit that pip has installed. `without` are patterns below that."""
    patterns = [f"nvidia/cu13/{each}" for each in without]
    return _copied(toolchains.path(of), project.top / "site-packages", patterns) / "nvidia/cu13"


def conda(project, *without):
    """CUDA 12.4."""
    return _copied(toolchains.path("cuda-12.4"), project.top / "env", without)


def conda_part(path):
    return toolchains.path("cuda-12.4") / path


def newest_part(path):
    return toolchains.path("cuda-wheel") / "nvidia/cu13" / path


def swap(path, source):
    shutil.rmtree(path) if path.is_dir() else path.unlink()
    shutil.copytree(source, path) if source.is_dir() else shutil.copy2(source, path)


def wheel_release():
    (record,) = toolchains.path("cuda-wheel").glob("nvidia_cuda_nvcc-*")
    return re.search(r"-(\d+\.\d+)", record.name)[1]


def add_library(project, path, function, soname=""):
    """A shared library with one function, in place of one that is too large to install."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    project.write({"library.c": f"int {function}(void) {{ return 7; }}"})
    project.run("gcc", "-shared", "-fPIC", "library.c", f"-Wl,-soname,{soname or Path(path).name}", "-o", path)
