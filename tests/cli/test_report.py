"""`shim report` on real builds."""

import html.parser
import json
import os
import pty
import random

import pytest

import support
from crosstool_shim.cache.local import journal
from crosstool_shim.cli.report import builds, timeline

MAKEFILE = "all: a.o b.o c.o\n%.o: %.c common.h\n\tshim gcc -c $< -o $@; true\n"
SOURCES = {"a.c": '#include "common.h"\n', "b.c": '#include "common.h"\n', "c.c": "", "common.h": ""}
AWKWARD = ["</script><img src=x onerror=alert(1)>", "a&amp; 'b\" @@bars@@", "tab\there\x1b[31m", "é\udcff\u202e"]


def report(project, *words, **options):
    return json.loads(project.printed("shim", "report", "--json", *words, **options))


def counts(project, *words):
    figures = report(project, *words)
    return figures["hits"], figures["misses"]


def test_only_the_last_build_is_shown_with_the_headers_that_cost_it(project):
    project.write({"Makefile": MAKEFILE, **SOURCES, "shim.yaml": "rules: [{id: mine, reason: a, add: -DA}]"}).run(
        "make", "-j2"
    )
    assert counts(project) == (0, 3)
    project.write({"common.h": "int x;"}).run("make", "-j2")
    figures = report(project)
    assert [(row["name"], row["calls"]) for row in figures["headers"]] == [("common.h", 2)]
    assert [(row["name"], row["calls"]) for row in figures["reasons"]] == [("header", 2)]
    assert figures["rules"] == [{"name": "mine", "calls": 3}] and figures["peak_bytes"] > 1 << 20
    # The launcher's hits count, and so does their build.
    project.run("make", "-B")
    assert counts(project) == (3, 0) and report(project)["rules"] == figures["rules"]
    project.run("make", "-B", "b.o")
    assert counts(project) == (1, 0) and counts(project, "--since", "1h") == (5, 5)


def test_without_make_a_repeated_output_starts_a_build_and_each_project_has_its_own(tmp_path):
    project, other = (support.Project(tmp_path, name).write(SOURCES) for name in ("one", "two"))
    for name in "abab":
        project.run("shim", "gcc", "-c", f"{name}.c")
    other.run("shim", "gcc", "-c", "c.c", "-O2")
    assert (counts(project), counts(other)) == ((2, 0), (0, 1))


@pytest.mark.toolchains
def test_stages_and_architectures(project):
    project.write({"a.cu": support.KERNEL}).run("shim-c++", "a.cu", env={"SHIM_CUDA_ARCHS": "80;90"})
    figures = report(project, "--trace", "trace.json")
    ran = {row["name"]: row["ran"] for row in (*figures["stages"], *figures["architectures"])}
    assert ran.items() >= {"cicc": 2, "ptxas": 2, "host": 1, "whole link": 1, "sm_80": 2, "sm_90": 2}.items()
    assert [row["name"] for row in figures["slowest"]] == ["a.cu", "link a.out"]
    slices = [event for event in json.loads(project.read("trace.json"))["traceEvents"] if event["ph"] == "X"]
    assert {"a.cu", "cicc sm_80"} <= {event["name"] for event in slices}


def test_names_stay_text_in_the_terminal_and_on_the_page(project):
    for number, name in enumerate(AWKWARD):
        project.write({f"{name}.c": b""}).run("shim", "gcc", "-c", f"./{name}.c", "-o", f"{number}.o")
    printed = project.printed("shim", "report", "--html", "page.html")
    assert printed.replace("\n", "").isprintable() and r"tab\there\x1b[31m.c" in printed
    tags, texts, parser = [], [], html.parser.HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(project.read("page.html").decode())
    assert tags.count("script") == 2 and "img" not in tags and {f"{name}.c" for name in AWKWARD[:2]} <= set(texts)
    (bars,) = (json.loads(text) for text in texts if text.startswith("[{"))
    assert [bar["name"] for bar in bars] == [builds.printable(f"{name}.c") for name in AWKWARD]


def test_markdown_has_the_hits_the_costly_misses_and_the_slowest_files(project):
    project.write({**SOURCES, "a|<b>`.c": ""}).run("shim", "gcc", "-c", "a.c")
    for name in ("a.c", "a|<b>`.c"):
        project.run("shim", "gcc", "-c", name)
    overview, misses, slowest = project.printed("shim", "report", "--markdown").split("\n### ")
    assert "1 hit" in overview and misses.startswith("Costliest misses") and "| a.c |" not in misses
    assert r"| a\|\<b\>\`.c |" in misses and "| hit | a.c |" in slowest


@pytest.mark.parametrize(("env", "styled"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_style_is_for_a_terminal_that_wants_it(project, env, styled):
    project.write(SOURCES).run("shim", "gcc", "-c", "c.c")
    reader, writer = pty.openpty()
    project.run("shim", "report", stdout=writer, env={"TERM": "xterm", "NO_COLOR": None, **env})
    assert (b"\x1b" in os.read(reader, 1 << 16)) == styled


def test_the_journal_is_bounded_and_may_be_damaged(project):
    project.write(SOURCES).env["SHIM_CACHE_MAX_SIZE"] = "200kB"
    for _ in range(60):
        project.run("shim", "gcc", "-c", "c.c")
    assert all(os.path.getsize(path) < 4000 for path in journal.paths(project.store) if os.path.exists(path))
    with open(journal.paths(project.store)[1], "ab") as file:
        file.write(b'{"at":1e99}\n{"at":"x"}\n[1]\n\xff\n{"at":1.5,"stages":[[1]]}\n{"at":17')
    assert counts(project) == (1, 0)


def test_mistakes_are_named(project):
    assert "no record of a build" in project.fail("shim", "report")
    project.write(SOURCES).run("shim", "gcc", "-c", "c.c")
    assert "cannot write no/a.html" in project.fail("shim", "report", "--html", "no/a.html")
    assert "is not a time" in project.fail("shim", "report", "--since", "yesterday")


def test_no_two_spans_of_a_lane_overlap():
    randomness = random.Random(1)
    spans = [(randomness.randrange(1000), randomness.randrange(1, 50)) for _ in range(500)]
    lanes = timeline.lanes(spans)
    taken = [(lane, start + tick) for (start, length), lane in zip(spans, lanes, strict=True) for tick in range(length)]
    assert len(taken) == len(set(taken))
    assert max(lanes) + 1 == max(sum(tick == moment for _, tick in taken) for moment in range(1050))
