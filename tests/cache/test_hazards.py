"""Compile, change one input, compile again: the object must follow, and must still hit when nothing changed."""

import mmap
import os
import shutil
import tempfile
import time

import pytest

import support
from crosstool_shim.model.key_fields import Field, FieldKind
from markers import NEW, OLD, SHOW, follows
from support import CLANG, COMPILERS, GCC, GPU_COMPILERS, HIPCC, ICPX, NVCC

every_compiler = pytest.mark.parametrize("compiler", COMPILERS)
gpu_compilers = pytest.mark.parametrize("compiler", GPU_COMPILERS)
host_compilers = pytest.mark.parametrize("compiler", [GCC, CLANG])


@every_compiler
def test_an_edit_that_keeps_size_and_mtime(project, compiler):
    project.write({compiler.source: '#include "value.h"\n' + SHOW, "value.h": OLD})
    before = (project / "value.h").stat()

    def edit():
        project.write({"value.h": NEW})
        os.utime(project / "value.h", ns=(before.st_atime_ns, before.st_mtime_ns))

    assert "value.h changed" in follows(project, compiler.command(), edit)


@pytest.mark.toolchains
@gpu_compilers
@pytest.mark.parametrize("side", ["host", "device"])
def test_a_header_that_one_pass_alone_includes(project, compiler, side):
    condition = compiler.on_device if side == "device" else f"!{compiler.on_device}"
    shown = compiler.device_marker('"marker-" VALUE') if side == "device" else SHOW
    text = f'#if {condition}\n#include "value.h"\n#else\n#define VALUE "any"\n#endif\n{shown}'
    project.write({compiler.source: text, "value.h": OLD})
    follows(project, compiler.command("-MD", "-MF", "main.d"), lambda: project.write({"value.h": NEW}))
    assert b"value.h" in project.read("main.d")


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("compiler", "flags", "second"),
    [
        (NVCC, ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"], "__CUDA_ARCH__ == 900"),
        (HIPCC, ["--offload-arch=gfx908"], "defined(__gfx908__)"),
    ],
)
def test_a_header_that_only_the_second_architecture_includes(project, compiler, flags, second):
    text = f'#if {second}\n#include "value.h"\n#else\n#define VALUE "any"\n#endif\n'
    project.write({compiler.source: text + compiler.device_marker('"marker-" VALUE'), "value.h": OLD})
    follows(project, compiler.command(*flags), lambda: project.write({"value.h": NEW}))


SHADOWS = {
    "earlier on the path": ("#include <value.h>\n", "late/value.h", "early/value.h"),
    "in a folder that did not exist": ("#include <value.h>\n", "late/value.h", "unborn/value.h"),
    "in a subfolder": ("#include <deep/er/value.h>\n", "late/deep/er/value.h", "early/deep/er/value.h"),
    "beside the source": ('#include "value.h"\n', "late/value.h", "value.h"),
    "beside an including header": ('#include "lib/outer.h"\n', "late/value.h", "lib/value.h"),
    "named by a macro": ('#define NAME "value.h"\n#include NAME\n', "late/value.h", "value.h"),
    "for an include that a guard skipped": (
        '#include <value.h>\n#include "lib/outer.h"\n',
        "late/value.h",
        "lib/value.h",
    ),
    "between include_next and its find": ("#include <next.h>\n", "late/next.h", "middle/next.h"),
    "through dots": ("#include <../up/value.h>\n", "far/up/value.h", "up/value.h"),
}


@pytest.mark.parametrize(
    ("compiler", "case"),
    [(compiler, case) for compiler in COMPILERS for case in list(SHADOWS)[: 3 if compiler in GPU_COMPILERS else None]],
)
def test_a_new_header_that_shadows(project, compiler, case):
    text, found, shadow = SHADOWS[case]
    fixed = {
        "lib/outer.h": '#include "value.h"\n',
        "early/next.h": "#include_next <next.h>\n",
        "far/in/x": "",
        "middle/x": "",
    }
    project.write({compiler.source: text + SHOW, found: f"#ifndef VALUE\n{OLD}#endif\n", **fixed})
    command = compiler.command("-Iunborn", "-Iearly", "-Imiddle", "-Ilate", "-Ifar/in")
    assert os.path.basename(shadow) in follows(
        project, command, lambda: project.write({shadow: "#undef VALUE\n" + NEW})
    )


