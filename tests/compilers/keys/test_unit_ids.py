"""Two units that the plain compiler keeps apart never get one id."""

import re

import pytest

import support
from support import HIPCC, NVCC, WRAPPER, Project

pytestmark = pytest.mark.toolchains

ANONYMOUS = """#include <stdio.h>
namespace {
template <int N> __global__ void kernel(int *p) { *p = LETTER; }
struct Op { static void run(int *p) { kernel<1><<<1, 1>>>(p); } Op() { void (*volatile keep)(int *) = run; putchar(LETTER); } };
}
static Op registered;
"""
TEMPLATE = (
    "template <int N> __global__ void kernel(int *p) { *p = N; }\ntemplate __global__ void kernel<LETTER>(int *);\n"
)
HIP_STATIC = "#include <hip/hip_runtime.h>\nstatic __device__ int value;\nstatic void *volatile address = &value;\n"
NAMES = {
    "setting": {"shim.yaml": "project: {}"},
    "pyproject": {
        ".git": "",
        "pyproject.toml": '[build-system]\nname = "x"\n\n[project]\r\nname = "{}"\r\nversion = "1.0"\r\n',
    },
    "sdist": {".git": "", "PKG-INFO": "Metadata-Version: 2.1\nName: {}\nVersion: 1.0\n"},
    "bazel": {"MODULE.bazel": 'module(\n    name = "{}",\n    version = "1.0",\n)\n'},
}


def repositories(tmp_path, source, text, files=None, names="AB"):
    return [
        Project(tmp_path, folder).write(
            {f"src/{source}": f'#include "letter.h"\n{text}', "src/letter.h": f"#define LETTER '{name}'\n"}
            | {path: content.format(name) for path, content in (files or {".git": ""}).items()}
        )
        for folder, name in zip("AB", names, strict=True)
    ]


@pytest.mark.parametrize(
    "files", [None, {"shim.yaml": "cache: {{map_paths: true}}"}, NAMES["setting"]], ids=["plain", "mapped", "named"]
)
def test_two_repositories_keep_their_own_anonymous_kernels(tmp_path, files):
    first, second = repositories(tmp_path, "main.cu", ANONYMOUS, files)
    for each in (first, second):
        each.build(*NVCC.command("-w", source="src/main.cu"))
    first.write({"m.cpp": "int main() {}"}).run("shim-c++", "m.cpp", "main.o", second / "main.o")
    assert sorted(first.printed("./a.out")) == ["A", "B"]


def test_two_repositories_relocatable_code_links_together(tmp_path):
    first, second = repositories(tmp_path, "main.cu", TEMPLATE)
    for each in (first, second):
        each.build(*NVCC.command("-dc", source="src/main.cu")[:-4], "src/main.cu", "-o", "main.o")
    first.write({"m.cpp": "int main() {}"}).run("nvcc", "m.cpp", "main.o", second / "main.o")
    assert (first / "a.out").exists()


@pytest.mark.parametrize(
    ("compiler", "text", "flags", "env"),
    [
        (NVCC, ANONYMOUS + "int external;", [], {}),
        (NVCC, ANONYMOUS + "int external;", [], {"SHIM_STAGES": "off"}),
        (WRAPPER, ANONYMOUS, [], {}),
        (HIPCC, HIP_STATIC, ["-fgpu-rdc"], {}),
    ],
    ids=["nvcc", "unsplit", "wrapper", "hipcc"],
)
def test_identical_files_of_two_repositories_get_two_ids(tmp_path, compiler, text, flags, env):
    ids = []
    for each in repositories(tmp_path, compiler.source, text, names="AA"):
        support.nvcc_wrapper(each)
        assert each.build(*compiler.command("-w", *flags, source=each / "src" / compiler.source), env=env) == "miss"
        ids.append(set(re.findall(rb"_GLOBAL__N__\w+|\.static\.[0-9a-f]+", each.read("main.o"))))
    assert ids[0]
    assert ids[0].isdisjoint(ids[1])


def test_why_names_the_setting_that_would_share_it(tmp_path):
    for each in repositories(tmp_path, "main.cu", ANONYMOUS, names="AA"):
        each.build(*NVCC.command("-w", source="src/main.cu"))
    assert "`project` setting" in each.printed("shim", "why", "main.o")


@pytest.mark.parametrize("named_by", NAMES)
def test_checkouts_of_a_named_project_share_such_a_unit(tmp_path, named_by):
    pair = repositories(tmp_path, "main.cu", ANONYMOUS, NAMES[named_by], names="AA")
    assert [each.build(*NVCC.command("-w", source=each / "src/main.cu")) for each in pair] == ["miss", "hit"]


def test_a_unit_that_exports_no_id_is_shared_without_a_name(tmp_path):
    pair = repositories(tmp_path, "main.cu", "static __global__ void k() {}\nstatic __device__ int own;\n", names="AA")
    assert [each.build(*NVCC.command("-w", source=each / "src/main.cu")) for each in pair] == ["miss", "hit"]


@pytest.mark.parametrize("version", [pytest.param("12.4", marks=pytest.mark.matrix), "wheel"])
@pytest.mark.parametrize(("item", "second"), [("int", "hit"), ("Own", "miss")])
def test_thrusts_own_anonymous_namespace_does_not_tie_a_unit_to_its_checkout(tmp_path, version, item, second):
    text = f"""#include <thrust/device_ptr.h>
#include <thrust/device_reference.h>
namespace {{ struct Own {{ int value; }}; }}
template <class T> T first(T *p) {{ return thrust::device_pointer_cast(p)[0]; }}
void read(void *p) {{ first(({item} *)p); }}
"""
    pair = repositories(tmp_path, "main.cu", text, names="AA")
    outcomes = [each.build(support.cuda(version), "-w", "-c", "src/main.cu", "-o", "main.o") for each in pair]
    assert outcomes == ["miss", second]


def test_a_kernel_edit_in_such_a_unit_leaves_the_host_compile_alone(project):
    text = "#define LETTER 1\n" + ANONYMOUS
    for edited in (text, text.replace("*p = LETTER", "*p = 222222")):
        project.write({".git": "", "main.cu": edited})
        project.run("strace", "-fqq", "-e", "trace=execve", "-o", "calls", "shim", *NVCC.command("-w"))
    assert b'/ptxas", [' in project.read("calls")
    assert b'/as", [' not in project.read("calls")
