"""A project with a stand-in for ComputeCpp, which can no longer be installed."""

import os

import pytest

import support

#: It enforces compute++'s documented contract, and compiles no kernel.
STAND_IN = """fail() { echo "compute++: error: $1" >&2; exit 1; }
[ "$*" = --version ] && exec echo "Codeplay ComputeCpp - CE VERSION Device Compiler - clang version 6.0.0"
own= header= output= last=
for word; do
  shift
  case $last in -sycl-ih) header=$word;; -o) output=$word;; esac
  case $last,$word in
    *,-fsycl*|*,-fcf-protection*) fail "unknown argument";;
    *,-sycl|*,-sycl-*|*,-emit-llvm|*,-no-serial-memop) own="$own $word ";;
    -sycl-ih,*|-sycl-target,*) ;;
    *) set -- "$@" "$word";;
  esac
  last=$word
done
has() { case "$own" in *" $1 "*) ;; *) false;; esac; }
case VERSION in 0.*) is_old=true;; *) is_old=false;; esac
if $is_old && { has -sycl-ih || has -sycl-target; }; then fail "this release has no -sycl-ih or -sycl-target"; fi
has -sycl-driver && exec g++ -DKERNEL_RESULT=KERNEL "$@"
has -sycl || exec g++ "$@"
case " $* " in
  *" -E "*|*" -### "*) exec g++ -D__SYCL_DEVICE_ONLY__ "$@";;
  *" -c "*) has -emit-llvm || fail "the device pass needs -emit-llvm";;
  *) fail "the device pass needs -c";;
esac
$is_old || { has -sycl-ih && has -sycl-target; } || fail "from 1.0 the device pass needs a target and a header"
g++ -D__SYCL_DEVICE_ONLY__ "$@" -E -dM || exit
while read -r _ name value; do
  [ "$name" != KERNEL ] || echo "#define KERNEL_RESULT $value" > "${header:-${output%.*}.sycl}"
done < "$output"
"""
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
    support.driver(project, "sdk/bin/compute++", STAND_IN.replace("VERSION", version))
    project.script(
        "sdk/bin/computecpp_info", f'[ "$1" = --dump-version ] && echo "CE {version}" || echo "-O2 -sycl -emit-llvm"'
    )
    project.write({"sdk/include/CL/sycl.hpp": "namespace cl { namespace sycl { int runtime(); } }\n", "sdk/lib/x": ""})
    project.write({"runtime.cpp": "#include <CL/sycl.hpp>\nint cl::sycl::runtime() { return 30; }"})
    project.run("g++", "-Isdk/include", "-shared", "-fPIC", "runtime.cpp", "-o", "sdk/lib/libComputeCpp.so")
    project.run("gcc", "-shared", "-xc", os.devnull, "-o", "sdk/lib/libOpenCL.so")
    project.env["COMPUTECPP_TOOLKIT_PATH"] = str(project / "sdk")
    return project.write({"a.cpp": SOURCE, "device.h": "#define KERNEL 10\n"})
