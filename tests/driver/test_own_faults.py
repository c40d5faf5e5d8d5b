"""A fault of the shim's own never builds a different program."""

import pytest

from support import BIN, KERNEL

RULE = "rules: [{id: a, reason: b, add: [-DRULED]}]"
SOURCE = "#ifdef RULED\nint with_rule;\n#else\nint without_rule;\n#endif\n"
WORDS = ["gcc", "-c", "a.c", "-o", "a.o"]
BEFORE_THE_PLAN = ["config.load.load", "driver.planner.Planner.plan", "config.rules.engine.apply"]
AFTER_THE_PLAN = [
    *("execution.generators.guard.Guard.enter", "cache.steps.CachedStep.run", "cache.steps.CachedStep._conclude"),
    *("util.process.run_shown", "execution.observer.inputs.InputReader.read", "cache.local.journal.append"),
]


def with_a_fault(project, where, *words, **env):
    """`where` is the function that raises."""
    program = f"""
import pkgutil, sys
from crosstool_shim import entry
owner, _, name = "crosstool_shim.{where}".rpartition(".")
setattr(pkgutil.resolve_name(owner), name, lambda *words, **options: 1 / 0)
entry.main("shim", sys.argv[1:])
"""
    done = project.write({"a.c": SOURCE}).attempt(
        BIN / "python", "-c", program, *words, env={"SHIM_DEBUG": None, **env}
    )
    assert "Traceback" not in done.stderr
    return done


@pytest.mark.parametrize("where", BEFORE_THE_PLAN)
def test_with_nothing_of_the_users_to_lose_the_plain_compiler_runs(project, where):
    done = with_a_fault(project, where, *WORDS)
    assert done.returncode == 0
    assert "a fault of our own" in done.stderr
    assert b"without_rule" in project.read("a.o")


@pytest.mark.parametrize("where", BEFORE_THE_PLAN)
@pytest.mark.parametrize(
    ("files", "env"),
    [
        ({"shim.yaml": RULE}, {}),
        ({"../config/shim/shim.yaml": RULE}, {}),
        ({"shim.yaml": "standards: {c: c11}"}, {}),
        ({"shim.yaml": "generate: [{outputs: a.h, command: [touch, a.h]}]"}, {}),
        ({}, {"SHIM_MAP_PATHS": "1"}),
    ],
    ids=["rule", "user's rule", "setting", "generator", "variable"],
)
def test_where_a_rule_or_a_setting_would_be_lost_the_call_fails(project, where, files, env):
    done = with_a_fault(project.write(files), where, *WORDS, **env)
    assert done.returncode == 1
    assert "SHIM_DISABLE" in done.stderr
    assert not (project / "a.o").exists()


def test_a_setting_that_changes_no_command_is_no_reason_to_fail(project):
    assert with_a_fault(project.write({"shim.yaml": "jobs: 2"}), "driver.planner.Planner.plan", *WORDS).returncode == 0


def test_gpu_code_is_not_handed_to_the_host_compiler(project):
    done = with_a_fault(project.write({"k.cu": KERNEL}), "driver.planner.Planner.plan", "shim-c++", "-c", "k.cu")
    assert done.returncode == 1
    assert "SHIM_DISABLE" in done.stderr


@pytest.mark.parametrize("where", AFTER_THE_PLAN)
def test_after_planning_the_planned_command_runs_once(project, where):
    done = with_a_fault(project.write({"shim.yaml": RULE}), where, *WORDS, "-DA", "-DA=2")
    assert done.returncode == 0
    assert b"with_rule" in project.read("a.o")
    assert done.stderr.count("redefined") == 1
