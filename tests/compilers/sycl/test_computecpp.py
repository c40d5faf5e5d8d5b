"""ComputeCpp's commands, on a stand-in. test_icpx.py runs the same two passes for real."""

import os


def test_the_device_pass_writes_the_header_for_the_host_pass(computecpp):
    flags = ["-fsycl", "-DOFFSET=2", "-fcf-protection", "-no-serial-memop", "-MD"]
    command = ["shim-c++", *flags, "-c", "a.cpp", "-o", "a.o"]
    assert [computecpp.build(*command) for _ in range(2)] == ["miss", "hit"], computecpp.last("a.o")
    assert b"device.h" in computecpp.read("a.d") and b".sycl" not in computecpp.read("a.d")
    assert computecpp.write({"device.h": "#define KERNEL 20\n"}).build(*command) == "miss"
    computecpp.run("shim-c++", "a.o", "-o", "app")
    assert computecpp.attempt("./app").returncode == 52
    assert not list(computecpp.path.glob("*.sycl")) and not os.listdir(computecpp.temporary)


def test_a_program_in_one_command(computecpp):
    computecpp.run("shim-c++", "-fsycl", "-DOFFSET=2", "a.cpp", "-o", "app")
    assert computecpp.attempt("./app").returncode == 42


def test_its_own_driver_does_both_passes_in_one_call(computecpp):
    command = ["shim-c++", "-sycl-driver", "-DKERNEL=10", "-DOFFSET=2", "-c", "a.cpp", "-o", "a.o"]
    (only,) = computecpp.explain(*command)["commands"]
    assert only["argv"][0].endswith("compute++") and "-sycl-driver" in only["argv"]
    computecpp.run(*command)
    computecpp.run("shim-c++", "a.o", "-o", "app")
    assert computecpp.attempt("./app").returncode == 42
