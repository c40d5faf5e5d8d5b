"""Keys stay as they are, and the first epoch's entries are served only once they are confirmed."""

import json
import os
import shutil
from pathlib import Path

import pytest

import support
import toolchains
from crosstool_shim.cache.keys import key_of
from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import encode_json
from crosstool_shim.model import key_fields
from crosstool_shim.model.statistics import Miss
from crosstool_shim.util import files
from markers import NEW, OLD, SHOW
from support import CLANG, COMPILERS, GCC, HIPCC, NEW_DRIVER, NVCC, OPENMP, WRAPPER, Project

GOLDEN = Path(__file__).with_name("golden_keys.json")
#: Compilers inside the project have the same fields on every machine.
COMMANDS = {
    "gcc": ["./g++", "-O2", "-I{root}/inc", "-DA=a b", "-MD", "-c", "{root}/main.cpp", "-o", "main.o"],
    "gcc, mapped debug information": ["./g++", "-g", "-ffile-prefix-map={root}=.", "-c", "main.cpp", "-o", "main.o"],
    "gcc, a side output": ["./g++", "-gsplit-dwarf", "-ffile-prefix-map={root}=.", "-c", "main.cpp", "-o", "main.o"],
    "nvcc": ["./nvcc", "-arch=sm_80", "-Xcompiler", "-fPIC", "-dc", "main.cu", "-o", "main.o"],
}


@pytest.mark.toolchains
def test_golden_keys(project, request):
    project.write({".git": "", "main.cpp": "int a;\n", "main.cu": "int a;\n"}).env["CPATH"] = str(project / "inc")
    project.script("g++", 'exec g++ "$@"')
    project.script("nvcc", f'exec {support.nvcc()} "$@"')
    keys = {}
    for name, words in COMMANDS.items():
        project.build(*(word.format(root=project.path) for word in words))
        # `shim why` keeps only a digest of a variable.
        known = {files.digest_text("<root>/inc"): "<root>/inc"}
        fields = {field: known.get(value, value) for field, value in project.last("main.o").fields.items()}
        roles = ["output", ".dwo"] if "-gsplit-dwarf" in words else ["output"]
        keys[name] = {
            "fields": key_fields.to_json(fields),
            "keys": [key_of(epoch, roles, fields) for epoch in (layout.FIRST_EPOCH, layout.EPOCH)],
        }
        assert project.store.get(f"{keys[name]['keys'][-1]}.index")
    if request.config.getoption("--regenerate"):
        GOLDEN.write_text(json.dumps(keys, indent=2) + "\n")
    assert keys == json.loads(GOLDEN.read_text()), "a changed key empties every user's cache"


@pytest.mark.parametrize(("named", "outcome"), [(["main.cpp", "value.h"], "hit"), (["main.cpp"], "miss")])
def test_a_first_epoch_entry_is_served_only_if_it_names_every_header(project, named, outcome):
    project.write({"main.cpp": '#include "value.h"\n' + SHOW, "value.h": OLD}).build(*GCC.command("-nostdinc"))
    last, store = project.last("main.o"), project.store
    entry = json.loads(store.get(last.entry))
    entry["conditions"] = [["file", path, files.digest(project.read(path)), ""] for path in named]
    for path in project.cache.rglob("*.index"):
        path.unlink()
    os.unlink(f"{store.folder}/{layout.FRESH}")
    store.put(name := f"{files.digest(encode_json(entry))}.entry", encode_json(entry))
    store.put(f"{key_of(layout.FIRST_EPOCH, ['output'], last.fields)}.index", encode_json([name]))
    assert project.build(*GCC.command("-nostdinc")) == outcome
    assert project.write({"value.h": NEW}).build(*GCC.command("-nostdinc")) == "miss"


def test_a_cache_with_no_old_entries_pays_nothing_for_them(project):
    project.write({"main.cpp": ""})
    program = "import sys; from crosstool_shim import entry; entry.main('shim', sys.argv[1:])"
    program = f"from crosstool_shim.compilers.keys.key import CompileKey; del CompileKey.released_fields; {program}"
    done = project.run(support.BIN / "python", "-X", "importtime", "-c", program, *GCC.command())
    assert project.last("main.o").reasons == [Miss.FIRST_BUILD.meaning]
    assert "cache.steps" in done.stderr and "migration" not in done.stderr


