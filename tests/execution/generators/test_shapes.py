"""The five ways in which generated headers race: each fails without the shim, and not with it."""

import pytest

import support

pytestmark = pytest.mark.toolchains

#: Its header stays half written until a rival has ended, or says that it waits.
SLOW = """mkdir -p gen; printf "#define VALUE (4" > gen/value.h; echo >> runs; : > begun
until [ "$(wc -l < runs)" = 2 ] || [ -e open ] || grep -qs "shim: waiting" said; do sleep 0.02; done
echo "2)" >> gen/value.h; : > open"""
MAIN = '#include "value.h"\nint main(void) { return VALUE; }\n'
DECLARED = "generate: [{outputs: [gen/value.h], inputs: [gen.sh], command: [./gen.sh]}]"
WRAPPED = "shim generate --out gen/value.h --in gen.sh -- ./gen.sh"
AFTER_BEGUN = "until [ -e begun ]; do sleep 0.02; done; "
both_tools = pytest.mark.parametrize("tool", ["make", "ninja"])
both_ways = pytest.mark.parametrize("with_shim", [False, True])


def build(project, tool, recipes):
    """The targets have no order among them, as in a build that forgot a dependency."""
    if tool == "make":
        text = f"all: {' '.join(recipes)}\n" + "".join(f"{name}:\n\t{command}\n" for name, command in recipes.items())
    else:
        text = "rule run\n  command = $cmd\n" + "".join(
            f"build {name}: run\n  cmd = {each}\n" for name, each in recipes.items()
        )
    return project.write({"Makefile" if tool == "make" else "build.ninja": text}).attempt(tool, "-j8")


def rival(command):
    return f"{command} 2>> said && : > open || {{ : > open; false; }}"


def is_right(project, done, *programs):
    return not done.returncode and all(project.attempt(f"./{name}").returncode == 42 for name in programs)


@pytest.fixture
def racing(project):
    project.write({"src/main.c": MAIN}).script("gen.sh", SLOW)
    return project


@both_tools
@both_ways
@pytest.mark.parametrize("older", [False, True], ids=["a: missing", "d: an older one is used"])
def test_the_compile_starts_first(racing, tool, with_shim, older):
    racing.write({"shim.yaml": DECLARED, **({"old/value.h": "#define VALUE 1\n"} if older else {})})
    cc, generator = ("shim-cc", WRAPPED) if with_shim else ("gcc", "./gen.sh")
    recipes = {name: rival(f"{cc} -Igen -Iold src/main.c -o {name}") for name in ("one", "two", "three")}
    done = build(racing, tool, {**recipes, "gen/value.h": f"until [ -e open ]; do sleep 0.02; done; {generator}"})
    assert is_right(racing, done, *recipes) == with_shim
    assert bool(done.returncode) == (not with_shim and not older)
    assert not with_shim or racing.read("runs") == b"\n"


@both_tools
@both_ways
def test_b_the_header_is_half_written(racing, tool, with_shim):
    cc, generator = ("shim-cc", WRAPPED) if with_shim else ("gcc", "./gen.sh")
    done = build(racing, tool, {"gen/value.h": generator, "app": AFTER_BEGUN + rival(f"{cc} -Igen src/main.c -o app")})
    assert is_right(racing, done, "app") == with_shim


@both_tools
@both_ways
def test_c_two_targets_run_one_generator(racing, tool, with_shim):
    generator = WRAPPED if with_shim else "./gen.sh"
    done = build(racing, tool, {"one": generator, "two": AFTER_BEGUN + rival(generator)})
    assert not done.returncode
    assert (racing.read("gen/value.h") == b"#define VALUE (42)\n") == with_shim == (racing.read("runs") == b"\n")


@both_tools
@both_ways
def test_e_two_sources_of_one_name_keep_their_files(project, tool, with_shim):
    # The host compiler lingers before it reads what nvcc has kept, so the other compile overwrites that.
    wait = 'until [ "$(wc -l < at-host)" -gt 1 ] || grep -qs "shim: waiting" said; do sleep 0.05; done'
    linger = f'case "$*" in *cudafe1.cpp*) echo >> at-host; {wait};; esac\nexec g++ "$@"'
    host = project.write({f"{name}/k.cu": f"int from_{name};" for name in "xy"}).script("host/g++", linger)
    nvcc = f"{'shim ' * with_shim}nvcc -ccbin {host} --keep -c"
    recipes = {
        "x.o": f"{nvcc} x/k.cu -o x.o",
        "y.o": f"until [ -e at-host ]; do sleep 0.02; done; {nvcc} y/k.cu -o y.o 2> said",
    }
    done = build(project, tool, recipes)
    right = not done.returncode and all(f"from_{name}".encode() in project.read(f"{name}.o") for name in "xy")
    assert right == with_shim


@pytest.mark.parametrize("flags", [["-c"], ["-M"], ["-E"]])
def test_e_temporary_names_never_rest_on_a_process_id(project, flags):
    host = support.driver(
        project.write({"k.cu": ""}), "host/g++", f'echo "$TMPDIR" >> {project / "used"}\nexec g++ "$@"'
    )
    project.run("shim-nvcc", "-ccbin", host, "--version")
    project.explain("nvcc", "-ccbin", host, "-c", "k.cu")
    project.write({"used": ""}).run("shim-nvcc", "-ccbin", host, *flags, "k.cu", env={"SHIM_NO_CACHE": 1})
    (folder,) = set(project.read("used").split())
    assert folder.startswith(bytes(project.temporary / "shim-"))


@pytest.mark.parametrize("generator", ["-GNinja", "-GUnix Makefiles"])
def test_the_cmake_function_serves_two_targets(project, generator):
    project.example("generated-header").run("shim", "cmake", "init")
    project.run("cmake", generator, "-Bbuild", "-DCMAKE_TOOLCHAIN_FILE=shim.cmake")
    for version in ("1.0", "2.0"):
        project.write({"VERSION": version})
        assert project.printed("cmake", "--build", "build", "-j8").count("writing version.h") == 1
        assert [project.printed(f"build/{name}") for name in ("client", "server")] == [version] * 2
