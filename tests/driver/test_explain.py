import json
import os
import re
from pathlib import Path

import pytest

import support
from support import KERNEL

GOLDEN = Path(__file__).with_name("golden.json")
RULES = (
    "rules:\n  - id: tile\n    reason: The tiles fit.\n    when: {language: cuda}\n    replace: {-DTILE=*: -DTILE=32}\n"
)


@pytest.mark.toolchains
def test_it_names_the_toolchain_and_each_change_and_builds_nothing(project):
    project.write({"shim.yaml": RULES, "a.cu": KERNEL})
    words = ["-DTILE=8", "-fPIC", "-c", "a.cu"]
    text = project.printed("shim-c++", "--explain", *words)
    assert text == project.printed("shim", "--explain", "shim-c++", *words)
    for expected in (
        "shim-c++ -DTILE=8 -fPIC -c a.cu",
        "CUDA compiler: ",
        "(nvcc's default)",
        "-DTILE=8  ->  -DTILE=32",
    ):
        assert expected in text
    assert f"tile [setting] ({project / 'shim.yaml'}:2): The tiles fit." in text
    assert sorted(os.listdir(project.path)) == ["a.cu", "shim.yaml"]


@pytest.mark.toolchains
def test_each_change_points_at_a_line_that_exists(project):
    explained = project.explain("shim-c++", "-std=gnu++17", "-DA=1,2", "-Wall", "-rdc=true", "a.cu", "-Wl,-z,now")
    assert len(explained["changes"]) > 4
    for change in explained["changes"]:
        path, _, line = change["source"].rpartition(":")
        assert Path(path).read_text().splitlines()[int(line) - 1].strip() and change["reason"]
        assert change["before"] != change["after"]


@pytest.mark.toolchains
def test_the_commands_out_are_ready_to_paste(project):
    project.write({"shim.yaml": "rules: [{id: a, reason: b, host_only: [-DH=*]}]"})
    project.write({"a b.cu": "#include <cstdio>\n#ifndef H\n#define H 1\n#endif\nint main() { puts(TEXT); return H; }"})
    text = project.printed("shim-c++", "--explain", '-DTEXT="it\'s, $HOME"', "-DH=0", "a b.cu", "-o", "app")
    project.run("sh", "-ec", text.partition("Commands out\n")[2])
    assert project.printed("./app") == "it's, $HOME"


def passes_of(project, flag, *command):
    (answer,) = project.explain(f"--flag={flag}", *command)["flags"]
    return {each["pass"].partition(" (")[0]: each["has_flag"] for each in answer["commands"][0]["passes"]}


@pytest.mark.toolchains
def test_a_question_about_a_flag_names_the_passes(project):
    project.write({"a.cu": "", "a.hip": ""})
    passes = passes_of(project, "-DA", "shim-c++", "-DA=1,2", "-arch=sm_80", "-c", "a.cu")
    assert passes["host preprocessing"] and passes["device preprocessing for sm_80"] and not passes["ptxas for sm_80"]
    passes = passes_of(project, "-DA", support.cuda("12.0"), "-DA", "--threads=2", "-arch=all-major", "-c", "a.cu")
    assert passes["host preprocessing"] and not passes["ptxas for sm_80"]
    passes = passes_of(project, "-DA", "hipcc", "--offload-arch=gfx906", "-Xarch_host", "-DA", "-c", "a.hip")
    assert passes["host compile"] and not passes["device compile for gfx906"]


@pytest.mark.toolchains
def test_a_question_about_a_flag_that_was_removed_or_never_given(project):
    project.write({"flags": "-pedantic", "a.cu": ""})
    text = project.printed("shim", "--explain", "--flag", "-pedantic", "nvcc", "@flags", "-c", "a.cu")
    assert "given by the response file flags" in text and "nvcc-no-pedantic" in text and "does not reach" in text
    assert "is not in the command" in project.printed("shim", "--explain", "--flag=-DNONE", "nvcc", "-c", "a.cu")


@pytest.mark.toolchains
def test_a_question_about_a_rule(project):
    project.write({"shim.yaml": RULES})

    def ask(*command):
        return project.printed("shim", "--explain", "--rule=tile", *command)

    assert "language: wants cuda, and this is c" in ask("gcc", "-c", "a.c")
    assert "no flag matches" in ask("nvcc", "-c", "a.cu")
    assert "It fired." in ask("nvcc", "-DTILE=1", "-c", "a.cu")
    assert "Did you mean 'tile'?" in project.fail("shim", "--explain", "--rule=tyle", "gcc", "-c", "a.c")


def test_the_log_has_each_call_of_a_parallel_build(project):
    project.write({f"{number}.c": f"int x{number};" for number in range(6)}).env["SHIM_LOG"] = str(
        project / "log.jsonl"
    )
    for client in [project.start("shim-cc", "-c", f"{number}.c") for number in range(6)]:
        assert client.communicate() == ("", "")
    records = [json.loads(line) for line in project.read("log.jsonl").splitlines()]
    assert sorted(record["input"][-1] for record in records) == [f"{number}.c" for number in range(6)]
    project.run("shim-cc", "-c", "0.c", env={"SHIM_LOG": "log.txt"})
    assert b"# compile 0.c (hit)" in project.read("log.txt")


def test_a_log_that_cannot_be_written_fails_no_build(project):
    done = project.write({"a.c": ""}).run("shim-cc", "-c", "a.c", env={"SHIM_LOG": "/proc/no/log"})
    assert "cannot write the log" in done.stderr


@pytest.mark.parametrize("words", [["--explain"], ["--explain", "--flag"], ["--explain", "--bogus", "gcc"]])
def test_bad_usage(project, words):
    assert "--flag" in project.fail("shim", *words)


@pytest.mark.toolchains
def test_golden_commands(project, request):
    """`pytest --regenerate` rewrites the commands out."""
    recorded = json.loads(GOLDEN.read_text())
    now = {}
    for line in recorded:
        commands = project.explain(*line.split(), env={"SHIM_CUDA_ARCHS": "80;90+PTX", "SHIM_HIP_ARCHS": "gfx906"})[
            "commands"
        ]
        texts = (" ".join([os.path.basename(each["argv"][0]), *each["argv"][1:]]) for each in commands)
        now[line] = [re.sub(r"\S*/shim-[0-9a-f]{12}-", "TMP/", text) for text in texts]
    if request.config.getoption("--regenerate"):
        GOLDEN.write_text(json.dumps(now, indent=2) + "\n")
    else:
        assert now == recorded


@pytest.mark.toolchains
def test_the_graph_of_stages_is_shown_and_nothing_is_left(project):
    words = ["shim", "--explain", "--stages", "nvcc", "-arch=sm_80", "-c", "a.cu"]
    assert "ptxas sm_80 (tool), after" in project.write({"a.cu": ""}).printed(*words)
    (graph,) = project.explain(*words[2:])["stages"]
    after = {
        each["name"]: {graph["actions"][number - 1]["name"] for number in each["after"]} for each in graph["actions"]
    }
    assert after["cicc compute_80"] == {"preprocess", "module id"}
    assert (os.listdir(project.path), os.listdir(project.temporary)) == (["a.cu"], [])
    assert "not split" in project.printed(*words[:3], "gcc", "-c", "a.c")
