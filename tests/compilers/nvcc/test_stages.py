"""Only the stages whose inputs changed run, and the object is nvcc's own."""

import collections
import json
import os
import re

import pytest

import support
from crosstool_shim.cache.local.store import encode_json
from crosstool_shim.util import files
from support import Project

pytestmark = pytest.mark.toolchains

SOURCE = """#include <cassert>
#include <cstdio>
__device__ int table[4];
namespace { __global__ void hidden(int *p) { *p = table[*p]; } }
template <class F> __global__ void apply(F f) { f(); }
__global__ void fill(int *p) { *p = 11; /* more */ }
__global__ void line(int *p) { *p = __LINE__; }
int main(int n, char **) {
  int a = n, b = 2;
  if (n > 5) { hidden<<<1, 1>>>(0); apply<<<1, 1>>>([=] __device__ { printf("%d", a); }); }
  assert(n > 0);
  printf("%d", 22 + b); /* host */
}
"""
TWO = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"]
WIDE = pytest.mark.matrix


def command(*flags, archs=TWO, nvcc=None, source="a.cu"):
    return ["shim", nvcc or support.nvcc(), "-O2", "--extended-lambda", *archs, *flags, "-c", source, "-o", "a.o"]


def tools_run(project, words, **options):
    """`host` is the host compiler's code generation."""
    project.run(
        "strace", "-fqq", "-s200", "-e", "trace=execve", "-e", "status=successful", "-o", "calls", *words, **options
    )
    calls = re.findall(r'execve\("[^"]*/(cudafe\+\+|cicc|ptxas|cc1plus)", (.*)', project.read("calls").decode())
    return collections.Counter("host" if tool == "cc1plus" else tool for tool, rest in calls if '"-E"' not in rest)


def test_each_edit_runs_what_it_must_and_gives_what_a_cold_compile_gives(project):
    edits = [
        ("*p = 11", "*p = 12", {"cudafe++": 1, "cicc": 2, "ptxas": 2}),
        ("22 + b", "23 + b", {"cudafe++": 1, "cicc": 2, "host": 1}),
        ("/* host */", "/* a comment */", {}),
        # These cross sides.
        ("*p = __LINE__;", "*p = __LINE__;\n", {"cudafe++": 1, "cicc": 2, "host": 1}),
        ('"%d", a)', '"%d", a + b)', {"cudafe++": 1, "cicc": 2, "ptxas": 2, "host": 1}),
        ("table[4]", "table[8]", {"cudafe++": 1, "cicc": 2, "ptxas": 2, "host": 1}),
        ("#include <cstdio>\n", "#include <cstdio>\n\n", {"cudafe++": 1, "cicc": 2, "ptxas": 2, "host": 1}),
    ]
    text = SOURCE
    assert tools_run(project.write({"a.cu": text}), command()) == {"cudafe++": 1, "cicc": 2, "ptxas": 2, "host": 1}
    for number, (old, new, expected) in enumerate(edits):
        text = text.replace(old, new)
        assert tools_run(project.write({"a.cu": text}), command()) == expected, new
        if number in (0, 1, len(edits) - 1):
            reused = project.read("a.o")
            project.run(*command(), env={"SHIM_RECACHE": 1})
            assert project.read("a.o") == reused
    project.run("shim-c++", "a.o")
    assert project.printed("./a.out") == "25"


def test_a_macro_that_the_host_compile_does_not_see_leaves_its_result_alone(project):
    text = "#undef LATE\nint LATE = 1;\n__global__ void kernel() {}\n"
    project.write({"a.cu": text}).run(*command("-Xcompiler=-DUNUSED=1,-DLATE=first", archs=[]))
    assert tools_run(project, command("-Xcompiler=-DUNUSED=2,-DLATE=first", archs=[])) == {}
    # nvcc preprocesses the host's source twice, so the macro comes back.
    assert tools_run(project, command("-Xcompiler=-DUNUSED=2,-DLATE=second", archs=[])) == {"host": 1}
    assert b"second" in project.read("a.o") and b"first" not in project.read("a.o")


