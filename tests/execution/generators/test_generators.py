import os
import signal

import pytest

import support
from crosstool_shim.compilers.vocabulary import VOCABULARY
from crosstool_shim.config import schema
from crosstool_shim.util.errors import UserError
from support import Project, wait_until

MAIN = '#include "value.h"\nint value = VALUE;\n'
COPY = 'echo >> runs\necho "#define VALUE $(cat VALUE)" > gen/value.h'
COMPILE = ["shim-cc", "-Igen", "-MMD", "-S", "src/main.c", "-o", "main.s"]
WRAPPED = ["shim", "generate", "--out", "gen/value.h", "--in", "VALUE", "--", "./gen.sh"]
HALF = 'echo >> runs\necho "#define VALUE 1" > gen/value.h\necho $$ > pid\n'


def declare(project, script=COPY, more=""):
    project.write({"src/main.c": MAIN, "VALUE": "42"}).script("gen.sh", script)
    return project.write(
        {"shim.yaml": f"generate:\n  - {{outputs: gen/value.h, inputs: [VALUE], command: ./gen.sh{more}}}\n"}
    )


def runs(project):
    return project.read("runs").count(b"\n") if (project / "runs").exists() else 0


def waits_for(project, name):
    wait_until(lambda: (project / name).exists() and (name != "pid" or project.read(name)))


def until(name):
    return f"until [ -e {name} ]; do sleep 0.02; done"


def finish(*processes):
    return [(each.communicate(timeout=60)[1], each.returncode)[::-1] for each in processes]


@pytest.mark.parametrize("env", [{}, {"SHIM_NO_CACHE": 1}, {"SHIM_CACHE_DIR": "/proc/none"}, {"SHIM_LOCK_DIR": None}])
def test_once_for_each_change_however_many_race(project, env):
    declare(project).env.update(env)
    changes = [{}, {"VALUE": "43"}, {"VALUE": "43"}, {"gen/value.h": "edited"}]
    for change, expected in zip(changes, [1, 2, 2, 3], strict=True):
        clients = [project.write(change if not n else {}).start(*COMPILE[:-1], f"{n}.s") for n in range(4)]
        assert finish(*clients) == [(0, "")] * 4 and runs(project) == expected
    assert b"43" in project.read("3.s")


def test_a_changed_command_or_script_runs_it_again(project):
    declare(project).run(*COMPILE)
    project.write({"shim.yaml": project.read("shim.yaml").replace(b"./gen.sh", b"./gen.sh now")}).run(*COMPILE)
    project.script("gen.sh", COPY + "\n")
    project.run(*COMPILE)
    assert runs(project) == 3


@pytest.mark.parametrize(
    ("words", "more", "needed"),
    [
        (["src/other.c"], "", False),
        (["-I.", "src/other.c"], "", True),
        (["-isystem", "link", "src/other.c"], "", True),
        (["-include", "gen/value.h", "src/other.c"], "", True),
        (["top.c"], "", True),
        (["-Wp,-Igen", "src/other.c"], "", True),
        (["-Xpreprocessor", "-I", "-Xpreprocessor", "gen", "src/other.c"], "", True),
        (["-iprefix", "./", "-iwithprefix", "gen", "src/other.c"], "", True),
        (["src/dots.c"], "", True),
        (["-Iinc", "src/linked.c"], "", True),
        (["-Igen", "src/other.c"], ", for: top.c", False),
        (["src/other.c"], ", for: 'src/**'", True),
    ],
)
def test_which_compiles_need_it(project, words, more, needed):
    declare(project, more=more).write({"src/other.c": "", "top.c": ""})
    project.write({"src/dots.c": '#include "../gen/value.h"', "src/linked.c": "#include <own/value.h>", "inc/x": ""})
    (project / "link").symlink_to("gen")
    (project / "inc/own").symlink_to("../gen")
    project.run("shim-cc", "-c", *words)
    assert runs(project) == needed