@every_compiler
def test_a_new_header_that_shadows_a_system_one(project, compiler):
    project.write({compiler.source: f"#include <fnmatch.h>\n#ifndef VALUE\n{OLD}#endif\n{SHOW}", "inc/x": ""})
    follows(project, compiler.command("-Iinc"), lambda: project.write({"inc/fnmatch.h": NEW}))


PROBES = {
    "wrapped twice": "#define HAS(x) __has_include(x)\n#define HAVE(y) HAS(y)\n#if HAVE(<extra/option.h>)",
    "made by a macro": "#define TEXT(x) #x\n#define NAME(x) TEXT(extra/x.h)\n#if __has_include(NAME(option))",
    "plain": '#if __has_include("extra/option.h")',
    "over two lines": "#if 1 && \\\n  __has_include /* why */ ( \\\n <extra/option.h> )",
    "after a byte order mark": '\ufeff#if __has_include("extra/option.h")',
    "after a comment of two lines": '#if 0 /* one\n two */ || __has_include("extra/option.h")',
    "kept in a macro": '#define FOUND __has_include("extra/option.h")\n#if FOUND',
}


@pytest.mark.parametrize(
    ("compiler", "case"),
    [(compiler, case) for compiler in COMPILERS for case in list(PROBES)[: 2 if compiler in GPU_COMPILERS else None]],
)
def test_has_include_that_missed(project, compiler, case):
    project.write({compiler.source: f"{PROBES[case]}\n{NEW}#else\n{OLD}#endif\n{SHOW}"})
    command = compiler.command("-I.")
    follows(project, command, lambda: project.write({"extra/option.h": ""}))
    (project / "extra/option.h").unlink()
    project.build(*command)
    assert b"marker-old" in project.read("main.o")


@every_compiler
def test_unrelated_files_and_touches_do_not_miss(project, compiler):
    project.write({compiler.source: '#include "memory/value.h"\n#include <memory>\n' + SHOW, "memory/value.h": OLD})
    command = compiler.command("-I.", "-Iinc")
    project.build(*command)
    project.write({"other.h": "", "inc/other.h": "", "memory/other.h": "", "memory/value.h": OLD, "other.o": ""})
    assert project.build(*command, env={"UNRELATED": "1", "PATH": project.env["PATH"] + ":/nowhere"}) == "hit"


@host_compilers
@pytest.mark.parametrize("link", ["value.h", "inc"])
def test_a_retargeted_symlink(project, compiler, link):
    project.write({compiler.source: "#include <value.h>\n" + SHOW, "old/value.h": OLD, "new/value.h": NEW})
    tail = "/value.h" if link == "value.h" else ""
    (project / link).symlink_to("old" + tail)

    def retarget():
        (project / link).unlink()
        (project / link).symlink_to("new" + tail)

    follows(project, compiler.command("-I.", "-Iinc"), retarget)


@every_compiler
@pytest.mark.parametrize("variable", ["CPATH", "CPLUS_INCLUDE_PATH"])
def test_search_path_variables(project, compiler, variable):
    project.write({compiler.source: "#include <value.h>\n" + SHOW, "old/value.h": OLD, "new/value.h": NEW})
    project.env[variable] = "old"
    assert variable in follows(project, compiler.command(), lambda: project.env.update({variable: "new"}))


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("compiler", "variable"),
    [
        (NVCC, "NVCC_APPEND_FLAGS"),
        (NVCC, "NVCC_PREPEND_FLAGS"),
        (HIPCC, "HIPCC_COMPILE_FLAGS_APPEND"),
        (ICPX, "__INTEL_POST_CFLAGS"),
    ],
)
def test_variables_that_add_flags(project, compiler, variable):
    project.write({compiler.source: f"#ifdef CHANGED\n{NEW}#else\n{OLD}#endif\n{SHOW}"})
    follows(project, compiler.command(), lambda: project.env.update({variable: "-DCHANGED"}))


