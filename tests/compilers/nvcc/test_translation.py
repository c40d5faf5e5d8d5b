"""Flags in gcc's dialect reach nvcc with gcc's meaning."""

import random
import re

import pytest

from support import KERNEL

pytestmark = pytest.mark.toolchains

AWKWARD = [*",,,'\\\\ $$`;#*(){}<>|&~!%@=-", '"', '"', "é", "日本", "$HOME", "$(id)", "\t", "a", "1", ".a"]


def awkward_macros(seed, count):
    """As strings, and as bare tokens. Each must be valid C++ for g++ to give an answer."""
    randomness = random.Random(seed)
    for number in range(count):
        text = "".join(randomness.choices(AWKWARD, k=randomness.randint(0, 8)))
        literal = '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
        bare = re.sub(r"""["'\\`#@()]|/\*|//|日本|é""", "", text)
        yield f"M{number}", randomness.choice([literal, literal, bare, f"{bare} {literal},{bare}"])


@pytest.mark.parametrize(("suffix", "flags"), [(".cu", []), (".hip", ["--offload-arch=gfx906"])])
@pytest.mark.parametrize("seed", [1, 2])
def test_awkward_macros_get_what_gxx_gets(project, suffix, flags, seed):
    macros = dict(awkward_macros(seed, 150))
    shown = "".join(f"puts(TEXT({name}));\n" for name in macros)
    text = f"#include <cstdio>\n#define RAW(...) #__VA_ARGS__\n#define TEXT(...) RAW(__VA_ARGS__)\nint main() {{ {shown} }}"
    words = [word for number, item in enumerate(macros.items()) for word in spelled("=".join(item), number)]
    project.write({"a.cpp": text, "a" + suffix: text})
    project.run("g++", *words, "a.cpp", "-o", "plain")
    project.run("shim-c++", *flags, *words, "a" + suffix, "-o", "shimmed")
    assert project.run("./shimmed").stdout.split("\n") == project.run("./plain").stdout.split("\n")


def spelled(definition, number):
    return ["-D", definition] if number % 3 == 0 else ["-D" + definition]


def shows(project, entry, flags, expression, prelude=""):
    text = (
        f'{prelude}\n#include <cstdio>\n__global__ void k() {{}}\nint main() {{ printf("%ld", (long)({expression})); }}'
    )
    done = project.write({"a.cu": text}).run(entry, *flags, "a.cu", "-o", "app")
    assert all(line.startswith("shim: ") for line in done.stderr.splitlines()), "only a repair is told"
    return int(project.printed("./app"))


def test_a_comma_means_what_the_dialect_says(project):
    prelude = "#ifndef B\n#define B 5\n#endif\nint list[] = {A};"
    assert shows(project, "shim-c++", ["-DA=1,B"], "sizeof list / 4 * 10 + B", prelude) == 25
    assert shows(project, "shim-nvcc", ["-DA=1,B"], "sizeof list / 4 * 10 + B", prelude) == 11


def defined(macro):
    return f"#ifdef {macro}\n#define SEEN 1\n#else\n#define SEEN 0\n#endif"