def test_an_edit_preprocesses_each_side_once(project):
    project.write({"a.cu": SOURCE}).run(*command(archs=[]))
    tools_run(project.write({"a.cu": SOURCE.replace("22 + b", "23 + b")}), command(archs=[]))
    assert len(re.findall(rb'cc1plus", "-E".*"/proc/self/fd/', project.read("calls"))) == 2


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        ('const char *text = R"(\n#if 0\nold\n#endif\n)";\n', "old", "new"),
        ("__device__ void f(int *p) { *p = 1; } int line() { return __builtin_LINE(); }\n", "1;", "1;\n*p = 2;"),
    ],
    ids=["a string that looks like a device body", "a longer body"],
)
def test_a_host_edit_that_hides_among_device_bodies(project, text, old, new):
    for each in (text, text.replace(old, new)):
        project.write({"a.cu": each}).run(*command(archs=[]))
    reused = project.read("a.o")
    project.run(*command(archs=[]), env={"SHIM_RECACHE": 1})
    assert project.read("a.o") == reused


def checkouts(tmp_path, text=SOURCE, settings=""):
    return [
        Project(tmp_path, name).write({"src/a.cu": text, "shim.yaml": f"project: one\n{settings}"})
        for name in ("first", "the-second")
    ]


@pytest.mark.matrix
def test_another_checkout_adds_an_architecture_or_takes_a_subset(tmp_path):
    first, second = checkouts(tmp_path, SOURCE.replace("assert(n > 0);", ""))
    first.run(*command(source=first / "src/a.cu"))
    third = ["-gencode=arch=compute_86,code=sm_86", *TWO]
    assert tools_run(second, command(archs=third, source=second / "src/a.cu")) == {"cicc": 1, "ptxas": 1}
    # With no machine code to make, nvcc has ptxas check the PTX.
    for subset, expected in ((TWO[:1], set()), (["-gencode=arch=compute_90,code=compute_90"], {"ptxas"})):
        ran = tools_run(second, command(archs=subset, source=second / "src/a.cu"))
        assert {"cicc", "ptxas"} & set(ran) == expected
    reused = second.read("a.o")
    first.run(*command(archs=subset, source=first / "src/a.cu"), env={"SHIM_RECACHE": 1})
    assert first.read("a.o") == reused


def test_another_checkout_shares_stages_that_are_tied_only_to_the_toolkits_folder(tmp_path):
    """CMake names the toolkit's headers in every command."""
    first, second = checkouts(tmp_path, support.KERNEL)
    headers = ["-isystem", support.toolchains.path("cuda-12.4") / "targets/x86_64-linux/include"]
    second.write({"src/a.cu": support.KERNEL + "// A comment.\n"})
    for each in first, second:
        each.run("shim", support.cuda("12.4"), *headers, "-c", each / "src/a.cu", "-o", "a.o")
    assert (second.counters()["stage.ran"], second.counters()["stage.reused"]) == (4, 4)
    assert first.read("a.o") == second.read("a.o")


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        (["-lineinfo", "-g"], SOURCE),
        (["-G", "-rdc=true"], SOURCE),
        (["-gencode=arch=compute_80,code=lto_80", "-rdc=true"], SOURCE),
        (["-rdc=true", "-w"], "static __global__ void only() {}"),
    ],
    ids=["lineinfo", "G", "lto", "no external symbol"],
)
def test_cold_compiles_in_two_checkouts_give_the_same_bytes(tmp_path, flags, text):
    pair = checkouts(tmp_path, text, "cache: {map_paths: true}")
    for each in pair:
        each.run(*command(*flags, "--no-compress", archs=TWO[:1], source=each / "src/a.cu"), env={"SHIM_RECACHE": 1})
    assert pair[0].read("a.o") == pair[1].read("a.o") and bytes(tmp_path) not in pair[0].read("a.o")
    assert pair[0].build(*command(*flags, "--no-compress", archs=TWO[:1], source=pair[0] / "src/a.cu")) == "hit"


def test_lto_code_hides_its_checkouts_path_and_is_not_shared(tmp_path):
    words = ["nvcc", "-dlto", "-dc", "-arch=sm_80", "src/a.cu", "-o", "a.o"]
    first, second = checkouts(tmp_path, support.KERNEL)
    assert [first.build(*words), second.build(*words)] == ["miss", "miss"]
    assert first.read("a.o") != second.read("a.o")


FLAGS = {
    "plain": TWO,
    "rdc": ["-rdc=true", "-arch=sm_80"],
    "lto": ["-dlto", "-rdc=true", "-arch=sm_80"],
    "G": ["-G", "-g", "-arch=sm_80"],
    # For sm_90, CUDA 12.0's own ptxas crashes on this source.
    "lineinfo": ["-lineinfo", "-g", TWO[0], "-gencode=arch=compute_86,code=sm_86"],
    "ptx": ["-gencode=arch=compute_90,code=compute_90"],
    "clang": ["-ccbin", "clang++-14", "-g", "-arch=sm_80"],
}


