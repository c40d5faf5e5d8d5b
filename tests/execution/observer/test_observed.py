"""Inputs and outputs that no scan of the command or the source would predict."""

import os
import sys
import time

import pytest

import support
from markers import NEW, OLD, SHOW, follows
from support import CLANG, GCC, HIPCC, NEW_DRIVER, NVCC, OPENMP, WRAPPER, Project

host_compilers = pytest.mark.parametrize("compiler", [GCC, CLANG])
SWITCHED = f"#ifdef CHANGED\n{NEW}#else\n{OLD}#endif\n{SHOW}"


@pytest.mark.toolchains
@pytest.mark.parametrize("compiler", [NEW_DRIVER, OPENMP, WRAPPER])
def test_a_header_that_only_the_device_pass_reads(project, compiler):
    text = f'#if {compiler.on_device}\n#include "value.h"\n#else\n#define VALUE "any"\n#endif\n'
    support.nvcc_wrapper(
        project.write({compiler.source: text + compiler.device_marker('"marker-" VALUE'), "value.h": OLD})
    )
    follows(project, compiler.command("-MD", "-MF", "main.d"), lambda: project.write({"value.h": NEW}))
    assert b"value.h" in project.read("main.d")


@pytest.mark.matrix
@pytest.mark.parametrize("env", [{}, {"SHIM_NO_CACHE": "1"}], ids=["cached", "uncached"])
def test_a_header_that_only_clang_22s_cuda_pass_reads(project, env):
    text = '#ifdef __CUDA_ARCH__\n#include "value.h"\n#else\n#define VALUE 0\n#endif\n__device__ int value = VALUE;\n'
    command = ["shim", *support.clang_22(), "--offload-arch=sm_80", "-MMD", "-c", "main.cu", "-o", "main.o"]
    objects = []
    for value in (1, 1, 2):
        project.write({"main.cu": text, "value.h": f"#define VALUE {value}\n"}).run(*command, env=env)
        objects.append(project.read("main.o"))
        assert project.read("main.d").replace(b"\\\n", b"").split() == [b"main.o:", b"main.cu", b"value.h"]
    assert objects[1] != objects[2]
    assert project.counters().get("hit") == (None if env else 1)


@host_compilers
def test_a_computed_include_through_a_link_that_is_retargeted(project, compiler):
    project.write(
        {"main.cpp": f"#define NAME <value.h>\n#include NAME\n{SHOW}", "old.h": OLD, "new.h": NEW, "inc/x": ""}
    )
    (project / "inc/value.h").symlink_to("../old.h")

    def retarget():
        (project / "inc/value.h").unlink()
        (project / "inc/value.h").symlink_to("../new.h")

    follows(project, compiler.command("-isystem", project / "inc"), retarget)


def test_a_system_header_that_becomes_a_link_to_a_copy_with_other_neighbours(project):
    outer = '#include "value.h"\n'
    project.write({"main.cpp": "#include <outer.h>\n" + SHOW, "long/outer.h": outer, "long/value.h": OLD})

    def relink():
        project.write({"s/outer.h": outer, "s/value.h": NEW})
        (project / "long/outer.h").unlink()
        (project / "long/outer.h").symlink_to("../s/outer.h")

    follows(project, GCC.command("-isystem", project / "long"), relink)


@host_compilers
def test_a_link_to_a_once_only_header_that_becomes_a_copy(project, compiler):
    header = '#pragma once\n#ifdef VALUE\n#undef VALUE\n#define VALUE "new"\n#else\n' + OLD + "#endif\n"
    project.write({"main.cpp": f'#include "a/h.h"\n#include "b/h.h"\n{SHOW}', "a/h.h": header, "b/x": ""})
    (project / "b/h.h").symlink_to("../a/h.h")

    def copy():
        (project / "b/h.h").unlink()
        os.utime(project.write({"b/h.h": header}) / "b/h.h", (1000, 1000))

    follows(project, compiler.command(), copy)