def test_the_last_depfile_leads_to_it(project):
    declare(project).write({"src/main.c": MAIN.replace("value.h", "../gen/value.h")}).run(*COMPILE)
    project.write({"VALUE": "43"}).run(*(word for word in COMPILE if word != "-Igen"))
    assert b"43" in project.read("main.s")


@pytest.mark.toolchains
@pytest.mark.parametrize("tool", ["make", "ninja"])
def test_the_build_system_recompiles_when_an_input_changes(project, tool):
    command = " ".join(COMPILE)
    ninja = f"rule cc\n  command = {command}\n  depfile = main.d\n  deps = gcc\nbuild main.s: cc src/main.c\n"
    declare(project).write({"Makefile": f"main.s: src/main.c\n\t{command}\n-include main.d\n", "build.ninja": ninja})
    for value in ("42", "43", "42"):
        project.write({"VALUE": value}).run(tool)
        assert value.encode() in project.read("main.s")
        assert "shim-cc" not in project.printed(tool)


def test_a_tree_by_patterns(project):
    hipify = 'echo >> runs\nfor f in $(cd cuda; find . -name "*.cuh"); do mkdir -p hip/$(dirname $f); sed s/cuda/hip/ cuda/$f > hip/${f%.cuh}.h; done'
    project.write(
        {"shim.yaml": "generate: [{outputs: ['hip/**/*.h'], inputs: ['cuda/**/*.cuh'], command: [./gen.sh]}]"}
    ).script("gen.sh", hipify)
    project.write(
        {"cuda/deep/a.cuh": "int cuda_a;", "cuda/b.cuh": "", "hip/own.h": "mine", "src/main.c": "#include <a.h>"}
    )
    command = ["shim-cc", "-Ihip/deep", "-S", "src/main.c"]
    project.run(*command)
    project.run(*command)
    assert b"hip_a" in project.read("main.s") and runs(project) == 1
    (project / "cuda/b.cuh").rename(project / "cuda/c.cuh")
    project.run(*command)
    assert sorted(path.name for path in (project / "hip").rglob("*.h")) == ["a.h", "c.h", "own.h"]


@pytest.mark.parametrize("command", [COMPILE, WRAPPED])
def test_unchanged_content_keeps_its_time(project, command):
    declare(project).run(*command)
    os.utime(project / "gen/value.h", (1000, 1000))
    project.write({"VALUE": "42\n"}).run(*command)
    assert runs(project) == 2 and (project / "gen/value.h").stat().st_mtime == 1000


def test_a_deterministic_generator_is_cached_across_checkouts(tmp_path):
    first, second = (declare(Project(tmp_path, name), more=", deterministic: true") for name in ("first", "second"))
    for project in (first, second):
        project.run(*COMPILE)
    assert (runs(first), runs(second)) == (1, 0) and second.read("gen/value.h") == b"#define VALUE 42\n"
    second.write({"VALUE": "43"}).run(*COMPILE)
    assert runs(second) == 1 and b"43" in second.read("main.s")


def test_explain_says_which_would_run_and_runs_none(project):
    (record,) = declare(project).explain(*COMPILE)["generators"]
    assert record["would_run"] and record["source"].endswith("shim.yaml:2") and not (project / "gen").exists()
    project.run(*COMPILE)
    assert "would not run: it is up to date" in project.printed("shim", "--explain", *COMPILE)
    assert "would run: its input VALUE changed" in project.write({"VALUE": "1"}).printed("shim", "--explain", *COMPILE)


def test_its_output_stays_out_of_the_compiles(project):
    done = declare(project, f"echo chatter; cat\n{COPY}").run("shim-cc", "-Igen", "-E", "-P", "-xc", "-", given=MAIN)
    assert (done.stdout.strip(), done.stderr) == ("int value = 42;", "chatter\n")