@pytest.mark.parametrize(
    ("release", "case"),
    [
        *((None, case) for case in FLAGS),
        *(pytest.param(release, case, marks=WIDE) for release in ("12.0", "12.4", "12.9", "wheel") for case in FLAGS),
        *(pytest.param(release, "lineinfo", marks=WIDE) for release in ("12.2", "12.6", "12.8", "13.2")),
    ],
)
def test_the_object_equals_nvccs_own(project, release, case):
    words = command(archs=FLAGS[case], nvcc=release and support.cuda(release))
    done = project.write({"a.cu": SOURCE}).run(*words, env={"SHIM_STAGES": "check"})
    assert project.counters().get("stage.checked") == 1, (done.stderr, project.counters())


@pytest.mark.parametrize("release", ["12.0", pytest.param("12.9", marks=WIDE), "wheel"])
def test_a_compile_with_threads_is_split_and_equals_nvccs_own(project, release):
    words = command("--threads", "2", nvcc=support.cuda(release))
    done = project.write({"a.cu": SOURCE}).run(*words, env={"SHIM_STAGES": "check"})
    assert project.counters().get("stage.checked") == 1, (done.stderr, project.counters())
    assert project.build(*words) == "hit"


@pytest.mark.parametrize(
    ("flags", "variable"),
    [(["-t0"], ""), (["-optf", "flags"], ""), (["-t=2"], "-t 2"), (["-t", "1"], "--threads=4"), (["-t4"], "-t1")],
)
def test_threads_in_any_spelling_keep_the_stages_and_nvccs_warning_of_two_counts(project, flags, variable):
    project.write({"a.cu": support.KERNEL, "flags": "--threads 3"}).env["NVCC_APPEND_FLAGS"] = variable
    words = command(*flags)
    assert project.run(*words).stderr == project.run(*words[1:]).stderr
    assert not any(name.startswith("unsplit") for name in project.counters())


def test_line_information_holds_the_time_and_size_of_the_edited_source(project):
    for text in (support.KERNEL, support.KERNEL.replace("ok", "edited")):
        project.write({"a.cu": text}).run(*command("-lineinfo", archs=TWO[:1]), env={"SHIM_STAGES": "check"})
    assert project.counters()["stage.checked"] == 2


@pytest.mark.parametrize("flags", [["-MD"], ["-MMD", "-MP", "-MT", "goal"]])
def test_diagnostics_and_the_depfile_are_nvccs_own(project, flags):
    text = '#include "a b.h"\n#warning first\n__global__ void k() { int idle; }\nint f(int unused) { return 1; }\n'
    project.write({"a.cu": text, "a b.h": '#if __CUDA_ARCH__ == 900\n#include "device.h"\n#endif\n', "device.h": ""})
    words = command("-Xcompiler=-Wall,-Wextra", "-Xptxas=--warn-on-spills", *flags)
    for edited in (text, text.replace("return 1; }", "return 1; } // quoted by gcc"), text + "int x = ;"):
        plain = project.write({"a.cu": edited}).attempt(*words[1:])
        depfile = project.read("a.d")
        (project / "a.d").unlink()
        done = project.attempt(*words)
        assert (done.returncode, done.stdout, done.stderr) == (plain.returncode, plain.stdout, plain.stderr)
        assert project.read("a.d") == depfile
    assert not any(name.startswith("unsplit") for name in project.counters())


@pytest.mark.parametrize(
    ("script", "flags", "counter"),
    [
        ('exec {} "$@"', ["-Xcompiler=--coverage"], "option"),
        ('exec {} "$@"', ["-Xptxas=--no-such-option"], "stage_failed"),
    ],
)
def test_what_is_not_understood_runs_plain_and_is_counted(project, script, flags, counter):
    front = project.write({"a.cu": support.KERNEL}).script("nvcc", script.format(support.nvcc()))
    words = command(*flags, archs=TWO[:1], nvcc=front)
    assert project.attempt(*words).stderr == project.attempt(*words[1:]).stderr
    assert project.counters()[f"unsplit.{counter}"] == 1


def test_an_unknown_line_of_the_dry_run_is_never_skipped(project):
    from crosstool_shim.compilers.nvcc import dry_run
    from crosstool_shim.model.pipeline import FOLDER
    from crosstool_shim.model.statistics import Unsplittable
    from crosstool_shim.util.system import System

    text = project.run("nvcc", "--dryrun", "--keep", "--keep-dir", project.path, "-c", "a.cu").stderr.replace(
        f"{project.path}/a.", f"{FOLDER}/a."
    )
    assert [line.tool for line in dry_run.read(text, System())[0]].count("cicc") == 1
    for changed in (
        text + "#$ newtool a\n",
        text + "#$ -- New Step --\n",
        text + "chatter\n",
        text.replace("ptxas ", "ptxas $X "),
        text.replace("ptxas ", f"ptxas {FOLDER}/unmade "),
    ):
        with pytest.raises(Unsplittable):
            dry_run.read(changed, System())


