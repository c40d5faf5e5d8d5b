"""Rules for toolchains that can't be installed. Stand-ins give those toolchains' answers, and compile nothing."""

import pytest

import support
from crosstool_shim.config import locate

OLD_GUARDS = {"-D_MWAITXINTRIN_H_INCLUDED", "-D__STRICT_ANSI__"}


@pytest.mark.parametrize(
    ("cuda", "gcc", "glibc", "expected"),
    [
        ("7.5.17", "5.4", 23, {*OLD_GUARDS, "-D_FORCE_INLINES"}),
        ("7.5.17", "5.2", 21, OLD_GUARDS),
        ("7.5.17", "4.9", 23, {"-D_FORCE_INLINES"}),
        ("7.5.17", "4.8", 19, set()),
        ("8.0.61", "5.4", 23, set()),
    ],
)
def test_old_toolkits(project, cuda, gcc, glibc, expected):
    major, minor = gcc.split(".")
    macros = {"__GNUC__": major, "__GNUC_MINOR__": minor, "__GLIBC__": 2, "__GLIBC_MINOR__": glibc}
    host = support.driver(
        project, "old/g++", "\n".join(f"echo '#define {name} {value}'" for name, value in macros.items())
    )
    nvcc = support.driver(project, "old/nvcc", f"echo 'Cuda compilation tools, release {cuda[:3]}, V{cuda}'")
    project.write({"shim.yaml": "enable: [mwaitx-guard]"})
    assert {word for word in project.argv(nvcc, "-ccbin", host, "-c", "a.cu") if word.startswith("-D")} == expected


@pytest.mark.parametrize(("version", "macro"), [("2.10.19446", 210), ("3.0.19493", 300), ("3.1.20086", None)])
def test_old_rocm_gets_hip_version_and_its_header(project, version, macro):
    hipcc = support.driver(project, "old/hipcc", f"echo 'HIP version: {version}'")
    project.write({"shim.yaml": "enable: [hip-version-before-3.1]"})
    added = project.argv(hipcc, "--offload-arch=gfx906", "-c", "a.hip")[4:]
    if macro is None:
        assert added == []
    else:
        assert added == [f"-DHIP_VERSION={macro}", "-idirafter", f"{locate.built_in_folder()}/overlays/rocm"]
        project.write({"a.c": "#include <hip/hip_version.h>\nHIP_VERSION HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR"})
        assert project.printed("gcc", "-E", "-P", "-nostdinc", *added, "a.c").startswith(f"{macro} (")