@pytest.mark.toolchains
def test_the_variable_that_names_hips_architecture(project):
    project.write({"main.hip": OLD + HIPCC.device_marker("VALUE")}).env["HCC_AMDGPU_TARGET"] = "gfx906"
    command = ["hipcc", "-c", "main.hip", "-o", "main.o"]
    follows(project, command, lambda: project.env.update(HCC_AMDGPU_TARGET="gfx908"), new=b"gfx908")


@pytest.mark.toolchains
def test_the_variable_that_names_nvccs_host_compiler(project):
    project.write({"main.cu": f"#ifdef __clang__\n{NEW}#else\n{OLD}#endif\n{SHOW}"})
    follows(project, NVCC.command(), lambda: project.env.update(NVCC_CCBIN="clang++-15"))


@pytest.mark.toolchains
def test_a_flag_for_the_host_compiler(project):
    project.write({"main.cu": f"#ifdef CHANGED\n{NEW}#else\n{OLD}#endif\n{SHOW}"})
    command = NVCC.command("-Xcompiler", "-DOTHER")
    assert "-DCHANGED was added" in follows(project, command, lambda: command.__setitem__(3, "-DCHANGED"))


@pytest.mark.parametrize("compiler", [GCC, NVCC])
def test_source_date_epoch(project, compiler):
    project.write({compiler.source: "char built[] = __DATE__ __TIME__;\n"}).env["SOURCE_DATE_EPOCH"] = "0"
    follows(project, compiler.command(), lambda: project.env.update(SOURCE_DATE_EPOCH="86400"), new=b"Jan  2 1970")


@pytest.mark.parametrize("compiler", [GCC, CLANG, NVCC])
def test_the_date_holds_for_a_day(project, compiler):
    project.write({compiler.source: "char built[] = __DATE__;\n"}).env["TZ"] = "WEST+12"
    assert project.build(*compiler.command()) == "miss"
    first = project.read("main.o")
    assert project.build(*compiler.command()) == "hit"
    assert project.build(*compiler.command(), env={"TZ": "EAST-12"}) == "miss"
    assert project.read("main.o") != first


@pytest.mark.parametrize(
    ("compiler", "text", "counter"),
    [
        *((compiler, "char built[] = __TIME__;", "time_macro") for compiler in COMPILERS),
        (GCC, "#define JOIN(a, b) a##b\nchar built[] = __DATE__ JOIN(__TI, ME__);", "time_macro"),
        (GCC, '#pragma GCC dependency "data"', "hidden_inputs"),
        (GCC, "char built[] = __TIMESTAMP__;", "time_macro"),
        (GCC, "#define JOIN(a, b) a##b\nchar built[] = JOIN(__TI, ME__);", "time_macro"),
    ],
)
def test_what_cannot_be_keyed_runs_uncached_under_its_counter(project, compiler, text, counter):
    project.write({compiler.source: text + "\n", "data": "\n"})
    assert project.build(*compiler.command()) == "uncached"
    assert project.counters()[f"uncached.{counter}"] == 1


def test_time_macros_in_comments_do_not_stop_caching(project):
    project.write({"main.cpp": "// __TIME__, __TIMESTAMP__ and .incbin\nint incbin_size;\n"})
    assert [project.build(*GCC.command()) for _ in range(2)] == ["miss", "hit"]


@pytest.mark.parametrize(("compiler", "flag"), [(GCC, "@flags"), (NVCC, "--options-file=flags"), (HIPCC, "@flags")])
def test_an_options_file(project, compiler, flag):
    project.write({compiler.source: f"#ifdef CHANGED\n{NEW}#else\n{OLD}#endif\n{SHOW}", "flags": "-DOTHER"})
    follows(project, compiler.command(flag), lambda: project.write({"flags": "-DCHANGED"}))


