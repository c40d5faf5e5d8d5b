"""What people expect of a command."""

import json
import re
import sys

import jsonschema
import pytest
import yaml

import support
from crosstool_shim import entry
from crosstool_shim.cli import syntax
from crosstool_shim.compilers.vocabulary import VOCABULARY
from crosstool_shim.config import schema
from support import REPOSITORY


@pytest.mark.toolchains
def test_each_command_has_help_with_examples_that_work(project):
    assert {*syntax.COMMANDS, "help"} == set(entry.COMMANDS)
    project.write({"kernel.c": "", "version.in": "", "WORKSPACE": ""}).run("shim", "gcc", "-c", "kernel.c")
    project.write({"Makefile": "all:\n"}).script("bin/pip", "exit")
    project.first_on_path("bin")
    project.run("gcc", "-shared", "kernel.c", "-o", "ext.so")
    project.run(sys.executable, "-m", "venv", "--without-pip", "venv")
    compiled = {"directory": str(project.path), "file": "kernel.c", "command": "gcc -c kernel.c"}
    project.write({"dist/keep": "", "build/compile_commands.json": json.dumps([compiled])})
    project.run(sys.executable, "-m", "zipfile", "-c", "dist/ext.whl", "ext.so")
    (shared := project.top / "shared").mkdir()
    project.env["SHIM_REMOTE_CACHE"] = str(shared)
    for name, command in syntax.COMMANDS.items():
        shown = project.printed("shim", name, "--help")
        assert command.examples and shown.endswith("\n  ".join(["examples:", *command.examples]))
        # The doctor compiles with every toolchain, and has tests of its own.
        for example in command.examples if name != "doctor" else ():
            limited = f"timeout -sINT 1 {example} || test $? = 124" if "--watch" in example else example
            assert "\x1b" not in project.printed("bash", "-c", limited)
    assert project.printed("shim", "--explain", "--help") == project.printed("shim", "help")
    assert re.fullmatch(r"shim \d+\.\d+\.\d+", project.printed("shim", "--version"))


def test_a_closed_pipe_ends_a_command_quietly(project):
    for words in ("rules --json", "rules", "schema", "--help"):
        assert project.run("bash", "-c", f"shim {words} | true").stderr == ""
        assert project.run("bash", "-c", f"shim {words} >&-").stderr == ""
    assert "No space left" in project.fail("bash", "-c", "shim rules > /dev/full")


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("shim re", "report"),
        ("shim cache v", "verify"),
        ("shim report --h", "--help --html"),
        ("shim --ex", "--explain"),
        ("shim nv", "nvcc"),
    ],
)
def test_completion(project, line, offered):
    ask = 'eval "$(shim completion bash)"; COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _shtab_shim; echo "${COMPREPLY[@]}"'
    assert project.printed("bash", "-c", ask, "-", line) == offered
    answers = project.printed(
        "fish", "-c", "shim completion fish | source; complete -C $argv[1]", line, env={"HOME": project.top}
    )
    assert set(offered.split()) <= {each.split("\t")[0] for each in answers.splitlines()}


@pytest.mark.toolchains
def test_completion_in_zsh(project):
    ask = 'autoload compinit; compinit -uD; eval "$(shim completion zsh)"; for hook in $precmd_functions; $hook; echo $_comps[shim]'
    assert "_shtab_shim" in project.printed("zsh", "-fc", ask)


def test_the_schema_takes_every_file_of_ours():
    jsonschema.Draft7Validator.check_schema(document := json.loads(json.dumps(schema.json_schema(VOCABULARY))))
    paths = [path for top in ("flag_rules", "examples") for path in (REPOSITORY / top).rglob("*.yaml")]
    # The tables of packages and names are not settings.
    texts = [path.read_text() for path in paths if path.parent.name != "tables"]
    for page in (REPOSITORY / "README.md", *(REPOSITORY / "docs").glob("*.md")):
        # What starts with `steps:` is a CI's workflow.
        texts += re.findall(r"```yaml\n(?!steps:)(.*?)```", page.read_text(), re.S)
    for text in ("", *texts):
        jsonschema.validate(yaml.safe_load(text), document)


@pytest.mark.parametrize(
    "text",
    [
        "toolchian: {}",
        "cache: {enabled: maybe}",
        "toolchain: {nvcc: [a, b]}",
        "rules: [{id: a, add: -O2}]",
        "rules: [{id: a, reason: b, add: -O2, when: {compiler: msvc}}]",
        "generate: [{outputs: a.h}]",
    ],
)
def test_the_schema_refuses_what_the_shim_refuses(project, text):
    assert not jsonschema.Draft7Validator(schema.json_schema(VOCABULARY)).is_valid(yaml.safe_load(text))
    assert "shim.yaml:1" in project.write({"shim.yaml": text}).fail("shim", *support.GCC.command())
