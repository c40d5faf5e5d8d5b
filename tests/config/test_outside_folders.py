"""Headers outside the checkout are keyed by what they hold, unless their place matters."""

import json
import shutil

import pytest

import support
from crosstool_shim.config import installers
from markers import NEW, OLD, SHOW
from support import CLANG, COMPILERS, GCC, NVCC, Project

SITE = "lib/python3.11/site-packages/dep/include"
USES = "#include <value.h>\n" + SHOW
NAMES_ITSELF = OLD + "const char *where = __FILE__;\n"
HASHES_ITSELF = (
    OLD
    + "constexpr int sum(const char *s) { return *s ? *s + 3 * sum(s + 1) % 9973 : 0; }\nenum { SUM = sum(__FILE__) };\nint tag = SUM;\n"
)


def headers(project, folder, text=OLD):
    project.write({f"../{folder}/value.h": text})
    return project.top / folder


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("below", ["inc", SITE])
def test_the_same_headers_in_another_place_hit(project, compiler, below):
    project.write({".git": "", compiler.source: USES})
    outcomes = []
    for top, text in (("one", OLD), ("second", OLD), ("third", NEW)):
        folder = headers(project, f"{top}/{below}", text)
        outcomes.append(project.build(*compiler.command("-MD", "-isystem", folder)))
        assert f"{folder}/value.h".encode() in project.read("main.d")
        shutil.rmtree(project.top / top)
    assert outcomes == ["miss", "hit", "miss"]


@pytest.mark.parametrize("below", ["inc", SITE])
@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (NAMES_ITSELF, []),
        (HASHES_ITSELF, []),
        (OLD + "int f() { return 1; }", ["-g", "-gz"]),
        (OLD + "int f() { return 1; }", ["-flto"]),
        (NAMES_ITSELF, ["-ffile-prefix-map={top}=/top"]),
    ],
    ids=["file macro", "hashed", "compressed debug information", "LTO", "a map for a folder above"],
)
def test_a_place_that_enters_the_object_misses(project, below, text, flags):
    project.write({".git": "", "main.cpp": USES})
    flags = [flag.format(top=project.top) for flag in flags]
    outcomes = [project.build(*GCC.command(*flags, f"-I{headers(project, f'{top}/{below}', text)}")) for top in "ab"]
    assert outcomes == ["miss", "miss"]


def test_a_map_for_a_folder_above_the_checkout_does_not_share_it(tmp_path):
    pair = [Project(tmp_path, name).write({".git": "", "main.cpp": NAMES_ITSELF}) for name in "ab"]
    command = [f"-ffile-prefix-map={tmp_path}=/top"]
    assert [each.build(*GCC.command(*command, source=each / "main.cpp")) for each in pair] == ["miss", "miss"]


@pytest.mark.parametrize("route", ["a variable", "a script", "a word that is passed on", "an absolute include"])
def test_a_folder_that_is_also_reached_by_a_route_that_stays_is_not_taken_for_moved(project, route):
    first, second = (headers(project, f"{top}/inc") for top in ("a", "b"))
    project.write({f"../{top}/inc/sub/own.h": OLD for top in "ab"})
    name = {"a variable": "inc/sub/own.h", "an absolute include": f"{first}/sub/own.h"}.get(route, "own.h")
    project.write({".git": "", "main.cpp": f"#include <{name}>\n{SHOW}"})
    project.env.update({"CPATH": str(first.parent)} if route == "a variable" else {})
    compiler = project.script("g++", f'exec g++ -I{first}/sub "$@"') if route == "a script" else "g++"
    flags = ["-Xpreprocessor", f"-I{first}/sub"] if route == "a word that is passed on" else []
    project.build(compiler, *flags, f"-I{first}", "-c", "main.cpp", "-o", "main.o")
    (first / "sub/own.h").write_text(NEW)
    project.build(compiler, *flags, f"-I{second}", "-c", "main.cpp", "-o", "main.o")
    assert b"marker-new" in project.read("main.o")


@pytest.mark.parametrize("below", ["inc", SITE])
def test_a_folder_that_was_absent_does_not_stand_for_one_that_exists(project, below):
    project.write({".git": "", "main.cpp": USES, "late/value.h": OLD})
    project.build(*GCC.command(f"-I{project.top}/gone/{below}", "-Ilate"))
    project.build(*GCC.command(f"-I{headers(project, f'here/{below}', NEW)}", "-Ilate"))
    assert b"marker-new" in project.read("main.o")