@pytest.mark.parametrize("flag", ["-include", "-imacros"])
@host_compilers
def test_a_forced_include(project, compiler, flag):
    project.write({"main.cpp": SHOW, "inc/outer.h": '#include "value.h"\n', "inc/value.h": OLD})
    follows(project, compiler.command("-Iinc", flag, "outer.h"), lambda: project.write({"inc/value.h": NEW}))
    project.write({"outer.h": '#define VALUE "third"\n'}).build(*compiler.command("-Iinc", flag, "outer.h"))
    assert b"marker-third" in project.read("main.o")


@pytest.mark.parametrize("exists_at_first", [False, True])
@pytest.mark.parametrize(("compiler", "suffix"), [(GCC, ".gch"), (CLANG, ".pch")])
def test_a_precompiled_header_that_differs_from_its_text(project, compiler, suffix, exists_at_first):
    project.write({"main.cpp": SHOW, "value.h": OLD, "old.h": OLD, "new.h": NEW})

    def precompile(header):
        project.run(compiler.path, "-x", "c++-header", header, "-o", "value.h" + suffix)

    if exists_at_first:
        precompile("old.h")
    follows(project, compiler.command("-include", "value.h"), lambda: precompile("new.h"))


def test_a_specs_file(project):
    project.write({"main.cpp": f"#ifdef CHANGED\n{NEW}#else\n{OLD}#endif\n{SHOW}", "own.specs": "*cpp:\n+ -DOTHER\n\n"})
    follows(project, GCC.command("-specs=own.specs"), lambda: project.write({"own.specs": "*cpp:\n+ -DCHANGED\n\n"}))


def test_a_plugin(project):
    def build_plugin(text):
        source = f'int plugin_is_GPL_compatible; int plugin_init() {{ return 0; }} char version[] = "{text}";'
        project.write({"plugin.c": source}).run("gcc", "-shared", "-fPIC", "plugin.c", "-o", "plugin.so")

    project.write({"main.cpp": OLD + SHOW})
    build_plugin("1")
    command = GCC.command("-fplugin=./plugin.so")
    assert [project.build(*command) for _ in range(2)] == ["miss", "hit"]
    build_plugin("2")
    assert project.build(*command) == "miss"


@pytest.mark.toolchains
def test_a_sanitizers_ignore_list(project):
    project.write({"main.cpp": "int get(int *p) { return *p; }\n", "ignored": "fun:*get*\n"})
    command = CLANG.command("-fsanitize=address", "-fsanitize-ignorelist=ignored")
    follows(project, command, lambda: project.write({"ignored": ""}), new=b"__asan_report_load4")


@every_compiler
def test_a_script_in_front_of_the_compiler(project, compiler):
    project.write({compiler.source: f"#ifdef CHANGED\n{NEW}#else\n{OLD}#endif\n{SHOW}"})
    inner = f"inner/{compiler.name}"
    project.script(inner, f'exec {compiler.path} "$@"')
    outer = project.script(f"outer/{compiler.name}", f'exec "$(dirname "$0")/../{inner}" "$@"')
    follows(
        project, [outer, *compiler.command()[1:]], lambda: project.script(inner, f'exec {compiler.path} -DCHANGED "$@"')
    )


@pytest.mark.parametrize("body", ['exec g++ $EXTRA "$@"', '. ./settings.sh\nexec g++ $EXTRA "$@"'])
def test_what_a_script_reads(project, body):
    project.write({"main.cpp": f"#ifdef CHANGED\n{NEW}#else\n{OLD}#endif\n{SHOW}", "settings.sh": ""})

    def change():
        project.write({"settings.sh": "EXTRA=-DCHANGED"}) if "settings" in body else project.env.update(
            EXTRA="-DCHANGED"
        )

    follows(project, [project.script("cxx", body), *GCC.command()[1:]], change)


@pytest.mark.toolchains
def test_the_host_compiler_replaced_under_nvcc(project):
    project.write({"main.cu": f"#ifdef CHANGED\n{NEW}#else\n{OLD}#endif\n{SHOW}", "bin/x": ""}).first_on_path("bin")
    follows(project, NVCC.command(), lambda: project.script("bin/gcc", 'exec /usr/bin/gcc -DCHANGED "$@"'))


