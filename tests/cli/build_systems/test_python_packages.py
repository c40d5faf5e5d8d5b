"""A second build of a Python package under `shim run` compiles nothing."""

import os
import shutil
import ssl
import sys
import sysconfig
import tarfile
import zipfile

import pytest

import support
import toolchains

pytestmark = pytest.mark.toolchains

MODULE = """#include <Python.h>
#include <pybind11/detail/common.h>
const char *where = __FILE__;
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "demo"};
PyMODINIT_FUNC PyInit_demo() { return PyModule_Create(&module); }
"""
PROJECT = (
    '[project]\nname = "demo"\nversion = "1.0"\n[build-system]\nrequires = ["pybind11", "{}"]\nbuild-backend = "{}"\n'
)
BACK_ENDS = {
    "setuptools": {
        "pyproject.toml": PROJECT.format("setuptools", "setuptools.build_meta"),
        "setup.py": "import pybind11, setuptools\n"
        "setuptools.setup(ext_modules=[setuptools.Extension('demo', ['demo.cpp'], [pybind11.get_include()], extra_compile_args=['-g'])])\n",
    },
    "scikit-build-core": {
        "pyproject.toml": PROJECT.format("scikit-build-core", "scikit_build_core.build"),
        "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(demo CXX)\nset(PYBIND11_FINDPYTHON ON)\n"
        "find_package(pybind11 CONFIG REQUIRED)\npybind11_add_module(demo demo.cpp)\ninstall(TARGETS demo DESTINATION .)\n",
    },
    "meson-python": {
        "pyproject.toml": PROJECT.format("meson-python", "mesonpy"),
        "meson.build": "project('demo', 'cpp', default_options: ['debug=true'])\n"
        "import('python').find_installation(pure: false).extension_module('demo', 'demo.cpp', dependencies: dependency('pybind11'), install: true)\n",
    },
}


def package(project, back_end):
    files = {**BACK_ENDS[back_end], "demo.cpp": MODULE, "PKG-INFO": "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\n"}
    project.write({f"demo-1.0/{name}": text for name, text in files.items()})
    with tarfile.open(project / "demo-1.0.tar.gz", "w:gz") as archive:
        archive.add(project / "demo-1.0", "demo-1.0")
    # uv does not trust the system's certificates unasked.
    project.env.setdefault("SSL_CERT_FILE", os.environ.get("PIP_CERT") or ssl.get_default_verify_paths().cafile or "")
    return project


def build(project, words, **env):
    """The summary's first line, and the extension."""
    shutil.rmtree(project / "dist", ignore_errors=True)
    shutil.rmtree(project / "demo-1.0/build", ignore_errors=True)
    said = project.run("shim", "run", "--", *words, env=env).stderr
    (wheel,) = (project / "dist").glob("*.whl")
    extension = zipfile.ZipFile(wheel).read("demo" + sysconfig.get_config_var("EXT_SUFFIX"))
    return next(line for line in said.splitlines() if line.startswith("shim:")), extension


def pip(source, python=sys.executable):
    return [python, "-m", "pip", "wheel", "--no-deps", "--no-cache-dir", "-w", "dist", source]


def uv(source):
    return [
        toolchains.path("installers") / "bin/uv",
        "build",
        "--python",
        sys.executable,
        "--wheel",
        "-o",
        "dist",
        source,
    ]


@pytest.mark.parametrize(
    ("installer", "back_end"),
    [
        (pip, "setuptools"),
        (uv, "scikit-build-core"),
        pytest.param(uv, "setuptools", marks=pytest.mark.matrix),
        pytest.param(pip, "scikit-build-core", marks=pytest.mark.matrix),
        pytest.param(uv, "meson-python", marks=pytest.mark.matrix),
    ],
)
def test_an_sdist_is_compiled_once_and_gives_the_plain_compilers_extension(project, installer, back_end):
    words = installer("demo-1.0.tar.gz")
    assert "0 hits, 1 miss" in build(package(project, back_end), words)[0]
    summary, extension = build(project, words)
    assert "1 hit, 0 misses" in summary
    assert extension == build(project, words, SHIM_NO_CACHE=1)[1]


@pytest.mark.parametrize(
    "back_end", ["setuptools", *(pytest.param(name, marks=pytest.mark.matrix) for name in list(BACK_ENDS)[1:])]
)
def test_a_folder_is_compiled_once_and_keeps_its_path(project, back_end):
    build(package(project, back_end), uv("demo-1.0"))
    summary, extension = build(project, uv("demo-1.0"))
    assert "1 hit, 0 misses" in summary
    assert b"/shim/source" not in extension


@pytest.mark.matrix
def test_another_virtual_environment_shares_it(project):
    package(project, "setuptools")
    for name in ("one", "two"):
        project.run(sys.executable, "-m", "venv", "--without-pip", project.top / name)
        summary, _ = build(
            project,
            [sys.executable, "-m", "pip", "--python", project.top / name / "bin/python", *pip("demo-1.0.tar.gz")[3:]],
        )
    assert "1 hit, 0 misses" in summary


@pytest.mark.matrix
def test_pytorchs_jit_hits_in_another_folder(project):
    code = (
        "from torch.utils.cpp_extension import load_inline;"
        "load_inline('k', '', '__global__ void k(int *p) { *p = 1; }', no_implicit_headers=True, is_python_module=False)"
    )
    project.env.update(TORCH_CUDA_ARCH_LIST="8.0", CUDA_HOME=str(support.cuda_root()))
    for folder in ("one", "two"):
        done = project.run(
            "shim",
            "run",
            "--",
            toolchains.path("torch") / "bin/python",
            "-c",
            code,
            env={"TORCH_EXTENSIONS_DIR": project / folder},
        )
    assert "2 hits, 0 misses" in done.stderr