def test_unrelated_generators_and_compiles_run_side_by_side(project):
    for name, other in ("ab", "ba"):
        project.script(f"{name}.sh", f": > {name}-begun; {until(f'{other}-begun')}; {until('c.o')}; : > gen/{name}.h")
    clients = [project.start("shim", "generate", "--out", f"gen/{name}.h", "--", f"./{name}.sh") for name in "ab"]
    waits_for(project, "a-begun")
    project.write({"src/c.c": ""}).run("shim-cc", "-c", "src/c.c")
    assert finish(*clients) == [(0, "")] * 2


def test_a_generator_waits_for_a_running_compile(project):
    declare(project).write({"shim.yaml": "", "gen/value.h": "#define VALUE 1\n"})
    front = support.driver(
        project, "cc", f'case " $* " in *" -### "*) ;; *" -S "*) : > compiling; {until("go")};; esac\nexec gcc "$@"'
    )
    compiler = project.start("shim", front, *COMPILE[1:])
    waits_for(project, "compiling")
    assert "compile src/main.c" in project.fail(*WRAPPED, env={"SHIM_LOCK_TIMEOUT": "0.3"}) and not runs(project)
    generator = project.start(*WRAPPED)
    project.write({"go": ""})
    assert [status for status, _ in finish(compiler, generator)] == [0, 0]
    assert b"42" not in project.read("main.s") and b"42" in project.read("gen/value.h")


def test_a_long_wait_says_for_what_and_has_a_limit(project):
    holder = declare(project, f": > begun; {until('go')}\n{COPY}").start(*COMPILE)
    waits_for(project, "begun")
    said = project.fail(*COMPILE, env={"SHIM_LOCK_TIMEOUT": "0.5s"})
    assert (
        "shim: waiting for the generator of gen/value.h" in said
        and "gave up after 0.5 s" in said
        and "SHIM_LOCK_TIMEOUT" in said
    )
    project.write({"go": ""})
    assert finish(holder)[0][0] == 0


def with_a_waiter(project, first, script, **options):
    declare(project, script)
    project.write({"shim.yaml": ""} if first is WRAPPED else {})
    holder = project.start(*first, **options)
    waits_for(project, "pid")
    waiter = project.start(*COMPILE[:-1], "waiter.s", env={"SHIM_LOCK_TIMEOUT": 60})
    support.wait_for_retries(waiter, "/holders/")
    return holder, waiter


@pytest.mark.parametrize("first", [COMPILE, WRAPPED], ids=["declared", "wrapped"])
@pytest.mark.parametrize(
    ("ending", "message"),
    [
        ("echo out of ink >&2; exit 3", "out of ink"),
        ("kill -9 $$", "SIGKILL"),
        ("rm gen/value.h", "did not write gen/value.h"),
    ],
)
def test_a_failure_fails_those_who_wait_and_the_next_build_recovers(project, first, ending, message):
    holder, waiter = with_a_waiter(project, first, f"{HALF}{until('go')}\n{ending}")
    project.write({"go": ""})
    assert all(status and message in said for status, said in finish(holder, waiter))
    assert runs(project) == 1 and not (project / "gen/value.h").exists() and not (project / "waiter.s").exists()
    project.script("gen.sh", COPY)
    project.run(*first)
    project.run(*COMPILE)
    assert b"42" in project.read("main.s")


def test_a_failure_brings_the_old_output_back(project):
    declare(project, HALF + "exit 3").write({"gen/value.h": "by hand"})
    assert project.attempt(*WRAPPED).returncode == 3 and project.read("gen/value.h") == b"by hand"


@pytest.mark.parametrize("first", [COMPILE, WRAPPED], ids=["declared", "wrapped"])
def test_an_orphan_does_not_write_into_the_next_runs_header(project, first):
    orphan = f'if mkdir once 2>&-; then\n{HALF}{until("go")}\necho "#error orphan" >> gen/value.h\nelse\n{COPY}\nfi'
    holder, waiter = with_a_waiter(project, first, orphan, stdout=None, stderr=None)
    holder.kill()
    holder.wait()
    # Long enough for it to see that the generator has outlived the shim.
    support.wait_for_retries(waiter, "/generators/", count=90)
    project.write({"go": ""})
    assert finish(waiter)[0][0] == 0 and b"42" in project.read("waiter.s") and runs(project) == 2