def released(project, *words, **options):
    """Compiles through the release that wrote the first epoch."""
    project.run(toolchains.path("release-a2af619") / "bin/shim", *words, **options)
    assert project.last("main.o").outcome == "miss"
    (project / "main.o").unlink()


@pytest.mark.releases
@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("route", ["local", "shared"])
def test_the_releases_ordinary_entries_hit_after_one_preprocessing(tmp_path, compiler, route):
    text = '#include <cstdio>\n#include "value.h"\n#warning look\n' + SHOW
    first, second = (
        Project(tmp_path, name).write({".git": "", compiler.source: text, "inc/value.h": OLD}) for name in ("a", "b")
    )
    if route == "shared":
        (tmp_path / "server").mkdir()
        for each in (first, second):
            each.env["SHIM_REMOTE_CACHE"] = str(tmp_path / "server")
    released(first, *compiler.command("-Iinc", "-MD"))
    if route == "shared":
        shutil.rmtree(first.cache)
    for expected in (True, False):
        done = second.run(
            "strace", "-fqq", "-s99", "-e", "trace=execve", "-o", "calls", "shim", *compiler.command("-Iinc", "-MD")
        )
        assert second.last("main.o").outcome == "hit", second.last("main.o")
        assert "look" in done.stderr
        assert (b'"-E"' in second.read("calls")) == expected
    assert second.write({"value.h": NEW}).build(*compiler.command("-Iinc", "-MD")) == "miss"
    assert b"marker-new" in second.read("main.o")


@pytest.mark.matrix
def test_the_releases_entry_of_a_compile_with_threads_hits(project):
    archs = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_86,code=sm_86"]
    words = ["nvcc", "--threads", "2", *archs, "-c", "main.cu", "-o", "main.o"]
    released(project.write({"main.cu": support.KERNEL}), *words)
    assert project.build(*words) == "hit"


@pytest.mark.releases
def test_the_releases_counters_journal_and_generated_files_open(project):
    script = project.write({"main.cpp": ""}).script("gen.sh", "echo >> runs; : > a.h")
    project.write({"shim.yaml": f"generate: [{{outputs: a.h, command: [{script}], deterministic: true}}]"})
    released(project, *GCC.command())
    assert "missed the cache" in project.printed("shim", "why", "main.o")
    assert "0 damaged" in project.printed("shim", "cache", "verify")
    assert "main.cpp" in project.printed("shim", "report")
    assert json.loads(project.printed("shim", "stats", "--json"))["misses"] == 2
    (project / "a.h").unlink()
    assert project.build(*GCC.command()) == "hit"
    assert project.read("runs") == b"\n"


@pytest.mark.matrix
@pytest.mark.parametrize(
    ("compiler", "text", "flags", "env"),
    [
        (NEW_DRIVER, "", [], {}),
        (OPENMP, "", [], {}),
        (WRAPPER, "", [], {}),
        (GCC, "", ["-fpch-preprocess"], {}),
        (GCC, "int main() {}", ["-fprofile-generate"], {}),
        (GCC, '#line 1 "g.y"\n#warning look\n', [], {}),
        (CLANG, '#include "a/h.h"\n#include "b/h.h"\n', [], {}),
        (HIPCC, "", ["-g", "-gsplit-dwarf"], {}),
        (NVCC, "namespace { __global__ void k() {} }", ["-w"], {}),
        (NVCC, "", ["-rdc=true"], {}),
        (NVCC, "", [], {"OCG_FLAGS": "-O0"}),
    ],
    ids=lambda value: None if isinstance(value, support.Compiler) else str(value)[:20],
)
def test_the_releases_entries_of_unsound_kinds_are_never_served(project, compiler, text, flags, env):
    support.nvcc_wrapper(project.write({compiler.source: text, "a/h.h": "#pragma once\n", "b/h.h": "#pragma once\n"}))
    released(project, *compiler.command(*flags))
    assert project.build(*compiler.command(*flags), env=env) == "miss"


@pytest.mark.matrix
def test_the_releases_entry_behind_a_retargeted_link_is_not_served(project):
    project.write(
        {"main.cpp": f"#define NAME <value.h>\n#include NAME\n{SHOW}", "1.h": OLD, "2.h": NEW, "include/x": ""}
    )
    command = GCC.command("-isystem", project / "include")
    os.symlink("../1.h", project / "include/value.h")
    released(project, *command)
    os.unlink(project / "include/value.h")
    os.symlink("../2.h", project / "include/value.h")
    assert project.build(*command) == "miss"
    assert b"marker-new" in project.read("main.o")