@pytest.mark.parametrize("route", ["PATH", "-B", "COMPILER_PATH"])
def test_a_new_assembler(project, route):
    project.write({"main.cpp": OLD + SHOW, "bin/x": ""})
    if route == "PATH":
        project.first_on_path("bin")
    project.env.update({"COMPILER_PATH": "bin"} if route == "COMPILER_PATH" else {})
    command = GCC.command(*["-Bbin"] * (route == "-B"))
    follows(project, command, lambda: project.script("bin/as", 'exec /usr/bin/as --defsym added=1 "$@"'), new=b"added")


@pytest.mark.toolchains
@pytest.mark.parametrize("part", ["bin/ptxas", "nvvm/bin/cicc", "bin/fatbinary", "bin/nvcc.profile"])
def test_a_part_of_the_toolkit_replaced(project, part):
    toolkit = project.top / "toolkit"
    project.run("cp", "-rs", f"{support.cuda_root()}/.", toolkit)
    for name in {"bin/nvcc", part}:
        (toolkit / name).unlink()
        shutil.copy(support.cuda_root() / name, toolkit / name)
    project.write({"main.cu": support.KERNEL})
    command = [toolkit / "bin/nvcc", "-c", "main.cu", "-o", "main.o"]
    assert [project.build(*command) for _ in range(2)] == ["miss", "hit"]
    with open(toolkit / part, "ab") as file:
        file.write(b"\n" * 4 if part.endswith("profile") else bytes(4))
    project.attempt("shim", *command)
    assert project.last("main.o").outcome != "hit"


@pytest.mark.toolchains
def test_a_device_library_replaced(project):
    shutil.copytree(f"/usr/lib/{os.uname().machine}-linux-gnu/amdgcn/bitcode", project / "bitcode")
    project.write({"main.hip": OLD + SHOW}).env["DEVICE_LIB_PATH"] = str(project / "bitcode")
    assert [project.build(*HIPCC.command()) for _ in range(2)] == ["miss", "hit"]
    shutil.copy(project / "bitcode/oclc_daz_opt_on.bc", project / "bitcode/oclc_daz_opt_off.bc")
    assert project.build(*HIPCC.command()) == "miss"
    assert "oclc_daz_opt_off.bc changed" in project.last("main.o").reasons[0]


@pytest.mark.parametrize("compiler", [GCC, CLANG, NVCC])
def test_native_is_keyed_on_the_cpu(project, compiler):
    project.write({compiler.source: OLD + SHOW})
    assert [project.build(*compiler.command("-march=native")) for _ in range(2)] == ["miss", "hit"]
    assert Field(FieldKind.MACHINE, "CPU") in project.last("main.o").fields


@pytest.mark.parametrize("compiler", [GCC, NVCC])
@pytest.mark.parametrize("edit", ["cp new.h late/value.h", "cp new.h early/value.h", "rm middle/value.h"])
def test_an_input_that_moves_during_the_compile_is_not_stored(project, compiler, edit):
    files = {"late/value.h": OLD, "new.h": NEW, "early/x": "", "once": ""}
    project.write({compiler.source: "#include <value.h>\n" + SHOW, **files})
    project.write({"middle/value.h": OLD} if edit.startswith("rm") else {})
    compiles = 'case " $* " in *" -### "*|*--dryrun*) ;; *" -c "*)'
    front = support.driver(
        project, compiler.name, f'{compiler.path} "$@" || exit\n{compiles} rm once && {edit};; esac 2>&-\ntrue'
    )
    project.env["SHIM_STAGES"] = "off"  # The stand-in makes the edit, so it must run.
    command = [front, *compiler.command("-Iearly", "-Imiddle", "-Ilate")[1:]]
    assert project.build(*command) == "uncached"
    assert project.build(*command) == "miss"
    assert (b"marker-new" in project.read("main.o")) == edit.startswith("cp")