@pytest.mark.parametrize("first", [COMPILE, WRAPPED], ids=["declared", "wrapped"])
def test_a_killed_build_leaves_nothing_that_the_next_would_use(project, first):
    script = f"if mkdir once 2>&-; then\n{HALF}sleep 60\nelse\n{COPY}\nfi"
    holder, waiter = with_a_waiter(project, first, script, start_new_session=True)
    os.killpg(holder.pid, signal.SIGKILL)
    assert "was killed" in finish(holder, waiter)[1][1]
    project.run(*COMPILE)
    assert b"42" in project.read("main.s") and not os.listdir(project.top / "locks/generators")


def test_generators_depend_on_each_other_and_call_the_compiler(project):
    project.write(
        {
            "tool.c": '#include <stdio.h>\n#include "gen/base.h"\nint main(void) { printf("#define VALUE %d", BASE + RULED); }'
        }
    )
    project.script("gen.sh", "shim-cc tool.c -o tool && ./tool > gen/value.h")
    settings = """
rules: [{id: a, reason: b, add: [-DRULED=2]}]
generate:
  - {outputs: gen/value.h, inputs: [tool.c, gen/base.h], command: [./gen.sh]}
  - {outputs: gen/base.h, inputs: BASE, command: [cp, BASE, gen/base.h]}
  - {outputs: gen/last.h, inputs: gen/value.h, command: [cp, gen/value.h, gen/last.h]}
"""
    project.write({"shim.yaml": settings, "src/main.c": MAIN})
    for base in (40, 50):
        project.write({"BASE": f"#define BASE {base}"}).run(*COMPILE)
        assert str(base + 2).encode() in project.read("main.s") and b"BASE" in project.read("main.d")


@pytest.mark.parametrize("real", [False, True])
def test_two_generators_whose_compiles_could_read_each_others_output(project, real):
    for name, other in ("ab", "ba"):
        project.script(
            f"{name}.sh", f": > {name}-begun; {until(f'{other}-begun')}; shim-cc -c {name}.c && : > {name}.h"
        )
        project.write({f"{name}.c": f'#include "{other}.h"' * real})
    results = finish(*(project.start("shim", "generate", "--out", f"{name}.h", "--", f"./{name}.sh") for name in "ab"))
    assert [bool(status) for status, _ in results] == [real] * 2
    assert any("cycle: a.h -> b.h -> a.h" in said or "cycle: b.h -> a.h -> b.h" in said for _, said in results) == real


def test_a_cycle_is_an_error_that_names_it(project):
    cycle = "generate: [{outputs: a.h, inputs: b.h, command: [touch, a.h]}, {outputs: b.h, inputs: a.h, command: [touch, b.h]}]"
    assert "cycle: a.h -> b.h -> a.h" in project.write({"shim.yaml": cycle, "a.c": ""}).fail("shim-cc", "-c", "a.c")
    project.write({"shim.yaml": ""})
    for name, other in ("ab", "ba"):
        project.script(f"{name}.sh", f"shim generate --out {other}.h -- ./{other}.sh")
    assert "cycle: b.h -> a.h -> b.h" in project.fail("./a.sh")


