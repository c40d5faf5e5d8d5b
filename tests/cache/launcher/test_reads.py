"""Planning and a lookup read files and variables only through `System`, so a launcher's record misses none."""

import ast
import os
import re
import shutil
import struct
import sys
from pathlib import Path

import pytest

import support
from crosstool_shim.cache.launcher import format
from crosstool_shim.util import files
from crosstool_shim.util.system import LACKS, System
from support import BIN, COMPILERS, GCC, REPOSITORY, starts_python

PACKAGE = REPOSITORY / "wrapper/crosstool_shim"
READS = (
    r"open|(io|codecs)\.open|os\.(environb?|getenvb?|open|l?stat|access|listdir|scandir|walk|readlink|isatty)"
    r"|os\.path\.(l?exists|is(file|dir|link|mount)|realpath|samefile|get[acm]?(time|size)|expand(user|vars))"
    r"|files\.(read|head|read_text|stamp|listing|digest_file|is_special|in_real_folder)|(pathlib|shutil)\b.*|glob\.i?glob|Path"
)
#: Where a direct read decides nothing that a record stands in for. All else must go through `System`.
MAY_READ = {
    "the interface, and what it is built on": "util/(?!errors).* cache/launcher/.*",
    "the cache's own files": "cache/local/.* cache/(history|replay)",
    "runs after a miss": "execution/(?!generators/).* cache/remote/.* cache/recording model/(accesses|pipeline|command) "
    "compilers/keys/recipe compilers/gfortran/modules compilers/(gcc|hip|sycl)/stages "
    "compilers/nvcc/(stages|host_stage|host_key|memory|remote|paths|preprocessing|warm_.*|front_end|kernel_reuse|shortcuts) "
    "compilers/gcc/(remote|shipping) compilers/hip/dumped_ir",
    "runs after a failure, or after a build": "compilers/(diagnosis|loading)/.* compilers/installation/system_packages",
    "runs before the call is read": "driver/fork_server/.*",
    "leaves no record": "cli/.* driver/(explanation/.*|survey|presets|bazel_probe|wrapper_call) execution/generators/(?!guard).* "
    "config/generator entry",
}
#: Single reads elsewhere, each with what vouches for it.
EXCEPTIONS = {
    ("cache/migration", "files.head"): "an entry's dependencies, which have just been checked",
    ("cache/migration", "os.access"): "an entry's dependencies, which have just been checked",
    ("cache/migration", "files.stamp"): "an entry's dependencies, which have just been checked",
    ("cache/migration", "files.listing"): "the cache's own files",
    ("cache/migration", "os.environ"): "a confirmation, which runs the preprocessor",
    ("cache/migration", "os.path.isfile"): "a confirmation, which runs the preprocessor",
    ("cache/checker", "files.stamp"): "a second look at a file whose stamp is in the record",
    ("driver/bazel", "files.in_real_folder"): "an output that this call has written",
    ("util/errors", "os.environ"): "SHIM_DEBUG only shows a fault",
    ("execution/generators/guard", "os.path.isfile"): "a depfile that this call has written",
    ("config/locate", "os.path.isdir"): "how the shim is installed",
    ("compilers/installation/tables", "files.read"): "the shim's own tables, which are installed with its code",
    ("config/values", "os.path.expanduser"): "HOME is read for every call",
    ("config/shapes", "os.path.realpath"): "a settings file's own folder, whose real path is in the memo's question",
}


def test_no_module_on_that_path_reads_by_itself():
    allowed = "|".join(pattern for text in MAY_READ.values() for pattern in text.split())
    found = set()
    for path in PACKAGE.rglob("*.py"):
        module = str(path.relative_to(PACKAGE).with_suffix(""))
        nodes = [] if re.fullmatch(allowed, module) else list(ast.walk(ast.parse(path.read_text())))
        names = [ast.unparse(node) for node in nodes if isinstance(node, ast.Attribute | ast.Name)]
        names += [
            f"{node.module}.{each.name}" for node in nodes if isinstance(node, ast.ImportFrom) for each in node.names
        ]
        found.update((module, name) for name in names if re.fullmatch(READS, name))
    assert found == EXCEPTIONS.keys()


def starts_an_absent_path(path, record):
    """Either its folder's check lists its name, or it exists and the whole path has a check."""
    folder, _, name = path.rpartition("/")
    for rest in record.split(format.item(LACKS, folder))[1:]:
        (size,) = struct.unpack_from("=32xQ", rest)
        if os.fsencode(name) in rest[40 : 40 + size].split(b"\0") or os.fsencode(f"{path}/") in record:
            return True
    return False


