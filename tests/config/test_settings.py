"""Where settings come from, and what a mistake in them says."""

import json
import os

import pytest

from crosstool_shim.compilers.vocabulary import VOCABULARY
from crosstool_shim.config import redaction, schema
from crosstool_shim.util.errors import UserError

RULE = "rules:\n  - id: a\n    reason: b\n"


def current(project, **options):
    return json.loads(project.printed("shim", "config", "--json", **options))["settings"]


def test_the_layers_weakest_first(project):
    project.write(
        {"../config/shim/shim.yaml": "toolchain:\n  cuda_archs: 70\n  hip_archs: gfx900\n  host_compiler: g++"}
    )
    project.write({"shim.yaml": "toolchain:\n  cuda_archs: 80\n  hip_archs: gfx906\n", "deep/er/x": ""})
    found = current(project, cwd="deep/er", env={"SHIM_CUDA_ARCHS": "90"})
    assert found["toolchain.cuda_archs"] == {"value": "90", "origin": "SHIM_CUDA_ARCHS"}
    assert found["toolchain.hip_archs"] == {"value": "gfx906", "origin": f"{project / 'shim.yaml'}:3"}
    assert found["toolchain.host_compiler"]["origin"].endswith("config/shim/shim.yaml:4")
    assert found["root"]["value"] == str(project.path)
    assert "shim.yaml:3" in project.printed("shim", "config")


def test_the_file_is_found_from_the_source_or_named(project):
    project.write(
        {"src/shim.yaml": RULE + "    add: [-DNEAR]", "other.yaml": RULE + "    add: [-DNAMED]", "build/x": ""}
    )
    assert "-DNEAR" in project.argv("gcc", "-c", "../src/a.c", cwd="build")
    assert "-DNAMED" in project.argv("gcc", "-c", "../src/a.c", cwd="build", env={"SHIM_CONFIG": "../other.yaml"})
    assert "SHIM_CONFIG names absent" in project.fail("shim", "gcc", "-c", "a.c", env={"SHIM_CONFIG": "absent"})


def test_paths_are_relative_to_the_file(project):
    project.write({"shim.yaml": "toolchain: {nvcc: tools/nvcc}\nlog: out/log", "build/x": ""})
    found = current(project, cwd="build")
    assert (found["toolchain.nvcc"]["value"], found["log"]["value"]) == (
        str(project / "tools/nvcc"),
        str(project / "out/log"),
    )


def test_an_edit_that_keeps_size_and_time_is_seen(project):
    for name in ("-DONE", "-DTWO"):
        project.write({"shim.yaml": RULE + f"    add: [{name}]"})
        os.utime(project / "shim.yaml", (1, 1))
        assert name in project.argv("gcc", "-c", "a.c")


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("toolchain:\n  host_compilr: g++", 2, "Did you mean 'host_compiler'?"),
        ("\nrule: []", 2, "Did you mean 'rules'?"),
        ("Toolchain: {}", 1, "Did you mean 'toolchain'?"),
        ("cuda_archs: 80", 1, "under `toolchain:`"),
        ("toolchain:\n  cuda_archs: [80, fast]", 2, "'fast' is not a CUDA architecture"),
        ("cache:\n  max_size: big", 2, "not a usable size"),
        ("cache: {}\nlog: x\ncache: {}", 3, "duplicate key 'cache', first given on line 1"),
        ("toolchain:\n\tnvcc: x", 2, "spaces, not tabs"),
        ("- a", 1, "must be a mapping"),
        ("log: a\n---\nlog: b", 3, "second YAML document"),
        ("log: !!python/object/apply:os.system [id]", 1, "is not supported"),
        (BOMB, 6, "aliases"),
        ("log: &a [*a]", 1, "must name an earlier anchor"),
        ("log: " + "[" * 100 + "]" * 100, 1, "levels deep"),
        (RULE + "    ad: [-g]", 4, "Did you mean 'add'?"),
        (RULE, 2, "does nothing"),
        ("rules:\n  - id: a\n    add: [-g]", 2, "needs `reason:`"),
        (RULE + "    add: [-g]\n  - {id: a, reason: b, add: [-g]}", 5, "already used"),
        (RULE + "    add: [-DA=1,2]", 4, "YAML cuts this at the comma"),
        (RULE + "    add: [-Wl,-rpath,/lib]", 4, "YAML cuts this at the comma"),
        (RULE + "    add:\n      - -DA=b: c", 5, "in quotes"),
        (RULE + '    add:\n      - -DA="b #c"', 5, "open quote"),
        (RULE + "    add: -O2 -g", 4, "several flags"),
        (RULE + "    add: [-include]", 4, "needs a value"),
        (RULE + "    remove: ['re:(']", 4, "not a valid regular expression"),
        (RULE + "    replace: {-O*: '-O${2}'}", 4, "${2} is used"),
        (RULE + "    add: [-g]\n    when: {compiler: nvc}", 5, "Did you mean 'nvcc'?"),
        (RULE + "    add: [-g]\n    when: {version: newest}", 5, "not a version range"),
        (RULE + "    add: [-g]\n    when:\n      version: >=12", 6, "in quotes"),
    ],
)
def test_a_mistake_names_its_line_and_the_way_out(text, line, message):
    with pytest.raises(UserError) as raised:
        schema.read(text.encode(), "/p/shim.yaml", VOCABULARY)
    assert str(raised.value).startswith(f"/p/shim.yaml:{line}: ") and message in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yamls_traps_keep_the_intended_value(encoding):
    text = (
        RULE
        + "    when: {version: 12.10}\n    set_env: {A: on, B: 010, C: 1:30}\n    add: [-DA=no, -DB=1e3, '-DC=1,2']\n"
    )
    text += "toolchain: {cuda_archs: [8.0, 12.0+PTX]}\ncache: {enabled: Off}\n"
    layer = schema.read(text.replace("\n", "\r\n").encode(encoding), "/p/shim.yaml", VOCABULARY)
    (rule,) = layer["rules"]
    assert rule.when == {"version": ["12.10"]}
    assert rule.actions == {"set_env": {"A": "on", "B": "010", "C": "1:30"}, "add": ["-DA=no", "-DB=1e3", "-DC=1,2"]}
    assert [value for value, _ in layer["values"].values()] == ["8.0;12.0+PTX", False]


