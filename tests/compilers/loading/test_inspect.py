"""`shim inspect` says what the loader and the driver would. Each fix that it names is then tried."""

import json
import re
import sys
import sysconfig
import zipfile

import pytest

import support
from support import HIP_KERNEL, KERNEL

EXTENSION = 'extern "C" void *PyInit_ext() { return (void *)need(%s); }\n'
STRING_API = "#include <string>\nlong need(const std::string &)"


def inspect(project, *words, **options):
    done = project.attempt("shim", "inspect", "--json", *words, **options)
    report = json.loads(done.stdout)
    assert done.returncode == (not report["ok"]) == project.attempt("shim", "inspect", *words, **options).returncode
    return report["files"]


def problems(project, *words, **options):
    return [problem for report in inspect(project, *words, **options) for problem in report["problems"]]


def loads(project, name, **options):
    return not project.attempt(sys.executable, "-c", f"import ctypes; ctypes.CDLL('./{name}')", **options).returncode


def shared(project, name, text, *flags):
    project.write({f"{name}.cpp": text}).run("g++", "-shared", "-fPIC", f"{name}.cpp", *flags, "-o", name)


@pytest.mark.toolchains
@pytest.mark.parametrize("packing", ["--no-compress", "-Xfatbin=-compress-all", "--compress-mode=speed"])
def test_cuda_code_on_named_gpus(project, packing):
    flags = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=compute_90", packing]
    project.write({"a.cu": KERNEL}).run("nvcc", *flags, "a.cu", "-o", "app")
    (report,) = inspect(project, "--archs", "75,86,120", "app")
    assert (report["cuda"], report["ptx"], report["kind"]) == (["sm_80"], ["compute_90"], "program")
    assert [how[:3] for how in report["gpus"].values()] == ["no", "mac", "PTX"]
    assert [each["subject"] for each in report["problems"]] == ["sm_75"]
    assert report["cuda_release"] in project.printed("nvcc", "--version")
    assert [each["kind"] for each in problems(project, "--archs=86", "--driver=11.8", "app")] == ["driver"]


@pytest.mark.toolchains
def test_ptx_that_is_newer_than_the_driver(project):
    project.write({"a.cu": KERNEL}).run(support.cuda("12.4"), "-arch=sm_80", "-c", "a.cu")
    verdicts = [problems(project, f"--archs={gpu}", "--driver=12.2", "a.o") for gpu in (86, 90)]
    assert not verdicts[0] and "needs a driver for CUDA 12.4" in verdicts[1][0]["cause"]


@pytest.mark.toolchains
def test_one_unit_that_lacks_the_architecture(project):
    project.write({"a.cu": KERNEL, "b.cu": "__global__ void other() {}"})
    for name, arch in (("a", 80), ("b", 90)):
        project.run("nvcc", f"-gencode=arch=compute_{arch},code=sm_{arch}", "-c", f"{name}.cu")
    project.run("shim-c++", "a.o", "b.o")
    project.run("ar", "rc", "lib.a", "a.o", "b.o")
    assert "1 of its 2" in problems(project, "--archs=90", "a.out")[0]["cause"]
    assert [len(report["problems"]) for report in inspect(project, "--archs=90", "lib.a")] == [1, 0]


@pytest.mark.toolchains
def test_hip_code(project):
    project.write({"a.hip": HIP_KERNEL}).run("shim", "hipcc", "--offload-arch=gfx906", "--offload-arch=gfx90a", "a.hip")
    (report,) = inspect(project, "--archs=gfx90a,gfx1100", "a.out")
    assert report["hip"] == ["gfx906", "gfx90a"] and [each["subject"] for each in report["problems"]] == ["gfx1100"]


@pytest.mark.parametrize("abi", [0, 1])
def test_the_other_string_abi(project, abi):
    shared(project, "libdep.so", STRING_API + " { return 1; }", f"-D_GLIBCXX_USE_CXX11_ABI={abi}")
    words = ["ext.so", f"{STRING_API};\n" + EXTENSION % '""', "-L.", "-ldep", f"-Wl,-rpath,{project.path}"]
    shared(project, *words, f"-D_GLIBCXX_USE_CXX11_ABI={1 - abi}")
    (problem,) = problems(project, "ext.so")
    assert not loads(project, "ext.so")
    shared(project, *words, re.search(r"-D\S+", problem["fix"])[0])
    assert loads(project, "ext.so") and not problems(project, "ext.so")


def test_a_library_that_was_never_linked(project):
    text = 'extern "C" long GOMP_barrier();\n#define need GOMP_barrier\n' + EXTENSION % ""
    shared(project, "ext.so", text)
    (problem,) = problems(project, "ext.so")
    assert not loads(project, "ext.so")
    shared(project, "ext.so", text, *re.findall(r"-[Ll]\S+", problem["fix"]))
    assert loads(project, "ext.so") and not problems(project, "ext.so")


