"""A project with a stand-in for ComputeCpp, which can no longer be installed."""

import os
import sys
from pathlib import Path

import pytest

import support

STAND_IN = Path(__file__).with_name("computecpp_stand_in.py")
SOURCE = """#include <CL/sycl.hpp>
#ifdef __SYCL_DEVICE_ONLY__
#include "device.h"
#else
int main() { return KERNEL_RESULT + OFFSET + cl::sycl::runtime(); }
#endif
"""


@pytest.fixture(params=["0.3.3", "2.11.0"])
def computecpp(project, request):
    version = request.param
    support.driver(project, "sdk/bin/compute++", f'exec {sys.executable} {STAND_IN} {version} "$@"')
    project.script(
        "sdk/bin/computecpp_info", f'[ "$1" = --dump-version ] && echo "CE {version}" || echo "-O2 -sycl -emit-llvm"'
    )
    project.write({"sdk/include/CL/sycl.hpp": "namespace cl { namespace sycl { int runtime(); } }\n", "sdk/lib/x": ""})
    project.write({"runtime.cpp": "#include <CL/sycl.hpp>\nint cl::sycl::runtime() { return 30; }"})
    project.run("g++", "-Isdk/include", "-shared", "-fPIC", "runtime.cpp", "-o", "sdk/lib/libComputeCpp.so")
    project.run("gcc", "-shared", "-xc", os.devnull, "-o", "sdk/lib/libOpenCL.so")
    project.env["COMPUTECPP_TOOLKIT_PATH"] = str(project / "sdk")
    return project.write({"a.cpp": SOURCE, "device.h": "#define KERNEL 10\n"})