@pytest.mark.parametrize("flag", ["-DA=it's fine", '-DA=5" disk', "-DA=b\\ c", "-DA='b -g'", '-DA="b c"\\', "-DA=b c"])
def test_a_flag_with_a_space_stays_whole_whatever_its_quotes(flag):
    (rule,) = schema.read(f"{RULE}    add: [{json.dumps(flag)}]".encode(), "/p/shim.yaml", VOCABULARY)["rules"]
    assert rule.actions == {"add": [flag]}


def test_an_x_options_value_may_be_several_flags():
    (rule,) = schema.read(f"{RULE}    add: [-Xcompiler=-Wall -g]".encode(), "/p/shim.yaml", VOCABULARY)["rules"]
    assert rule.actions == {"add": ["-Xcompiler=-Wall -g"]}


@pytest.mark.parametrize(
    "text",
    [
        RULE
        + "    add: [-g]\n    when:\n      fails:\n        error: x\n        code: |\n          #include <a.h>\n          int a;",
        RULE + "    add:\n      - '-DA=b\n        #c'",
        "remote:\n  cache: &farm grpc://me:hunter2@farm:1\n  executor: *farm\njobs: 2",
        "# Zoë's was hunter2\nremote: # hunter2\n  token: hunter2 # not hunter2\njobs: 2 # hunter2",
        RULE + "    set_env:\n      A: |+ # hunter2\n        b\n    # c\nremote: {cache: 🚀}",
        "remote:\n  token: >- # hunter2\n    hunter2\n  # hunter2\njobs: 2",
    ],
)
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r")])
def test_a_copy_for_others_loses_its_secrets_and_nothing_else(text, encoding, line_end):
    data = text.replace("\n", line_end).encode(encoding)
    copy = redaction.without_secrets(data, "/p/shim.yaml")
    assert b"hunter2" not in copy
    assert schema.read(copy, "/p/shim.yaml", VOCABULARY) == schema.read(data, "/p/shim.yaml", VOCABULARY)


def test_bad_settings_fail_the_compile(project):
    project.write({"a.c": "", "shim.yaml": "disable: [nvcc-no-pedantik]"})
    assert "shim.yaml:1: there is no rule 'nvcc-no-pedantik'. Did you mean 'nvcc-no-pedantic'?" in project.fail(
        "shim-cc", "-c", "a.c"
    )
    assert not (project / "a.o").exists()
    project.write({"shim.yaml": ""})
    assert "SHIM_HIP_ARCHS: '80' is not an AMD" in project.fail("shim-cc", "-c", "a.c", env={"SHIM_HIP_ARCHS": "80"})


@pytest.mark.toolchains
def test_another_users_file_is_neither_obeyed_nor_ignored(project):
    project.write({"a.c": "", "shim.yaml": RULE + "    add: [-DTHEIRS]"})
    project.run(*["sudo"] * bool(os.geteuid()), "chown", "54321", "shim.yaml")
    assert f"SHIM_TRUST={project.path}" in project.fail("shim-cc", "-c", "a.c")
    assert "SHIM_TRUST" in project.fail("shim-cc", "-c", "a.c", env={"SHIM_TRUST": "/elsewhere"})
    assert "-DTHEIRS" in project.argv("gcc", "-c", "a.c", env={"SHIM_TRUST": project.path})


def test_text_beyond_ascii_in_an_ascii_locale(project):
    project.write({"a.c": "char x[] = NAME;", "shim.yaml": RULE + "    add: ['-DNAME=\"Zoë\"']"})
    project.run("shim-cc", "-c", "a.c", env={"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0})
    assert "Zoë".encode() in project.read("a.o")