@pytest.mark.parametrize(
    ("flags", "macro", "expected"),
    [
        (["-O2", "-Os"], "__OPTIMIZE_SIZE__", 1),
        (["-Os", "-O2"], "__OPTIMIZE_SIZE__", 0),
        (["-O3", "-O0"], "__OPTIMIZE__", 0),
        (["-Og", "-g3"], "__OPTIMIZE__", 1),
        (["-O", "-pipe"], "__OPTIMIZE__", 1),
        (["-Ofast", "-forward-unknown-to-host-compiler"], "__FAST_MATH__", 1),
        (["-fopenmp", "-pthread"], "_OPENMP", 1),
        (["-fPIC", "-Wall", "-Wextra", "-Werror", "-Wno-unused", "-Wpedantic"], "__PIC__", 1),
        (["-march=x86-64-v3", "-mno-avx2"], "__AVX2__", 0),
        (["-DX", "-UX"], "X", 0),
        (["-UX", "-D", "X"], "X", 1),
        (["-Wp,-DX"], "X", 1),
        (["-std=gnu++17"], "__STRICT_ANSI__", 0),
        (["-std=c++17"], "__STRICT_ANSI__", 1),
        (["-fno-exceptions", "-fno-rtti", "--param", "max-inline-insns-auto=9"], "__EXCEPTIONS", 0),
        (["-fsanitize=address,undefined", "-Wa,--noexecstack"], "__SANITIZE_ADDRESS__", 1),
    ],
)
def test_host_flags_take_effect(project, flags, macro, expected):
    project.env["ASAN_OPTIONS"] = "detect_leaks=0"
    assert shows(project, "shim-c++", flags, "SEEN", defined(macro)) == expected


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["-std=c++14", "-O2", "-std=c++17", "-O3"], 201703),
        (["-std=gnu++2a"], 202002),
        (["-ansi", "-std=c++17"], 201703),
        (["--std", "c++1y"], 201402),
        (["-Xcompiler", "-std=c++20"], 202002),
    ],
)
def test_standards_in_nvccs_dialect(project, flags, expected):
    assert shows(project, "shim-nvcc", flags, "__cplusplus") == expected


def test_gccs_flags_are_repaired_in_nvccs_dialect(project):
    project.write({"inc/seven.h": "#define SEVEN 7\n", "flags": "-fPIC -Werror -Wall\n-iquote inc"})
    flags = [
        "-forward-unknown-to-host-compiler",
        "@flags",
        "-Ofast",
        "-Xcompiler -pedantic,-Werror",
        "-isystem",
        "/usr/include",
    ]
    assert shows(project, "shim-nvcc", flags, "SEVEN", '#include "seven.h"') == 7


@pytest.mark.parametrize(
    "flags", [["-Werror", "-Wunused-parameter"], ["-Werror=unused-parameter"], ["-Werror", "all-warnings"]]
)
def test_warnings_as_errors_fail(project, flags):
    project.write({"a.cu": "int f(int unused) { int idle; return 0; }\n"})
    assert "error" in project.attempt("shim-c++", *flags, "-c", "a.cu").stderr and not (project / "a.o").exists()


@pytest.mark.parametrize(
    ("flag", "holds"),
    [
        ("-funsigned-char", "(char)200 > 0"),
        ("-fshort-enums", "sizeof(Small) == 1"),
        ("-fshort-wchar", "sizeof(wchar_t) == 2"),
        ("-fpack-struct", "sizeof(Pair) == 5"),
    ],
)
def test_host_and_device_agree_on_a_flag_that_changes_types(project, flag, holds):
    types = "enum Small { one };\nstruct Pair { char c; int i; };\n"
    project.write({"a.cu": f"{types}__global__ void k(int *p) {{ *p = {holds} ? 1111 : 2222; }}\n"})
    done = project.attempt("shim-c++", flag, "-ptx", "a.cu", "-o", "a.ptx")
    assert "shim: warning" in done.stderr if "wchar" in flag else b"1111" in project.read("a.ptx")


@pytest.mark.parametrize(
    ("entry", "flags"),
    [
        ("shim-c++", ["-Wl,-rpath,$ORIGIN/a b"]),
        ("shim-nvcc", ["-forward-unknown-to-host-compiler", "-Wl,-rpath,$ORIGIN/a b"]),
        ("shim-nvcc", ["-Xcompiler", "-Wl,-rpath,'$ORIGIN/a b'"]),
    ],
)
def test_a_run_path_arrives_whole(project, entry, flags):
    project.write({"a.cu": KERNEL}).run(entry, *flags, "a.cu", "-o", "app")
    assert "[$ORIGIN/a b]" in project.printed("readelf", "-d", "app")