def test_an_environment_inside_the_checkout_moves_by_itself(project):
    project.write({".git": "", "main.cpp": USES, f"venv-a/{SITE}/value.h": OLD, f"venv-b/{SITE}/value.h": OLD})
    outcomes = [project.build(*GCC.command("-MD", f"-I{project.path}/venv-{name}/{SITE}")) for name in "ab"]
    assert outcomes == ["miss", "hit"]
    assert b"venv-a" not in project.read("main.d")


def installers_folders(tmp_path, tag, compiler):
    """As pip and scikit-build-core lay them out. Returns the build folder's project, and the command."""
    build = Project(tmp_path, f"tmp{tag * 8}/build").write({".skbuild-info.json": ""})
    source, environment = tmp_path / f"pip-req-build-{tag * 8}", f"../../pip-build-env-{tag * 8}/overlay/{SITE}"
    text = USES + "const char *own = __FILE__;\nnamespace { int hidden; }\n"
    if compiler == NVCC:
        text += "namespace { __global__ void k(int *p) { *p = 1; } }\nvoid run() { k<<<1, 1>>>(0); }\n"
    build.write(
        {
            source / compiler.source: text,
            source / "PKG-INFO": "Name: p\nVersion: 1\n",
            f"{environment}/value.h": NAMES_ITSELF,
        }
    )
    return build, [f"-I{(build / environment).resolve()}", "-w", "-c", source / compiler.source, "-o", "main.o"]


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [(GCC, ["-g"]), (GCC, ["-g", "-flto"]), (CLANG, ["-g"]), (NVCC, ["-g"]), (NVCC, ["-lineinfo"]), (NVCC, ["-G"])],
)
def test_under_run_an_installers_folders_get_stable_names(tmp_path, compiler, flags):
    for tag, outcome in (("a", "miss"), ("b", "hit")):
        build, words = installers_folders(tmp_path, tag, compiler)
        build.run("shim", "run", "--", compiler.path, *compiler.flags, *flags, *words)
        assert build.last("main.o").outcome == outcome, build.last("main.o").reasons
    assert b"aaaaaaaa" not in build.read("main.o")


def test_the_stable_names_are_explained_and_need_the_run(tmp_path):
    build, words = installers_folders(tmp_path, "a", GCC)
    explained = json.loads(build.printed("shim", "run", "--", "shim", "--explain", "--json", "g++", *words))
    assert [len(change["after"]) for change in explained["changes"] if change["rule"] == "map-installer-folders"] == [3]
    assert build.fired("g++", *words) == set()


@pytest.mark.parametrize("folder", ["package", "tmpabcdefgh/build", "torch_extensions/py311_cu130/inline"])
def test_a_source_folder_that_lasts_is_never_mapped(tmp_path, folder):
    project = Project(tmp_path, folder).write({"pyproject.toml": "", "main.cpp": USES})
    include = tmp_path / f"pip-build-env-abcdefgh/overlay/{SITE}"
    project.write({include / "value.h": OLD})
    project.run("shim", "run", "--", *GCC.command("-g", f"-I{include}", source=project / "main.cpp"))
    assert bytes(project.path) in project.read("main.o")


@pytest.mark.parametrize(
    "folder",
    [
        "/tmp/pip-req-build-x1_y2",
        "/tmp/pip-wheel-x1y2/flash-attn_0123abcd",
        "/tmp/pip-install-x1y2/flash-attn_0123abcd",
        "/tmp/build-via-sdist-x1y2/p-1.0",
        "/home/u/.cache/uv/sdists-v9/.tmpAb12cD/p-1.0",
        "/home/u/p/dist/.tmpAb12cD/p-1.0",
        "/home/u/.cache/uv/sdists-v9/pypi/p/1.0/Zx-81/src",
    ],
)
def test_each_installers_copy_of_the_sources_is_known(folder):
    assert installers.unpacked_source(f"{folder}/src/a.cu") == folder


@pytest.mark.matrix
def test_the_releases_entry_with_outside_headers_is_migrated_and_then_moves(project):
    project.write({".git": "", "main.cpp": USES})
    first, second = (headers(project, top, text) for top, text in (("a", OLD), ("b", NEW)))
    project.run(support.toolchains.path("release-a2af619") / "bin/shim", *GCC.command(f"-I{first}"))
    assert [project.build(*GCC.command(f"-I{each}")) for each in (first, second)] == ["hit", "miss"]
