"""The last release's sound entries hit, here and from a server, and those that may be wrong do not."""

import shutil

import pytest

import support
import toolchains
from support import COMPILERS, GCC, NVCC, Project
from warm_sources import FILES

pytestmark = pytest.mark.releases


@pytest.fixture(params=["local", "shared"])
def upgraded(request, tmp_path):
    """Compiles through the release in one checkout, and gives the outcome of the same compile now, in another."""
    old, new = Project(tmp_path, "old"), Project(tmp_path, "the-new")
    for project in (old, new):
        project.write({"shim.yaml": "project: one", "../server/x": ""})
        project.env.update({"SHIM_REMOTE_CACHE": tmp_path / "server"} if request.param == "shared" else {})

    def outcome(files, command, *, moves=True, env=None):
        later = new if moves else old
        for project in (old, new):
            project.write(files)
        old.run(toolchains.path("release-40a112b") / "bin/shim", *command(old), env=env)
        assert old.last("main.o").outcome == "miss"
        if request.param == "shared":
            shutil.rmtree(old.cache)
        return later.build(*command(later))

    outcome.project = old
    return outcome


@pytest.mark.parametrize("compiler", COMPILERS)
def test_an_ordinary_entry_hits(upgraded, compiler):
    files = {compiler.source: '#include <cstdio>\n#include "a.h"\n#warning look\n', "inc/a.h": "int a;"}
    assert upgraded(files, lambda project: compiler.command(f"-I{project / 'inc'}", "-MD")) == "hit"


def test_cmakes_cuda_compile_hits_although_its_flags_are_no_longer_rewritten(upgraded):
    flags = ["-forward-unknown-to-host-compiler", "-fPIC", "-Wall"]
    assert upgraded({"main.cu": support.KERNEL}, lambda _: NVCC.command(*flags)) == "hit"


def test_one_behind_a_script_that_passes_its_words_on_hits(upgraded):
    front = upgraded.project.script(upgraded.project.top / "cxx", 'exec g++ "$@"')
    assert upgraded({"main.cpp": ""}, lambda _: [front, *GCC.command()[1:]]) == "hit"


@pytest.mark.matrix
@pytest.mark.parametrize(("warm", "outcome"), [("on", "miss"), ("off", "hit")])
def test_a_cuda_object_is_retired_only_if_a_precompiled_header_was_used(upgraded, warm, outcome):
    command = NVCC.command(source="a.cu")
    assert upgraded(FILES, lambda _: command, moves=False, env={"SHIM_WARM": warm}) == outcome


def test_one_with_a_script_inside_the_compile_is_retired(upgraded):
    upgraded.project.script("../bin/as", 'true\nexec /usr/bin/as "$@"')
    assert upgraded({"main.cpp": ""}, lambda _: GCC.command("-B../bin/"), moves=False) == "uncached"


@pytest.mark.parametrize(("moves", "outcome"), [(True, "miss"), (False, "hit")])
def test_a_pasted_file_name_is_retired_only_for_another_checkout(upgraded, moves, outcome):
    files = {"main.cpp": "#define JOIN(a, b) a##b\nint size = sizeof JOIN(__FI, LE__);"}
    assert upgraded(files, lambda project: GCC.command(source=project / "main.cpp"), moves=moves) == outcome