@pytest.mark.parametrize("entry", ["shim-c++", "shim-nvcc"])
@pytest.mark.parametrize("library", [["libplugin.a"], ["-L.", "-lplugin"]])
def test_linker_flags_keep_their_place(project, entry, library):
    project.write(
        {
            "plugin.cpp": "extern int count;\nstatic int one = ++count;",
            "unused.cpp": "extern int count;\nstatic int ten = count += 10;",
        }
    )
    for name in ("plugin", "unused"):
        project.run("g++", "-c", f"{name}.cpp")
        project.run("ar", "rcs", f"lib{name}.a", f"{name}.o")
    project.write({"a.cu": "int count;\nint main() { return count; }"})
    project.run(entry, "a.cu", "-Wl,--whole-archive", *library, "-Wl,--no-whole-archive", "libunused.a", "-o", "app")
    assert project.attempt("./app").returncode == 1


def test_a_versioned_library_as_an_input(project):
    project.write(
        {"seven.c": "int seven(void) { return 7; }", "a.cu": 'extern "C" int seven();\nint main() { return seven(); }'}
    )
    project.run("gcc", "-shared", "-fPIC", "seven.c", "-o", "libseven.so.1")
    project.run("shim-nvcc", "a.cu", "./libseven.so.1", "-o", "app")
    assert project.attempt("./app").returncode == 7


def test_host_link_time_optimisation_of_two_cuda_files(project):
    project.write({"a.cu": KERNEL, "b.cu": "__global__ void other() {}"})
    project.run("shim-nvcc", "-Xcompiler", "-flto", "a.cu", "b.cu", "-o", "app")
    assert project.printed("./app") == "ok"


@pytest.mark.parametrize(
    ("flags", "name", "target"),
    [
        (["-MD"], "out/a.d", "out/a.o"),
        (["-MMD", "-MF", "deps", "-MT", "x", "-MQ", "$y"], "deps", "x $$y"),
        (["-Wp,-MD,deps"], "deps", "out/a.o"),
    ],
)
def test_depfiles_in_gccs_terms(project, flags, name, target):
    project.write({"a.cu": '#include "a.h"\n', "a.h": "", "out/x": ""}).run(
        "shim-c++", *flags, "-c", "a.cu", "-o", "out/a.o"
    )
    head, _, rest = project.read(name).decode().partition(":")
    assert head.strip() == target and "a.h" in rest and "tmp" not in rest.replace(str(project.top), "")


def test_an_unknown_option_reaches_the_compiler(project):
    assert "--brand-new" in project.argv("nvcc", "--brand-new", "-c", "a.cu")
    assert "-fbrand-new" in project.argv("shim-c++", "-fbrand-new", "-c", "a.cu")
    assert "--brand-new" in project.argv("g++", "--brand-new", "-c", "a.cpp")


def test_a_command_that_nvcc_takes_is_left_as_it_is(project):
    words = ["-O3", "--std=c++17", "-DA=1,B", "-Xcompiler=-fPIC,-Wall", "--generate-code=arch=compute_80,code=[sm_80]"]
    words += ["-Xptxas", "-v", "--expt-relaxed-constexpr", "-x", "cu", "-c", "a.cpp", "-o", "a.o"]
    explained = project.explain("nvcc", *words)
    assert explained["commands"][0]["argv"][1:] == words and explained["changes"] == []


@pytest.mark.parametrize("name", ["$(touch ran).cu", "`touch ran`.cu"])
def test_a_name_that_nvccs_shell_would_run_is_refused(project, name):
    assert "Rename the file" in project.write({name: KERNEL}).fail("shim-c++", "-c", name)
    assert not (project / "ran").exists()


@pytest.mark.parametrize(("source", "flags"), [("a.cu", []), ("a.hip", ["--offload-arch=gfx906"])])
def test_an_outputs_name_stays_text(project, source, flags):
    project.write({source: "int x;"}).run("shim-c++", *flags, "-c", source, "-o", "$(touch ran)`touch ran`.o")
    assert (project / "$(touch ran)`touch ran`.o").exists() and not (project / "ran").exists()
