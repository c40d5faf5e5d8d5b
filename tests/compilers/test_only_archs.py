"""`shim run --archs` and `toolchain.only_archs` keep the code that each GPU would have run, and no more."""

import re

import pytest

import support
from crosstool_shim.model.best_code import best_cuda, best_hip
from support import HIP_KERNEL, KERNEL

real = pytest.mark.toolchains


def gencode(*targets):
    """As 80, 80+ with its PTX, or 80v for PTX alone."""
    codes = {"": "sm_{0}", "+": "[sm_{0},compute_{0}]", "v": "compute_{0}"}
    pairs = (re.fullmatch(r"(\d+[af]?)(.?)", str(each)).groups() for each in targets)
    return [f"-gencode=arch=compute_{name},code={codes[kind].format(name)}" for name, kind in pairs]


def kept(project, wanted, *words):
    argv = project.explain(*words, env={"SHIM_ONLY_ARCHS": wanted})["commands"][0]["argv"]
    return " ".join(re.findall(r"(?:,code|offload-arch)=(\S+)", " ".join(argv)))


def held(project, name):
    """The architectures of the machine code in a file, by the headers of its fatbins."""
    data, found = project.read(name), set()
    for start in (each.start() for each in re.finditer(b"\x50\xed\x55\xba\1\0\x10\0", data)):
        number = lambda at, size: int.from_bytes(data[at : at + size], "little")  # noqa: E731
        entry, end = start + 16, start + 16 + number(start + 8, 8)
        while entry < end:
            found |= {number(entry + 28, 4)} if number(entry, 2) == 2 else set()
            entry += number(entry + 4, 4) + number(entry + 8, 8)
    return found


@pytest.mark.parametrize(
    ("gpu", "offered", "machine_code", "ptx"),
    [
        ("86", "70 80 89 90", "80", "80"),
        ("90", "80 90 90a", "90a", "90a"),
        ("100", "90 90a", "", "90"),
        ("103", "100 100a 100f", "100f", "100f"),
        ("120", "100f 100a", "", ""),
        ("75", "80", "", ""),
    ],
)
def test_the_best_code_for_an_nvidia_gpu(gpu, offered, machine_code, ptx):
    assert [best_cuda(gpu, offered.split(), is_machine_code=each) for each in (True, False)] == [machine_code, ptx]


@pytest.mark.parametrize(
    ("gpu", "offered", "best"),
    [
        ("gfx90a", "gfx908 gfx90a:xnack+ gfx90a:xnack-", "gfx90a:xnack+ gfx90a:xnack-"),
        ("gfx90a:xnack-", "gfx90a:xnack+ gfx90a:xnack-", "gfx90a:xnack-"),
        ("gfx1101", "gfx1100 gfx11-generic amdgcnspirv", "gfx11-generic"),
        ("gfx1101", "gfx1101 gfx11-generic", "gfx1101"),
        ("gfx90a", "gfx9-generic amdgcnspirv", "amdgcnspirv"),
        ("gfx942", "gfx90a", ""),
    ],
)
def test_the_best_code_for_an_amd_gpu(gpu, offered, best):
    assert best_hip(gpu, offered.split()) == best.split()


@real
@pytest.mark.parametrize(
    ("wanted", "flags", "left"),
    [
        ("8.6", gencode(75, 80, "90+"), "sm_80"),
        ("sm_75;90+PTX", gencode(75, 80, "90+"), "sm_75 sm_90 compute_90"),
        ("90", gencode(80, 90, "90a"), "sm_90a"),
        ("120", gencode(80, "90+", "90a"), "compute_90"),
        ("120", ["-rdc=true", *gencode(80, "90+")], "sm_90 compute_90"),
        ("75 86 gfx942", gencode(80, 86, 90), "sm_86"),
        ("86", ["-arch=compute_80", "-code=sm_80,sm_86,sm_89"], "sm_86"),
        ("89", ["--generate-code", r"arch=compute_80,code=\"sm_80,sm_86\"", "-arch=sm_90"], "sm_86"),
        ("86", ["-arch=all"], "sm_86"),
        ("86", ["-arch=all-major"], "sm_80"),
        ("86", ["-dc", *(f"-gencode=arch=compute_{each},code=lto_{each}" for each in (75, 80, 90))], "lto_80"),
    ],
)
def test_what_nvcc_is_left_with(project, wanted, flags, left):
    assert kept(project.write({"a.cu": KERNEL}), wanted, "nvcc", *flags, "-c", "a.cu") == left


@real
@pytest.mark.parametrize("flags", [[], ["-arch=sm_80"], ["-arch=native"], gencode("80+"), ["-gencode=nonsense"]])
def test_a_command_with_nothing_to_spare_is_left_alone(project, flags):
    explained = project.write({"a.cu": KERNEL}).explain("nvcc", *flags, "-c", "a.cu", env={"SHIM_ONLY_ARCHS": 86})
    assert explained["changes"] == []