def paths_past_the_record(project, words):
    """What strace sees Python use on its way to a record that the record does not name."""
    for path in project.cache.rglob("*.record"):
        path.unlink()
    project.run("strace", "-qq", "-s4096", "-e", "trace=%file", "-o", "../calls", "shim", *words)
    (record,) = (project.store.get(path.name) for path in project.cache.rglob("*.record"))
    # Python's own start is over once it imports the shim.
    calls = project.read("../calls").decode().partition("/crosstool_shim/")[2]
    quoted = re.findall(r'(?m)^(?!getcwd)\w+\((?:AT_FDCWD, )?("(?:[^"\\]|\\.)+")', calls)
    paths = set(map(ast.literal_eval, quoted))
    paths -= {str(project / name) for name in ("main.o", "main.d", "a.out")}
    own = (sys.prefix, sys.base_prefix, REPOSITORY / "wrapper", project.cache, project.top / "locks", project.temporary)
    runtime = r"/proc/(self|\d+)/.*|/sys/fs/cgroup/.*|/etc/(ld\.so\.\w+|localtime)|.*/(locale|gconv)(/.*)?|.*/lib[\w+-]+\.so[.\d]*|.*\.shim-\w+\.tmp"
    installation = {str(top) for each in own for top in (each, *Path(each).parents)}
    return sorted(
        path
        for path in paths - installation
        if os.fsencode(path) + b"\0" not in record
        and not starts_an_absent_path(path, record)
        and not path.startswith(tuple(map(str, own)))
        and not re.fullmatch(runtime, path)
    )


@pytest.mark.toolchains
@pytest.mark.parametrize("compiler", COMPILERS)
def test_strace_sees_no_path_of_a_hit_that_its_record_lacks(project, compiler):
    rule = "rules: [{id: a, reason: b, when: {source: 'src/**'}, add: ['@more']}]"
    project.write({f"src/{compiler.source}": "#include <stddef.h>\n", "shim.yaml": rule, "flags": "-DA", "more": "-DB"})
    words = compiler.command("@flags", "-Iinc", "-MD", source=f"src/{compiler.source}")
    project.build(*words)
    assert paths_past_the_record(project, words) == []


@pytest.mark.toolchains
def test_strace_sees_no_path_of_a_link_that_its_record_lacks(project):
    project.write({"main.cpp": "int main() {}", "libscript.so": "INPUT(-lm)"}).run(*GCC.command())
    words = ["shim-c++", "main.o", "-L.", "-lscript"]
    support.wait_until(lambda: not starts_python(project, *words)[0])
    assert paths_past_the_record(project, words) == []


@pytest.fixture
def editable(project):
    """A copy of the package, behind the launcher."""
    top = project.top / "editable"
    for name in ("wrapper", "flag_rules"):
        shutil.copytree(REPOSITORY / name, top / name)
    (top / "bin").mkdir()
    shutil.copy(BIN / "shim", top / "bin")
    script = f"#!{sys.executable}\nimport sys\nsys.path.insert(0, '{top}/wrapper')\nfrom crosstool_shim.entry import shim\nshim()\n"
    (top / "bin/shim-python").write_text(script)
    (top / "bin/shim-python").chmod(0o755)
    project.write({"main.cpp": "int value = VALUE;\n", "value": "1"}).first_on_path(top / "bin")
    return top / "wrapper/crosstool_shim"


@pytest.mark.toolchains
@pytest.mark.parametrize(
    "reading",
    [
        "__import__('pathlib').Path('value').read_text()",
        "os.read(os.open('value', os.O_RDONLY), 9).decode()",
        "len(list(os.scandir('.')))",
    ],
    ids=["pathlib", "os.open", "scandir"],
)
def test_a_read_past_the_interface_leaves_no_record(project, editable, reading):
    planner = editable / "driver/planner.py"
    line = "        paths = (arg.words[0]"
    planner.write_text(
        planner.read_text().replace(
            line, f'        self.args.append(gcc_parser.make(f"-DVALUE={{{reading}}}"))\n{line}'
        )
    )
    assert [starts_python(project, *GCC.command())[0] for _ in range(3)] == [True] * 3


@pytest.mark.toolchains
@pytest.mark.parametrize("name", ["compilers/gcc/backend.py", "util/yaml_tree.py", "cli/report/tables.py"])
def test_records_and_memos_expire_with_any_of_the_shims_code(project, editable, name):
    words = GCC.command("-DVALUE=1")
    assert [starts_python(project, *words)[0] for _ in range(2)] == [True, False]
    memos = set(project.cache.rglob("*.memo"))
    with open(editable / name, "a") as file:
        file.write("# edited\n")
    assert starts_python(project, *words)[0]
    assert set(project.cache.rglob("*.memo")) > memos
    assert project.last("main.o").outcome == "hit"


@pytest.mark.parametrize("head", [files.head, System().head])
def test_a_device_or_a_pipe_is_never_read(head, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert head(str(tmp_path / "pipe"), -1) == b""
    assert head("/dev/zero", 8) == b""