def test_a_header_dated_in_the_future_is_cached(project):
    project.write({"main.cpp": '#include "value.h"\n' + SHOW, "value.h": OLD})
    os.utime(project / "value.h", (time.time() + 86400,) * 2)
    follows(project, GCC.command(), lambda: project.write({"value.h": NEW}))


def test_an_earlier_state_hits_again(project):
    project.write({"main.cpp": '#include "value.h"\n' + SHOW})
    outcomes = [project.write({"value.h": text}).build(*GCC.command()) for text in (OLD, NEW, OLD, NEW)]
    assert outcomes == ["miss", "miss", "hit", "hit"]


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("compiler", "header"),
    [
        (GCC, "bits/stdc++.h"),
        (CLANG, "filesystem"),
        (NVCC, "thrust/device_vector.h"),
        (HIPCC, "hip/hip_runtime.h"),
        (ICPX, "sycl/sycl.hpp"),
    ],
)
def test_a_hit_on_real_headers_starts_no_program(project, compiler, header):
    project.write({compiler.source: f"#include <{header}>\n"})
    assert project.build(*compiler.command()) == "miss", project.last("main.o")
    project.run("strace", "-f", "-qq", "-e", "trace=execve", "-o", "calls", "shim", *compiler.command())
    assert project.last("main.o").outcome == "hit"
    assert project.read("calls").count(b"execve(") == 1


@pytest.mark.parametrize(("compiler", "flags"), [(GCC, ["-Wp,-P"]), (CLANG, ["-Xclang", "-P"])])
def test_a_flag_that_hides_the_headers_from_the_scan(project, compiler, flags):
    project.write({"main.cpp": '#include "value.h"\n' + SHOW, "value.h": OLD}).build(*compiler.command(*flags))
    project.write({"value.h": NEW}).build(*compiler.command(*flags))
    assert b"marker-new" in project.read("main.o")


@pytest.mark.toolchains
def test_what_a_configuration_file_reads(project):
    project.write(
        {"main.cpp": f"#ifdef CHANGED0\n{NEW}#else\n{OLD}#endif\n{SHOW}", "c.cfg": "@inner", "inner": "-DOTHER"}
    )
    follows(project, CLANG.command("--config", "./c.cfg"), lambda: project.write({"inner": "-DCHANGED0"}))
    project.write({"own.specs": "*cpp:\n+ -D%:getenv(NAME 0)\n\n"}).env["NAME"] = "OTHER"
    follows(project, GCC.command("-specs=own.specs"), lambda: project.env.update(NAME="CHANGED"))


@pytest.mark.parametrize("place", ["on a disk", "in memory"])
def test_a_file_that_is_changed_through_a_mapping(project, place):
    with tempfile.NamedTemporaryFile(dir="/dev/shm" if place == "in memory" else project.path) as file:
        file.truncate(10)
        project.write({"main.cpp": f'asm(".data; .incbin \\"{file.name}\\"");'})
        with mmap.mmap(file.fileno(), 0) as table:
            for text in (b"marker-old", b"marker-old", b"marker-old", b"marker-new"):
                table[:] = text
                project.run("shim", *GCC.command())
                assert text in project.read("main.o")


def test_a_timestamp_follows_a_file_whose_time_was_source_date_epoch(project):
    project.write({"main.cpp": "char built[] = __TIMESTAMP__;"}).env["SOURCE_DATE_EPOCH"] = "1000000000"
    for seconds, year in ((1000000000, b" 2001"), (1500000000, b" 2017")):
        os.utime(project / "main.cpp", (seconds, seconds))
        project.run("shim", *GCC.command())
        assert year in project.read("main.o")


def test_transliteration_follows_the_locale(project):
    project.write({"main.cpp": 'char text[] = "é€";'})
    for locale, text in (("C", b"?EUR"), ("C.UTF-8", b"eEUR")):
        project.run("shim", *GCC.command("-fexec-charset=ASCII//TRANSLIT"), env={"LC_ALL": locale})
        assert text in project.read("main.o")