@real
def test_a_command_with_nothing_left_is_left_alone_and_says_so_each_time(project):
    project.write({"a.cu": KERNEL, "shim.yaml": "toolchain: {only_archs: [7.5]}"})
    for _ in range(3):
        said = project.run("shim", "nvcc", *gencode(80, 90), "-c", "a.cu").stderr
        assert "sm_80, sm_90 are built as the command asks, since none of them runs on 7.5" in said
    assert held(project, "a.o") == {80, 90}


@real
@pytest.mark.parametrize(("wanted", "left"), [("86", {80}), ("120", {90})])
def test_compiles_and_their_device_link_agree(project, wanted, left):
    calling = "__device__ int f();\n__global__ void k(int *p) { *p = f(); }\nint main() {}"
    project.write({"a.cu": calling, "b.cu": "__device__ int f() { return 1; }"})
    flags = " ".join(f"'{each}'" for each in gencode(75, 80, "90+"))
    build = f"nvcc {flags} -dc a.cu b.cu && nvcc {flags} -dlink a.o b.o -o link.o && nvcc {flags} a.o b.o -o app"
    done = project.run("shim", "run", "--archs", wanted, "sh", "-c", build)
    assert "warning" not in done.stderr
    assert [held(project, name) for name in ("a.o", "link.o", "app")] == [left] * 3


@real
def test_hip_and_clangs_cuda(project):
    project.write({"a.hip": HIP_KERNEL, "a.cu": ""})
    flags = ["--offload-arch=gfx906", "--offload-arch=gfx908", "-Xarch_gfx906", "-DOLD", "-Werror", "-fgpu-rdc"]
    project.run("shim", "run", "--archs=gfx908", "--", "hipcc", *flags, "-c", "a.hip")
    project.run("shim", "run", "--archs=gfx908", "--", "hipcc", *flags[:2], "-fgpu-rdc", "a.o")
    assert [set(re.findall(rb"amdhsa-+(gfx90\w)", project.read(name))) for name in ("a.o", "a.out")] == [
        {b"gfx908"}
    ] * 2
    project.env["HCC_AMDGPU_TARGET"] = "gfx906,gfx908"
    assert kept(project, "gfx906", "hipcc", "-c", "a.hip") == "gfx906"
    assert kept(project, "80", "clang++-15", "--cuda-gpu-arch=sm_70", "--cuda-gpu-arch=sm_80", "-c", "a.cu") == "sm_80"


def with_gpu(project, capability):
    """A stand-in for the driver's tool."""
    project.script("bin/nvidia-smi", f"echo {capability}")
    project.first_on_path("bin")
    return project.write({"a.cu": KERNEL})


@real
def test_the_summary_offers_it_and_native_takes_it(project):
    words = ["nvcc", *gencode(75, 80, 90), "-c", "a.cu"]
    said = with_gpu(project, "8.6").run("shim", "run", *words).stderr
    assert re.search(r"code for sm_75, sm_90. `shim run --archs native` would have saved [\d.]+ m?s", said)
    assert "--archs" not in project.run("shim", "run", "--archs", "native", *words).stderr
    assert held(project, "a.o") == {80}
    assert kept(project, "native", *words) == "sm_80"


@real
def test_with_no_gpu_native_changes_nothing_and_is_not_offered(project):
    words = ["nvcc", *gencode(80, 90), "-c", "a.cu"]
    project.script("bin/__nvcc_device_query", "exit 1")
    assert "--archs" not in with_gpu(project, "none").run("shim", "run", *words).stderr
    assert "no GPU was found here" in project.run("shim", "run", "--archs", "native", *words).stderr
    assert held(project, "a.o") == {80, 90}


@pytest.mark.parametrize("text", ["", "all", "sm_8", "gfx"])
def test_a_bad_list_builds_nothing(project, text):
    assert "Write, for example" in project.fail("shim", "run", "--archs", text, "touch", "built")
    assert not (project / "built").exists()


@real
def test_the_list_of_all_architectures_is_nvccs_own(project):
    project.write({"a.cu": ""})
    for keyword in ("all", "all-major"):
        plan = project.run(support.nvcc(), f"-arch={keyword}", "--dryrun", "-c", "a.cu").stderr
        built = re.findall(r"kind=elf,sm=(\d+)", plan)
        assert kept(project, ",".join(built[1:]), "nvcc", f"-arch={keyword}", "-c", "a.cu").split() == [
            f"sm_{each}" for each in sorted(built[1:], key=int)
        ]
        (ptx,) = re.findall(r"kind=ptx,sm=(\d+)", plan)
        assert kept(project, "990", "nvcc", f"-arch={keyword}", "-c", "a.cu") == f"compute_{ptx}"