@host_compilers
def test_a_search_folder_that_stops_being_another_name_of_the_first(project, compiler):
    header = f"#ifdef SEEN\n#undef VALUE\n{NEW}#else\n#define SEEN\n{OLD}#include_next <h.h>\n#endif\n"
    project.write({"main.cpp": "#include <h.h>\n" + SHOW, "a/h.h": header, "last/h.h": ""})
    (project / "b").symlink_to("a")

    def copy():
        (project / "b").unlink()
        project.write({"b/h.h": header})

    follows(project, compiler.command("-Ia", "-Ib", "-Ilast"), copy)


def test_a_precompiled_header_under_pch_preprocess(project):
    def precompile(text):
        project.write({"value.h": text}).run("g++", "-c", "value.h")

    precompile(OLD)
    project.write({"main.cpp": '#include "value.h"\n' + SHOW})
    follows(project, GCC.command("-fpch-preprocess", "-MD"), lambda: precompile(NEW))


@pytest.mark.toolchains
def test_clang_refuses_a_precompiled_header_whose_source_was_touched(project):
    project.write({"main.cpp": SHOW, "value.h": "#include <cstdio>\n" + OLD}).run(
        CLANG.path, "-xc++-header", "value.h", "-o", "v.pch"
    )
    command = CLANG.command("-include-pch", "v.pch", "-MD")
    assert [project.build(*command) for _ in range(2)] == ["miss", "hit"]
    os.utime(project / "value.h", (1000, 1000))
    assert project.attempt("shim", *command).returncode == project.attempt(*command).returncode == 1


@pytest.mark.parametrize("compiler", [GCC, CLANG, NVCC])
def test_a_file_that_the_assembler_includes(project, compiler):
    project.write({compiler.source: 'asm(".data; .inc" "bin \\"data\\"; .text");\n', "data": "marker-old"})
    follows(project, compiler.command(), lambda: project.write({"data": "marker-new"}))


@pytest.mark.toolchains
@pytest.mark.parametrize("variable", ["OCG_FLAGS", "PTXAS_FLAGS"])
def test_a_variable_that_nvcc_hands_to_ptxas(project, variable):
    project.write({"main.cu": "__global__ void k(float *p) { for (int i = 0; i < 8; i++) p[i] *= p[i + 9]; }"})
    command = ["nvcc", "-cubin", "main.cu", "-o", "main.o"]
    project.build(*command)
    project.env[variable] = "-O0"
    assert project.build(*command) == "miss"
    ours = project.read("main.o")
    project.run(*command)
    assert ours == project.read("main.o")


def test_a_variable_and_a_file_that_a_driver_reads(project):
    text = """#include <stdlib.h>\n#include <unistd.h>
    int main(int n, char **words) {
      char *own[99] = {"g++", getenv("SWITCH") || !access("switch", F_OK) ? "-DCHANGED" : "-DOTHER"};
      while (--n) own[n + 1] = words[n];
      execvp("g++", own);
    }"""
    command = [
        support.c_program(project.write({"main.cpp": SWITCHED}), "cxx", support.DRIVER_MARK + text),
        *GCC.command()[1:],
    ]
    follows(project, command, lambda: project.env.update(SWITCH="1"))
    del project.env["SWITCH"]
    assert project.write({"switch": ""}).build(*command) == "miss"


@pytest.mark.parametrize("move", ['chdir("inner")', 'fchdir(open("inner", O_RDONLY))'])
def test_a_relative_path_after_a_tool_has_changed_its_folder(project, move):
    front = f"""#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
int main(int count, char **words) {{
  char flag[64] = "";
  int home = open(".", O_RDONLY);
  if (!access("absent", F_OK) || {move} || fscanf(fopen("flag", "r"), "%63s", flag) != 1 || fchdir(home)) return 1;
  for (int each = 1; each < count; each++) if (words[each][1] == 'D') words[each] = flag;
  return execv(words[0] = "/usr/bin/g++", words);
}}"""
    project.write({"front.c": support.DRIVER_MARK + front, "main.cpp": SWITCHED, "flag": "", "inner/flag": "-DSAME"})
    project.run("gcc", "front.c", "-o", "g++")
    command = ["./g++", "-DFLAG", "-c", "main.cpp", "-o", "main.o"]
    follows(project, command, lambda: project.write({"inner/flag": "-DCHANGED"}))