@pytest.mark.parametrize(
    ("text", "env"), [("#define VALUE 1\n", {}), ("#define VALUE (\n", {}), ("#define VALUE 1\n", {"SHIM_NO_CACHE": 1})]
)
def test_an_undeclared_header_that_changes_is_named(project, text, env):
    project.write({"src/main.c": MAIN, "gen/value.h": text})
    front = support.driver(
        project,
        "cc",
        'gcc "$@"; status=$?\ncase " $* " in *" -### "*) ;; *" -S "*) echo >> gen/value.h;; esac\nexit $status',
    )
    said = project.attempt("shim", front, *COMPILE[1:], env=env).stderr
    assert "shim: gen/value.h changed during this compile" in said and "`generate:`" in said
    assert not list(project.cache.rglob("*.entry"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--out", "a.h"], "no command"),
        (["--out", "a.h", "--", "sh", "-c", "kill -40 $$"], "killed by signal 40"),
        (["--", "true"], "--out"),
        (["--out", "a.h", "--in", "absent", "--", "true"], "cannot read absent"),
        (["--out", "a.h", "--", "no-such-tool"], "not on PATH"),
        (["--out", "a.h", "--in", "a.h", "--", "true"], "cycle"),
        (["--out", "/proc/none/a.h", "--", "true"], "cannot use"),
    ],
)
def test_bad_usage(project, words, message):
    assert message in project.fail("shim", "generate", *words)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ("{outputs: a.h, command: gen > a.h}", "no shell"),
        ("{output: a.h, command: gen}", "Did you mean 'outputs'"),
        ("{outputs: a.h, command: a}, {outputs: [b.h, a.h], command: b}", "same output"),
        ("{outputs: a.h, inputs: a.h, command: a}", "cycle"),
    ],
)
def test_bad_declarations(entries, message):
    with pytest.raises(UserError, match=f"shim.yaml:1: .*{message}"):
        schema.read(f"generate: [{entries}]".encode(), "/p/shim.yaml", VOCABULARY)


def test_an_output_that_only_the_new_depfile_shows(project):
    declare(project).run(*COMPILE)
    project.write(
        {"src/main.c": MAIN.replace("value.h", "outer.h"), "src/outer.h": '#include "../gen/value.h"', "VALUE": "43"}
    )
    (project / "main.d").unlink()
    project.run(*(word for word in COMPILE if word != "-Igen"))
    assert b"43" in project.read("main.s") and b"VALUE" in project.read("main.d")


@pytest.mark.parametrize("flags", [["-Wp,-MMD,main.d", "-S"], ["-MMD", "-S", "src/other.c"], ["-MM"]])
def test_each_way_to_list_dependencies_gains_the_inputs(project, flags):
    done = declare(project).write({"src/other.c": ""}).run("shim-cc", "-Igen", *flags, "src/main.c")
    assert str(project / "VALUE") in (done.stdout or project.read("main.d").decode())


@pytest.mark.parametrize(("pattern", "edited"), [("*.[ch]", "a.h"), ("*.{txt,h}", "a.h"), ("*.none", "gen.py")])
def test_patterns_and_an_interpreters_script_are_inputs(project, pattern, edited):
    project.write({"a.h": "", "gen.py": 'open("runs", "a").write("\\n"); open("gen/v.h", "w")'})
    for text in (b"", b"", b"\n"):
        project.write({edited: project.read(edited) + text})
        project.run("shim", "generate", "--out", "gen/v.h", "--in", pattern, "--", "python3", "gen.py")
    assert runs(project) == 2


def test_a_redirection_is_named_as_the_cause(project):
    assert "redirection" in project.fail("sh", "-c", "shim generate --out a.h -- echo > a.h")


@pytest.mark.parametrize(("flags", "is_affected"), [([], False), (["-I../other"], True), (["-I../link"], True)])
def test_a_killed_generator_concerns_only_the_compiles_that_may_read_it(project, flags, is_affected):
    other = support.Project(project.top, "other").write({"in": ""})
    (project.top / "link").symlink_to("other")
    project.write({"a.c": "int a;"})
    words = ["gcc", *flags, "-c", "a.c"]
    wait_until(lambda: not support.starts_python(project, *words)[0])
    script = "if mkdir once; then : > up; exec sleep 60; fi; : > v.h"
    command = ["shim", "generate", "--out", "v.h", "--in", "in", "--", "sh", "-c", script]
    with other.start(*command, start_new_session=True) as generator:
        wait_until((other / "up").exists)
        os.killpg(generator.pid, signal.SIGKILL)
    assert support.starts_python(project, *words)[0] == is_affected == (other / "v.h").exists()
