"""The GitHub action, with its steps run here. Two calls of tar stand in for GitHub's cache."""

import json
import re
import shutil

import pytest
import yaml

import toolchains
from support import BIN, REPOSITORY, Project, copy_of_the_repository

pytestmark = pytest.mark.toolchains
ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
SOURCES = {".git": "", "a.c": "int a;", "b.c": "int b;"}


def run_job(project, action, number, **inputs):
    """Returns the job's summary."""
    runner, saved = project.top / "runner", project.top / "saved.tar"
    shutil.rmtree(runner, ignore_errors=True)
    runner.mkdir()
    files = {name: runner / name for name in ("GITHUB_PATH", "GITHUB_ENV", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
    env = {**files, "RUNNER_TEMP": runner, "GITHUB_ACTION_PATH": action, "SHIM_CACHE_DIR": None}
    env["PATH"] = project.env["PATH"].replace(f"{BIN}:", "")
    context = {f"inputs.{name}": inputs.get(name, each.get("default")) for name, each in ACTION["inputs"].items()}
    context["inputs.key"] = inputs.get("key", "build")

    def filled(text):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: context[found[1]], text)

    for step in ACTION["runs"]["steps"]:
        if "uses" in step:
            folder = filled(step["with"]["path"])
            assert re.fullmatch("[^,]{1,400}", context["steps.install.outputs.key"])
            if "save" in step["uses"] or number:
                project.run("tar", "--posix", "-cf" if "save" in step["uses"] else "-xf", saved, "-C", folder, ".")
            continue
        for path in (files["GITHUB_PATH"], files["GITHUB_ENV"], files["GITHUB_OUTPUT"]):
            path.write_text("")
        own = {name: filled(value) for name, value in step.get("env", {}).items()}
        done = project.attempt("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"], env=env | own)
        assert not done.returncode or step.get("id") == "build", done.stderr
        context[f"steps.{step.get('id')}.outcome"] = "failure" if done.returncode else "success"
        outputs, variables = (
            dict(line.split("=", 1) for line in files[name].read_text().splitlines())
            for name in ("GITHUB_OUTPUT", "GITHUB_ENV")
        )
        context.update({f"steps.{step.get('id')}.outputs.{name}": value for name, value in outputs.items()})
        env.update(variables, PATH=":".join([*files["GITHUB_PATH"].read_text().split(), env["PATH"]]))
    entries = json.loads(project.printed("shim", "stats", "--json", env=env))["entries"]
    return files["GITHUB_STEP_SUMMARY"].read_text(), entries


@pytest.mark.matrix
def test_a_later_job_hits_and_only_a_whole_build_trims_the_cache(tmp_path):
    project = Project(tmp_path).write(SOURCES)
    action = copy_of_the_repository(project, tmp_path / "the action")
    summary, entries = run_job(project, action, 0, run="gcc -c a.c\ngcc -c 'b.c'")
    assert "0 hit, 2 missed" in summary and "| b.c |" in summary and entries == 2
    summary, entries = run_job(project, action, 1, run="gcc -c a.c\nfalse\ngcc -c b.c")
    assert "1 hit, 0 missed" in summary and entries == 2
    summary, entries = run_job(project, action, 2, run="gcc -c b.c", key="80,90")
    assert "1 hit, 0 missed" in summary and entries == 1


def test_actionlint_and_shellcheck_accept_it(project):
    """actionlint checks an action's own file where a workflow uses it, and only a workflow's steps."""
    project.first_on_path(toolchains.path("actionlint") / "bin")
    shutil.copytree(REPOSITORY / ".github", project / ".github")
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    project.write(
        {"action.yml": (REPOSITORY / "action.yml").read_text(), ".github/workflows/steps.yml": yaml.dump(steps)}
    )
    project.run("git", "init")
    assert project.printed("actionlint") == ""