def test_a_file_that_a_driver_opens_with_openat2(project):
    """The library stands in for a glibc that has the function, and enters the kernel as that does."""
    library = """int openat2(int at, char *path, void *how, long size) {
      long result = 437;
      register long fourth __asm__("r10") = size;
      __asm__ volatile("syscall" : "+a"(result) : "D"((long)at), "S"(path), "d"(how), "r"(fourth) : "rcx", "r11", "memory");
      return result;
    }"""
    front = """int main(int count, char **words) {
      long how[3] = {0};
      char flag[64] = "";
      read(openat2(-100, "flag", how, sizeof how), flag, 63);
      while (--count) if (words[count][1] == 'D') words[count] = flag;
      execv(words[0] = "/usr/bin/g++", words);
    }"""
    newer = support.preloaded(project.write({"main.cpp": SWITCHED, "flag": "-DSAME"}), "newer", library)
    command = [support.c_program(project, "cxx", support.DRIVER_MARK + front, newer), "-DFLAG", *GCC.command()[1:]]
    follows(project, command, lambda: project.write({"flag": "-DCHANGED"}))


def test_a_python_wrapper_and_the_module_that_it_imports(project):
    script = (
        f"#!{sys.executable}\nimport os, sys\nimport flags\nos.execvp('g++', ['g++', *flags.WORDS, *sys.argv[1:]])\n"
    )
    module = "import os\nWORDS = os.environ.get('more_flags', '').split()\n"
    project.write({"main.cpp": SWITCHED, "cxx": script, "flags.py": module})
    (project / "cxx").chmod(0o755)
    command = ["./cxx", *GCC.command()[1:]]
    follows(project, command, lambda: project.env.update(more_flags="-DCHANGED"))
    (project / "main.o").unlink()
    assert project.build(*command) == "hit"
    assert project.write({"flags.py": "WORDS = []\n"}).build(*command) == "hit"
    assert b"marker-old" in project.read("main.o")


def test_a_script_that_lists_a_folder(project):
    front = project.write({"main.cpp": SWITCHED, "flags/a": "-DOTHER"}).script(
        "cxx", 'exec g++ $(cat flags/* </dev/null) "$@"'
    )
    follows(project, [front, *GCC.command()[1:]], lambda: project.write({"flags/b": " -DCHANGED"}))


def test_a_script_that_makes_a_search_folder_from_the_working_folder(project):
    project.write(
        {".git": "", "src/main.cpp": "#include <value.h>\n" + SHOW, "x/inc/value.h": OLD, "y/inc/value.h": NEW}
    )
    command = [project.script("cxx", 'exec g++ -I"$PWD/inc" "$@"'), *GCC.command(source=project / "src/main.cpp")[1:]]
    assert [project.build(*command, cwd=each) for each in "xyx"] == ["miss", "miss", "hit"]
    assert b"marker-new" in project.read("y/main.o")


@pytest.mark.toolchains
def test_a_hit_survives_what_the_table_ignores(project):
    project.write({"main.cu": support.KERNEL, "../other/x": ""}).build(*NVCC.command())
    env = {"TMPDIR": project.top / "other", "MAKEFLAGS": "-j9", "TERM": "vt100", "HOME": "/nowhere", "OLDPWD": "/"}
    env.update(LD_LIBRARY_PATH="/nowhere", PATH=f"/nowhere:{project.env['PATH']}", LANG="C")
    hidden = 'mount --bind /dev/null /etc/ld.so.cache && exec "$@"'
    project.run("unshare", "-rm", "sh", "-c", hidden, "-", "shim", *NVCC.command(), env=env)
    assert project.last("main.o").outcome == "hit"


@pytest.mark.parametrize("flag", ["-fprofile-generate", "-fprofile-arcs"])
@pytest.mark.parametrize("added_by", ["the command", "a script"])
def test_an_output_name_that_enters_the_object(project, flag, added_by):
    project.write({"main.cpp": "int main() {}\n", "one/x": "", "two/x": ""})
    front = ["g++", flag] if added_by == "the command" else [project.script("cxx", f'exec g++ {flag} "$@"')]
    for folder in ("one", "two"):
        assert project.build(*front, "-c", "main.cpp", "-o", f"{folder}/main.o") == "miss"
        assert f"{folder}/main.gcda".encode() in project.read(f"{folder}/main.o")