@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"])
@pytest.mark.parametrize("path", ["", "$ORIGIN/lib"])
@pytest.mark.parametrize("variable", [None, "lib"])
def test_it_searches_as_the_loader_does(project, tags, path, variable):
    """A RUNPATH serves only its own file, and an RPATH also what that loads."""
    shared(project.write({"lib/keep": ""}), "lib/libinner.so", "long inner() { return 1; }")
    shared(project, "lib/libdep.so", "long inner(); long need() { return inner(); }", "-Llib", "-linner")
    flags = ["-Llib", "-ldep", f"-Wl,{tags}", *([f"-Wl,-rpath,{path}"] if path else [])]
    shared(project, "ext.so", "long need();\n" + EXTENSION % "", *flags)
    env = {"LD_LIBRARY_PATH": variable}
    assert loads(project, "ext.so", env=env) == (not problems(project, "ext.so", env=env))


def test_a_version_that_the_loaded_library_lacks(project):
    project.write({"new.map": "V_2 { global: *; };", "old.map": "V_1 { global: *; };", "lib/keep": ""})
    for name, script in (("libdep.so", "new"), ("lib/libdep.so", "old")):
        shared(project, name, "long need() { return 1; }", f"-Wl,--version-script={script}.map")
    shared(project, "ext.so", "long need();\n" + EXTENSION % "", "-L.", "-ldep", "-Wl,-rpath,$ORIGIN/lib")
    assert not loads(project, "ext.so") and [each["subject"] for each in problems(project, "ext.so")] == ["V_2"]


def test_a_wheel_whose_library_comes_from_an_imported_package(project):
    project.run(sys.executable, "-m", "venv", "--without-pip", "venv")
    (packages,) = project.path.glob("venv/lib/*/site-packages")
    (packages / "host/lib").mkdir(parents=True)
    shared(project, "libdep.so", "long need() { return 1; }", "-Wl,-soname,libdep.so")
    shared(project, "ext.so", "long need();\n" + EXTENSION % "", "-L.", "-ldep")
    with zipfile.ZipFile(project / "a.whl", "w") as wheel:
        wheel.write(project / "ext.so", "../pkg/ext.so")
    words = ["--python", "venv/bin/python", "a.whl"]
    assert [each["subject"] for each in problems(project, *words)] == ["libdep.so"]
    (project / "libdep.so").rename(packages / "host/lib/libdep.so")
    assert inspect(project, *words)[0]["supplied"] == {"libdep.so": "import host"} and not problems(project, *words)


def test_the_file_is_never_loaded(project):
    shared(project, "ext.so", '#include <cstdio>\nstatic auto made = fopen("ran", "w");')
    assert not problems(project, "ext.so") and not (project / "ran").exists()


@pytest.mark.parametrize("content", [b"", b"text", b"PK\3\4 cut", b"!<arch>\n" + b"x" * 99, "cut", None])
def test_what_is_no_binary(project, content):
    shared(project, "ext.so", "")
    if content is not None:
        project.write({"bad": project.read("ext.so")[:300] if content == "cut" else content})
    done = project.attempt("shim", "inspect", "bad")
    assert done.returncode == 2 and done.stderr.startswith("shim: bad ")


@pytest.mark.toolchains
def test_a_run_warns_of_a_program_that_will_not_load(project):
    words = ["shim", "run", "--", support.cuda("12.4"), "-cudart=shared", "a.cu"]
    said = project.write({"a.cu": KERNEL}).run(*words).stderr
    assert "warning: a.out will not load: libcudart.so.12" in said and project.attempt("./a.out").returncode
    fixed = project.run(*words, "-Xlinker=" + re.search(r"-Wl,(\S+)", said)[1]).stderr
    assert "warning" not in fixed and project.printed("./a.out") == "ok"


@pytest.mark.toolchains
def test_no_alarm_for_what_the_driver_or_the_same_build_supplies(project):
    project.write({"a.cu": KERNEL + 'extern "C" { int cuInit(int), part(); } int f() { return cuInit(part()); }'})
    project.write({"part.c": "int part(void) { return 0; }", "stub.c": "int cuInit(int n) { return n; }"})
    project.run("gcc", "-shared", "stub.c", "-Wl,-soname,libcuda.so.1", "-o", "libcuda.so")
    line = "gcc -shared part.c -o libpart.so && nvcc a.cu -L. -lpart -lcuda"
    assert "warning" not in project.run("shim", "run", "--", "sh", "-c", line).stderr


def test_a_module_whose_code_has_another_name(project):
    name = f"other{sysconfig.get_config_var('EXT_SUFFIX')}"
    shared(project, name, "long need() { return 0; }\n" + EXTENSION % "")
    assert "defines PyInit_ext" in problems(project, "--python", sys.executable, name)[0]["cause"]
