"""One workspace under Bazel's own toolchain and under the shim's: the same commands, programs and failures."""

import json

import pytest

from bazel_workspace import workspace

pytestmark = pytest.mark.matrix

FILES = {
    "BUILD": """
cc_library(name = "plugin", srcs = ["plugin.cc"], alwayslink = True)
cc_library(name = "inner", srcs = ["inner.c"], hdrs = ["inner.h"])
cc_library(name = "outer", srcs = ["outer.cc"], hdrs = ["outer.h"], deps = [":inner"])
cc_binary(name = "app", srcs = ["app.cc"], deps = [":outer", ":plugin"])
cc_test(name = "test", srcs = ["app.cc"], deps = [":outer", ":plugin"])
cc_binary(name = "skips_a_layer", srcs = ["skips.cc"], deps = [":outer"])
cc_library(name = "bad_header", hdrs = ["bad.h"])
cc_binary(name = "overflow", srcs = ["overflow.c"])
cc_library(name = "twin", srcs = ["twin.c"])
cc_static_library(name = "archive", deps = [":outer"])
cc_static_library(name = "clash", deps = [":inner", ":twin"])
platform(name = "arm", constraint_values = ["@platforms//cpu:aarch64", "@platforms//os:linux"])
""",
    "plugin.cc": '#include <cstdio>\nstatic int registered = std::puts("registered");\n',
    "inner.h": "int inner(void);\n",
    "inner.c": '#include "inner.h"\nint inner(void) { return 20; }\n',
    "twin.c": "int inner(void) { return 1; }\n",
    "outer.h": "int outer();\n",
    "outer.cc": 'extern "C" {\n#include "inner.h"\n}\n#include "outer.h"\nint outer() { return inner() + 22; }\n',
    "app.cc": '#include <iostream>\n#include "outer.h"\nint main() { std::cout << outer() << __DATE__ << __cplusplus; }\n',
    "skips.cc": '#include "inner.h"\nint main() {}\n',
    "bad.h": "undeclared_type value;\n",
    "overflow.c": "#include <stdlib.h>\nint main(int n, char **v) { char *p = malloc(1); p[n] = 0; n += 0x7fffffff; free(p); return 0; }\n",
}
#: A target, the options, and the compilers under which Bazel's own toolchain builds it.
BOTH = ("gcc", "clang-15")
CASES = {
    "static": ("app", [], BOTH),
    "dynamic": ("app", ["--dynamic_mode=fully"], BOTH),
    "cc_test": ("test", [], BOTH),
    "opt": ("app", ["-c", "opt"], BOTH),
    "fully static": ("app", ["--features=fully_static_link"], BOTH),
    "fission": ("app", ["-c", "dbg", "--fission=yes"], BOTH),
    "coverage": ("app", ["--collect_code_coverage", "--instrumentation_filter=//"], BOTH),
    "asan": ("overflow", ["--features=asan"], BOTH),
    "ubsan": ("overflow", ["--features=ubsan"], BOTH),
    "thin_lto": ("app", ["-c", "opt", "--features=thin_lto"], ["clang-15"]),
    "layers kept": ("app", ["--features=layering_check"], BOTH),
    "layers kept, C++20": ("app", ["--features=layering_check", "--repo_env=BAZEL_CXXOPTS=-std=c++20"], BOTH),
    "layer skipped": ("skips_a_layer", ["--features=layering_check"], ["gcc"]),
    "good headers": ("outer", ["--features=parse_headers", "--process_headers_in_dependencies"], BOTH),
    "bad header": ("bad_header", ["--features=parse_headers", "--process_headers_in_dependencies"], []),
    "archive": ("archive", [], BOTH),
    "archive with a clash": ("clash", [], []),
    "foreign platform": ("app", ["--platforms=//:arm"], []),
}


@pytest.fixture(scope="module", params=[(7, "gcc"), (7, "clang-15"), (8, "gcc"), (8, "clang-15")], ids=str)
def project(request, tmp_path_factory):
    version, compiler = request.param
    with workspace(tmp_path_factory.mktemp("parity"), example=None, version=version) as made:
        made.write(FILES).env.update(CC=compiler, BAZEL_CXXOPTS="-std=c++17")
        made.options.append("--experimental_cc_static_library")
        made.run("shim", "bazel", "init")
        yield made


def behaviour(project, target, options):
    """Whether it builds, and what the program then does."""
    if project.try_bazel("build", *options, f"//:{target}").returncode:
        return "fails"
    if not (project / "bazel-bin" / target).is_file():
        return "builds"
    done = project.attempt(project / "bazel-bin" / target, env={"GCOV_PREFIX": project.top / "coverage"})
    return done.returncode, done.stdout, "Sanitizer" in done.stderr or "runtime error" in done.stderr


def test_the_same_builds_fail_and_the_programs_do_the_same(project):
    own, ours = (
        {name: behaviour(project, target, [*config, *options]) for name, (target, options, _) in CASES.items()}
        for config in ([], ["--config=shim"])
    )
    assert ours == own
    assert {name for name in CASES if own[name] != "fails"} == {
        name for name, case in CASES.items() if project.env["CC"] in case[2]
    }


@pytest.mark.parametrize("mode", ["fastbuild", "opt", "dbg"])
def test_the_commands_are_the_same(project, mode):
    def commands(*config):
        query = 'mnemonic("CppCompile|CppLink", deps(//:app))'
        actions = json.loads(project.bazel("aquery", *config, "-c", mode, "--output=jsonproto", query).stdout)[
            "actions"
        ]
        return sorted([word for word in map(comparable, action["arguments"][1:]) if word] for action in actions)

    def comparable(word):
        """-B would make hipcc and icpx take the host's tools, and -pass-exit-codes only changes a failure's status."""
        if word.startswith(("-B", "-pass-exit-codes")):
            return ""
        return "-fuse-ld=lld" if word.startswith("-fuse-ld=") and "lld" in word else word

    assert commands("--config=shim") == commands()
