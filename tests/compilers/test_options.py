"""The option tables, and response files against the compilers that define them."""

import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import support
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.gcc import response
from crosstool_shim.compilers.nvcc import mixed, quoting
from crosstool_shim.compilers.nvcc import parser as nvcc_parser
from crosstool_shim.compilers.nvcc.values import split_options_file
from crosstool_shim.model.arguments import UNKNOWN, leaves, words_of
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.system import System
from nvcc_help import check_table_against_help


@pytest.mark.toolchains
@pytest.mark.parametrize("version", [None, "12.0", "12.4"])
def test_the_nvcc_table_has_all_of_nvcc_help(project, version):
    check_table_against_help(project, support.cuda(version) if version else support.nvcc())


@pytest.mark.parametrize(
    ("parse", "spellings", "text"),
    [
        (gcc_parser.parse, ["-DA=1", "-D A=1", "--define-macro=A=1", "--define-macro A=1"], "-DA=1"),
        (gcc_parser.parse, ["-Ix", "-I x", "--include-directory=x"], "-Ix"),
        (gcc_parser.parse, ["-isystemx", "-isystem x"], "-isystem=x"),
        (gcc_parser.parse, ["-std=c++17", "--std=c++17", "--std c++17"], "-std=c++17"),
        (gcc_parser.parse, ["--offload-arch=gfx906", "--amdgpu-target=gfx906"], "--offload-arch=gfx906"),
        (nvcc_parser.parse, ["-arch=sm_80", "-arch sm_80", "--gpu-architecture sm_80"], "-arch=sm_80"),
        (nvcc_parser.parse, ["-O3", "-O 3", "-O=3", "--optimize=3", "--optimize 3"], "-O3"),
        (nvcc_parser.parse, ["-Ix", "-I x", "-I=x", "--include-path=x"], "-Ix"),
    ],
)
def test_every_spelling_is_one_option(parse, spellings, text):
    assert [[arg.text for arg in parse(each.split())] for each in spellings] == [[text]] * len(spellings)


WORDS = st.sampled_from(
    [
        "-c",
        "-o",
        "-D",
        "-DA=1,2",
        "-I",
        "-x",
        "cu",
        "a.cu",
        "b.o",
        "-Xcompiler",
        "-fPIC,-g",
        "-Werror",
        "-O",
        "-O2",
        "-lib",
        "-MF",
        "-Xarch_host",
        "-Wp,-DX",
        "-",
        "--",
        "--new=1",
    ]
) | st.text("-=,DIXOa \"'\\", max_size=6)


@given(st.lists(WORDS, max_size=10))
def test_parsing_loses_no_word(words):
    for args in (gcc_parser.parse(words), mixed.parse(words), nvcc_parser.parse(words)):
        assert words_of(args) == words


@given(st.text("a=,\"'\\$` é", max_size=12))
def test_reading_undoes_quoting(text):
    (macro,) = nvcc_parser.parse(["-D", quoting.macro(f"A={text}.")])
    (flag,) = leaves(nvcc_parser.parse(["-Xcompiler", quoting.shell_word(f"-DA={text}")]))
    assert (macro.value, flag.value) == (f"A={text}.", f"A={text}")


def test_an_unknown_option_is_kept():
    assert [arg.option for arg in nvcc_parser.parse(["--brand-new"])] == [UNKNOWN]


@given(st.lists(st.text("a \t\n\"'\\é", max_size=5), max_size=5))
def test_a_written_response_file_reads_back(words):
    assert response.split_gcc(response.join_gcc(words)) == words


def response_texts(alphabet):
    randomness = random.Random(5)
    for _ in range(40):
        yield "-DA=" + "".join(randomness.choices(alphabet, k=randomness.randint(1, 9))) + "z"


def test_gccs_response_files_are_read_as_gcc_reads_them(project):
    for text in response_texts(["a", " -DB", "\n-DC", "'", '"', "\\", "\\\\"]):
        project.write({"flags": text})
        ours = project.attempt("gcc", "-###", "-E", "-xc", os.devnull, *response.split_gcc(text))
        assert project.attempt("gcc", "-###", "-E", "-xc", os.devnull, "@flags").stderr == ours.stderr, text


@pytest.mark.toolchains
def test_nvccs_options_files_are_read_as_nvcc_reads_them(project):
    def plan(*words):
        return project.attempt("nvcc", "--dryrun", "--keep", "-E", "-x", "cu", os.devnull, *words).stderr

    for text in response_texts(["a", " -DB", "\n-DC", "'", '"x y"', '\\"', "\\\\", "\\,", "\\ "]):
        project.write({"flags": text})
        assert plan("-optf", "flags") == plan(*split_options_file(text)), text


@pytest.fixture
def inside(project, monkeypatch):
    monkeypatch.chdir(project.path)
    return project


def test_nested_files_and_their_origins(inside):
    inside.write({"outer": "-DA @inner -DC", "inner": "-DB", "own": "-DA --options-file inner,inner"})
    args = gcc_parser.parse(["@outer", "@absent"], system=System())
    assert [(arg.text, arg.origin.split()[-1]) for arg in args[:3]] == [
        ("-DA", "outer"),
        ("-DB", "inner"),
        ("-DC", "outer"),
    ]
    assert args[3].words == ("@absent",)
    assert words_of(nvcc_parser.parse(["-optf=own"], system=System())) == ["-DA", "-DB", "-DB"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_as_windows_saves_it(inside, encoding):
    inside.write({"flags": "-DA=é\r\n-DB\r\n".encode(encoding)})
    assert (
        words_of(gcc_parser.parse(["@flags"], system=System()))
        == words_of(nvcc_parser.parse(["-optf", "flags"], system=System()))
        == ["-DA=é", "-DB"]
    )


@pytest.mark.toolchains
def test_a_file_in_utf_16_is_left_to_the_compiler(project):
    project.write({"flags": "-DA=1\r\n".encode("utf-16"), "a.c": "int a = A;"})
    project.run("shim", "clang-15", "@flags", "-c", "a.c")
    for words in (["shim", "gcc", "@flags"], ["shim-cc", "@flags"], ["shim", "nvcc", "-optf", "flags"]):
        assert "Save it as UTF-8" in project.fail(*words, "-c", "a.c")


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"0": "@1", "1": "@0"}, "includes itself: 0 -> 1 -> 0"),
        ({str(number): f"@{number + 1}" for number in range(100)}, "more than 64 levels"),
        ({str(number): f"@{number + 1} " * 9 for number in range(20)}, "2000 response files"),
        ({"0": "@/dev/zero"}, "more than 64 MiB"),
    ],
)
def test_the_limits(inside, files, message):
    inside.write(files)
    with pytest.raises(UserError, match=message):
        gcc_parser.parse(["@0"], system=System())