def test_a_script_that_puts_the_outputs_name_in_a_macro(project):
    body = 'for last; do :; done\nexec g++ -DSIZE="sizeof \\"$last\\"" "$@"'
    front = project.write({"main.cpp": "int size = SIZE;\n"}).script("cxx", body)
    assert [project.build(front, "-c", "main.cpp", "-o", name) for name in ("a.o", "longer.o")] == ["miss", "miss"]


@pytest.mark.toolchains
def test_each_architectures_split_debug_information_comes_back(project):
    project.write({"main.hip": HIPCC.device_marker('"a"'), "out/x": ""})
    listings = []
    for outcome in ("miss", "hit"):
        assert project.build(*HIPCC.command("-g", "-gsplit-dwarf", output="out/main.o")) == outcome
        listings.append({path.name: path.read_bytes() for path in (project / "out").glob("main*")})
        for name in listings[-1]:
            (project / "out" / name).unlink()
    assert any("gfx906" in name for name in listings[0])
    assert listings[0] == listings[1]


@host_compilers
@pytest.mark.parametrize(
    "naming",
    [
        ["-o", ".//a.o"],
        ["-o", "././a.o"],
        ["-o", "a b$.o"],
        ["-o", "a" * 70 + ".o"],
        ["-MT", "./x", "-MQ", "$y", "-o", "a.o"],
    ],
    ids=lambda words: words[1][:8],
)
def test_the_depfile_is_spelled_as_the_compiler_spells_it(project, compiler, naming):
    project.write({"main.cpp": "#include <stddef.h>\n#include <stdint.h>\n"})
    command = [compiler.path, "-MD", "-MP", "-MF", "main.d", "-c", "main.cpp"]
    project.run(*command, *naming)
    expected = project.read("main.d")
    project.build(*command, "-o", "other.o")
    for _ in range(2):
        project.build(*command, *naming)
        assert project.read("main.d") == expected
    assert project.last(naming[-1]).outcome == "hit"


@pytest.mark.parametrize("flags", [["-Wp,-MD,x.d,-MT,goal"], ["-Wp,-MD,x.d", "-Wp,-MP"]])
@host_compilers
def test_a_depfile_through_the_preprocessor_has_the_compilers_name(tmp_path, compiler, flags):
    plain, ours = (Project(tmp_path, name).write({"main.cpp": ""}) for name in ("plain", "ours"))
    status = plain.attempt(*compiler.command(*flags)).returncode
    assert ours.attempt("shim", *compiler.command(*flags)).returncode == status
    assert sorted(os.listdir(ours.path)) == sorted(os.listdir(plain.path))


@pytest.mark.parametrize("compiler", [GCC, NVCC])
def test_a_path_in_the_sources_own_text_stays_in_a_message(tmp_path, compiler):
    text = f'#warning see {tmp_path}/first/docs\nvoid f() {{ const char *idle = "{tmp_path}/first/x"; }}\n'
    for name in ("first", "second"):
        project = Project(tmp_path, name).write({".git": "", compiler.source: text})
        command = compiler.command(source=project / compiler.source)
        assert project.run("shim", *command).stderr == project.run(*command).stderr