def test_one_setting_turns_it_off(project):
    project.write({"a.cu": support.KERNEL, "shim.yaml": "stages: off"}).run(*command(archs=TWO[:1]))
    assert not any(name.startswith(("stage", "unsplit")) for name in project.counters()) and not os.listdir(
        project.temporary
    )


def test_a_search_folder_that_appears_leaves_the_compile_cacheable(project):
    project.write({"a.cu": '#include <value.h>\nchar text[] = "same";\n', "later/value.h": ""})
    words = ["nvcc", "-isystem", "early", "-isystem", "later", "-c", "a.cu", "-o", "a.o"]
    assert project.build(*words) == "miss"
    project.write({"early/value.h": ""})
    assert [project.build(*words) for _ in range(2)] == ["miss", "hit"]


def test_check_finds_a_stage_whose_stored_result_is_wrong(project):
    words = command(archs=TWO[:1])
    project.write({"a.cu": support.KERNEL + 'char text[] = "as written";'}).run(*words)
    for path in project.cache.rglob("*.entry"):
        path.unlink()
    store, forged = project.store, 0
    for path in project.cache.rglob("*.stage"):
        entry = json.loads(store.get(path.name))
        for role, blob in entry["outputs"].items():
            if (data := store.get(blob)).startswith(b"\x7fELF") and b"as written" in data:
                data = data.replace(b"as written", b"was forged")
                store.put(name := f"{files.digest(data)}.blob", data)
                entry["outputs"][role], forged = name, forged + 1
        store.put(path.name, encode_json(entry))
    assert forged == 1
    said = project.run(*words, env={"SHIM_STAGES": "check"}).stderr
    assert "differ from the plain compiler in .data" in said
    assert b"as written" in project.read("a.o")
    assert project.counters()["unsplit.check_failed"] == 1


def test_line_information_has_the_time_of_a_source_that_was_only_touched(project):
    words = command("-lineinfo", archs=TWO[:1])
    project.write({"a.cu": support.KERNEL})
    objects = []
    for seconds in (1000, 1000, 2000):
        os.utime(project / "a.cu", (seconds, seconds))
        project.run(*words)
        objects.append(project.read("a.o"))
    assert objects[0] == objects[1] != objects[2]


@pytest.mark.parametrize("release", [None, *(pytest.param(each, marks=WIDE) for each in ("11.8", "12.0", "wheel"))])
def test_a_file_of_templates_alone_is_parsed_once_and_gives_the_same_object_each_time(project, release):
    text = """namespace { __device__ int table[2]; }
    static __device__ __noinline__ int helper() { return table[0]++; }
    template <class T> __global__ void k(T *p) { *p = helper(); }
    template <class T> void run(T *p) { k<<<1, 1>>>(p); }
    template void run(int *);
    """
    words = command(archs=[], nvcc=release and support.cuda(release))
    # In CUDA 11 it is cicc that makes the id, and cudafe++ that may start on its draft.
    once = tools_run(project.write({"a.cu": text}), words, env={"SHIM_JOBS": 1})
    assert once == {"cudafe++": 1, "cicc": 1, "ptxas": 1, "host": 1}
    first = project.read("a.o")
    project.run(*words, env={"SHIM_RECACHE": 1})
    assert project.read("a.o") == first
    # For a random id, the tool looks at the source itself.
    assert sum(tools_run(project.write({"a.cu": text + "// A comment."}), words).values()) == 1


def test_the_seed_shapes_nothing_that_cicc_makes_from_a_given_id(project):
    def ptx(seed):
        project.write({"a.cu": SOURCE}).run(
            "nvcc", "--extended-lambda", f"--frandom-seed={seed}", "--keep", "-c", "a.cu"
        )
        return project.read("a.ptx"), project.read("a.cudafe1.stub.c")

    assert ptx("a.o") == ptx("a.pic.o")
    project.run(*command("--frandom-seed=a.o", archs=[]))
    words = command("--frandom-seed=a.pic.o", "-Xcompiler=-fPIC", archs=[])
    assert "cicc" not in tools_run(project, words, env={"SHIM_JOBS": 1})  # An idle core would start it early.
