"""Each parser that we wrote, as a function of bytes. It may refuse its input in its own way, and in no other."""

import contextlib
import functools
import json
import os

from crosstool_shim.cache.checker import Checker
from crosstool_shim.cache.local import layout, shapes
from crosstool_shim.cache.local.memo import Memo
from crosstool_shim.cache.local.store import Store
from crosstool_shim.cli.report import builds, page, summary, timeline
from crosstool_shim.compilers.gcc import parser as gcc_parser
from crosstool_shim.compilers.gcc import preprocessing as gcc_preprocessing
from crosstool_shim.compilers.gcc import response
from crosstool_shim.compilers.nvcc import dry_run as nvcc_dry_run
from crosstool_shim.compilers.nvcc import mixed
from crosstool_shim.compilers.nvcc import parser as nvcc_parser
from crosstool_shim.compilers.nvcc import values as nvcc_values
from crosstool_shim.compilers.nvcc.values import split_options_file
from crosstool_shim.compilers.vocabulary import VOCABULARY
from crosstool_shim.config import redaction, schema
from crosstool_shim.model.arguments import words_of
from crosstool_shim.model.base_dirs import BaseDirs
from crosstool_shim.model.entry import Entry
from crosstool_shim.model.job import Job
from crosstool_shim.model.pipeline import FOLDER
from crosstool_shim.model.statistics import Uncacheable, Unsplittable
from crosstool_shim.util import depfiles
from crosstool_shim.util.errors import UserError
from crosstool_shim.util.system import System
from support import REPOSITORY


def arguments(data):
    # No file of this machine is opened.
    words = os.fsdecode(data.replace(b"@", b"").replace(b"optf", b"").replace(b"options-file", b"")).split("\0")
    for args in (gcc_parser.parse(words), mixed.parse(words), nvcc_parser.parse(words)):
        assert words_of(args) == words, "a word was lost"
        job = Job(args)
        assert job.phase and all(isinstance(arg.text, str) for arg in args)
        assert job.output or not job.depfile or "-MF" in job.names
        assert {job.relocatable, job.is_sycl} <= {True, False}
        assert vars(job.edited(args[1:], args[:1], [])) == vars(Job(args[1:]))
        assert vars(Job(args[:-1]).edited(args, [], args[-1:])) == vars(job)
    for word in words:
        nvcc_values.shell_expands("-Xcompiler", word)


def response_files(data):
    with contextlib.suppress(UserError):
        text = os.fsdecode(data.replace(b"\0", b""))
        words = response.split_gcc(text)
        assert response.split_gcc(response.join_gcc(words)) == words
        split_options_file(text)


def depfile(data):
    text = os.fsdecode(data)
    listed = depfiles.prerequisites(text)
    assert depfiles.prerequisites(depfiles.retarget(text, "a.o")) == listed
    if listed:
        assert depfiles.prerequisites(depfiles.amend(text, ["new header.h"], "\0", phony=True))[-1] == "new header.h"


def dry_run(data):
    text = os.fsdecode(data.replace(b"\0", b""))
    with contextlib.suppress(Unsplittable, Uncacheable):
        list(nvcc_dry_run.commands_in(text, System()))
        nvcc_dry_run.with_lasting_names(nvcc_dry_run.read(text, System())[0])
    gcc_preprocessing.listed_commands(text)
    gcc_preprocessing.search_folders(text)


def cache_records(data):
    assert layout.unseal("name", layout.seal("name", data)) == data and layout.unseal("name", data) is None
    if call := builds.parse(data):
        page.render([call], summary.of([call], 10)).encode()
        timeline.trace([call])
    record = shapes.parse(data, layout.ENTRY)
    if record and b"/" not in data and b"\\u002" not in data:
        system = System()
        checker = Checker(BaseDirs(None, "/none", "", system), Memo(Store("", 0, False), system), system)
        list(checker.differences(Entry.from_json(record)))


def settings(data):
    try:
        layer = schema.read(data, "/project/shim.yaml", VOCABULARY)
    except UserError:
        return
    json.dumps(layer)
    assert schema.read(redaction.without_secrets(data, "/project/shim.yaml"), "/project/shim.yaml", VOCABULARY) == layer


TARGETS = {each.__name__: each for each in (arguments, response_files, depfile, dry_run, cache_records, settings)}


@functools.cache
def seeds():
    lines = [
        "_HERE_=/cuda/bin",
        "gcc -E -x c++ a.cu -o F/a.cpp4.ii",
        "cudafe++ --gen_c_file_name F/a.cpp --gen_module_id_file --module_id_file_name F/a.module_id F/a.cpp4.ii",
        '"$CICC_PATH/cicc" -arch compute_80 F/a.cpp4.ii -o "F/a.ptx"',
        "ptxas -arch=sm_80 F/a.ptx -o F/a.cubin",
        "fatbinary --create=F/a.fatbin --image3=kind=elf,file=F/a.cubin",
        "gcc -c -x c++ F/a.cpp -o a.o",
    ]
    checks = [[kind, "a.h", "1", ""] for kind in ("file", "exists", "leads", "variable", "place", "program", "library")]
    entry = Entry(checks, ["b.h"], {".": ["b.h"]}, {"output": "0" * 40 + ".blob"}, "a.o", "", "", {"<root>": "a"}, 1)
    call = builds.StepRecord(
        1.5, 2, source="a.c", outcome="miss", headers=["a.h"], stages=[["cicc", "sm_80", "ran", 0, 1, 2]]
    )
    remote = b"remote:\n  cache: &a 'redis://:p@h/1' # c\n  token: >-\n    t\n  platform: {a: b}\njobs: 2\nlocks: {timeout: 1m}\n"
    return {
        "arguments": [
            b"-O2\0-DA=1,2\0-Wp,-DB,-MD,a.d\0-x\0cuda\0-c\0a.cu\0-o\0a.o\0-MD\0-Xarch_host\0-g\0--std=c++17",
            b'-gencode\0arch=compute_80,code=[sm_80]\0-Xcompiler\0"-fPIC,-DA=\\,"\0-Xlinker -z\0-rdc=true\0-Werror\0reorder',
        ],
        "response_files": [b'\xef\xbb\xbf-DA=\'a b\' "c\\"d"\r\n\\ e', "-O2 é".encode("utf-16")],
        "depfile": [b"a.o b.o : a\\ b.c $$c.h \\\r\n  \\#d.h\n\nc.h:\n"],
        "dry_run": ["".join(f"#$ {line}\n" for line in lines).replace("F/", f"{FOLDER}/").encode()],
        "cache_records": [json.dumps(each).encode() for each in (entry.to_json(), call._asdict())],
        "settings": [remote, *(path.read_bytes()[:1500] for path in REPOSITORY.glob("[fe]*/**/*.yaml"))],
    }