def test_a_message_that_quotes_the_file_of_a_line_directive(project):
    project.write({"main.cpp": '#line 1 "grammar.y"\nvoid f() { int idle; }\n'})
    for text in ("the old text of the line", "the new text of the line"):
        assert text in project.write({"grammar.y": text + "\n"}).run("shim", *GCC.command("-Wall")).stderr


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("compiler", "text"),
    [
        (GCC, "int size = sizeof __FILE__;"),
        (GCC, "#include <size.h>\nint size = SIZE;"),
        (GCC, "#define JOIN(a, b) a##b\nint size = sizeof JOIN(__FI, LE__);"),
        (
            CLANG,
            "template <class T> constexpr int size(T) { return sizeof __PRETTY_FUNCTION__; }\nauto f = [] {};\nint n = size(f);",
        ),
        (WRAPPER, "#include <cassert>\n__global__ void k(int n) { assert(n); }"),
    ],
    ids=["folded", "in a library's macro", "pasted together", "a lambda's name", "in compressed device code"],
)
def test_a_path_that_no_search_of_the_object_finds(tmp_path, compiler, text):
    library = Project(tmp_path, "library").write({"size.h": "#define HERE __FILE__\n#define SIZE sizeof HERE\n"})
    program = support.nvcc_wrapper(library) if compiler is WRAPPER else compiler.path
    for name in ("first", "the-second"):
        project = Project(tmp_path, name).write({".git": "", "main.cpp": text + "\n"})
        assert project.build(program, "-O2", f"-I{library.path}", "-c", project / "main.cpp", "-o", "main.o") == "miss"


@host_compilers
def test_a_file_name_that_is_never_expanded_is_shared(tmp_path, compiler):
    text = "#include <cassert>\n#ifdef TRACE\nconst char *name = __FILE__;\n#endif\nvoid f(int n) { assert(n); }\n"
    pair = [Project(tmp_path, name).write({".git": "", "main.cpp": text}) for name in ("first", "the-second")]
    assert [each.build(*compiler.command("-DNDEBUG", source=each / "main.cpp")) for each in pair] == ["miss", "hit"]


@pytest.mark.toolchains
def test_a_miss_runs_the_preprocessor_only_in_the_compile(project):
    project.write({".git": "", "main.cpp": "#include <cassert>\n#include <map>\nvoid f(int n) { assert(n); }\n"})
    project.build(*GCC.command("-DFIRST"))
    command = GCC.command("-DNDEBUG", source=project / "main.cpp")
    project.run("strace", "-fqq", "-e", "trace=execve", "-o", "calls", "shim", *command)
    assert project.read("calls").count(b'/cc1plus", [') == 1


@pytest.mark.parametrize("lags", [False, True])
def test_a_header_that_another_process_saves_during_the_compile(project, lags):
    project.write({"main.cpp": '#include "value.h"\n' + SHOW, "value.h": OLD})
    support.driver(
        project,
        "bin/as",
        'until [ -e saved ]; do : > "$TMPDIR/waiting"; sleep 0.02; done\nrm -f "$TMPDIR/waiting"\nexec /usr/bin/as "$@"',
    )
    if lags:
        project.env["LD_PRELOAD"] = support.preloaded(project, "lag", support.LAGGING_FILE_CLOCK)
    with project.start("shim", *GCC.command("-Bbin/")) as shim:
        support.wait_until((project.temporary / "waiting").exists)
        time.sleep(0.02)
        project.write({"value.h": NEW, "saved": ""})
        assert "value.h changed during this compile" in shim.communicate()[1]
    assert [project.build(*GCC.command("-Bbin/")) for _ in range(2)] == ["miss", "hit"]
    assert b"marker-new" in project.read("main.o")


#: Stands in for NVIDIA's driver, which opens its devices for writing and makes a folder for its own cache.
DRIVER = """#include <fcntl.h>
#include <sys/stat.h>
int cuInit() { mkdir(TOP "/.nv", 0700); return open(TOP "/nvidiactl", O_RDWR) < 0; }
int cuGetErrorName(int error, const char **name) { *name = "error"; return 0; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int number) { *device = number; return 0; }
int cuDeviceGetAttribute(int *value, int attribute) { *value = attribute == 75 ? 9 : 0; return 0; }
"""


@pytest.mark.toolchains
@pytest.mark.parametrize("stages", ["on", "off"])
def test_asking_the_driver_for_native_is_no_side_effect(project, stages):
    (project.top / "nvidiactl").touch()
    support.c_program(project, "libcuda.so.1", DRIVER, "-shared", "-fPIC", f'-DTOP="{project.top}"')
    project.write({"main.cu": support.KERNEL}).env.update(LD_LIBRARY_PATH=str(project.top), SHIM_STAGES=stages)
    assert [project.build(*NVCC.command("-arch=native")) for _ in range(2)] == ["miss", "hit"]
    assert b"sm_90" in project.read("main.o")
