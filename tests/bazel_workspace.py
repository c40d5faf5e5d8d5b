"""Bazel with no network: local stand-ins take the place of its own dependencies."""

import contextlib
import re
import shutil

import toolchains
from support import Project


def forwarding(names, body):
    return "".join(f"def {name}(**kwargs):\n    {body.format(name)}\n" for name in names.split())


STAND_INS = {
    "rules_cc": {
        "cc/defs.bzl": forwarding("cc_library cc_binary cc_toolchain cc_toolchain_suite", "native.{}(**kwargs)")
    },
    "bazel_skylib": {"bzl_library.bzl": forwarding("bzl_library", "pass")},
    "rules_python": {"python/defs.bzl": forwarding("py_binary py_test", "pass")},
}
DEBIANS_MODULES = {
    "rules_cc": "rules/cc",
    "platforms": "tools/platforms",
    "bazel_skylib": "tools/skylib",
    "rules_license": "rules/license",
}


class Workspace(Project):
    def __init__(self, top, *, example="bazel", bzlmod=False, version=7):
        super().__init__(top)
        self.prefix = toolchains.path("bazel" if version == 7 else "bazel-8")
        self.install = next(path for path in self.prefix.glob("share/bazel/install/*") if path.is_dir())
        self.options = ["--repository_disable_download", "--spawn_strategy=linux-sandbox", "--verbose_failures"]
        if example:
            self.example(example)
        if version == 7:
            self._add_stand_ins()
        else:
            self._add_debians_modules()
        if bzlmod or version > 7:
            self._override_modules()
        else:
            (self / "MODULE.bazel").unlink(missing_ok=True)
            repositories = (f'local_repository(name = "{name}", path = "../{name}")' for name in STAND_INS)
            self.write({"WORKSPACE": "\n".join(repositories)})
            self.options.append("--noenable_bzlmod")

    def _add_stand_ins(self):
        for name, files in STAND_INS.items():
            packages = {re.sub(r"[^/]*$", "BUILD", path, count=1): "" for path in files}
            marks = {"WORKSPACE": "", "MODULE.bazel": f'module(name = "{name}")'}
            self.write({f"../{name}/{path}": text for path, text in {**files, **packages, **marks}.items()})
        shutil.copytree(self.install / "platforms", self.top / "platforms", dirs_exist_ok=True)
        host = 'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")'
        self.write({"../platforms/MODULE.bazel": f'module(name = "platforms")\n{host}'})

    def _add_debians_modules(self):
        top = toolchains.path("bazel-modules") / "usr/share/bazel"
        for name, folder in DEBIANS_MODULES.items():
            shutil.copytree(top / folder, self.top / name, dirs_exist_ok=True)
        # That release of rules_cc forwards to a rule that Bazel 8 no longer has.
        definitions = self.top / "rules_cc/cc/defs.bzl"
        definitions.write_text(re.sub(r".*native\.cc_proto_library.*\n", "", definitions.read_text()))
        shell_rule = forwarding("sh_binary", 'native.filegroup(name = kwargs["name"])')
        self.write({"../rules_shell/shell/BUILD": "", "../rules_shell/shell/sh_binary.bzl": shell_rule})
        self.options.append("--incompatible_autoload_externally=")

    def _override_modules(self):
        """The modules that Bazel's own one names. Those that C++ does not need are empty."""
        texts = [self.install / "embedded_tools/MODULE.bazel", *self.top.glob("*/MODULE.bazel")]
        names = {name for path in texts for name in re.findall(r'bazel_dep\(name = "([\w-]+)"', path.read_text())}
        lines = ['module(name = "example")', 'bazel_dep(name = "platforms")']
        for name in sorted(names):
            if self.prefix.name != "bazel" and name != "platforms":
                lines.append(f'bazel_dep(name = "{name}")')  # Bazel 8 refuses an override that nothing uses.
            if not (self.top / name / "MODULE.bazel").exists():
                self.write({f"../{name}/MODULE.bazel": f'module(name = "{name}")', f"../{name}/toolchains/BUILD": ""})
            lines.append(f'local_path_override(module_name = "{name}", path = "../{name}")')
        self.write({"MODULE.bazel": "\n".join(lines), "WORKSPACE.bzlmod": ""})
        self.options += ["--lockfile_mode=off", f"--registry={(self.top / 'no-registry').as_uri()}"]

    def try_bazel(self, command, *words, env=None, **options):
        start = [
            self.prefix / "bin/bazel-real",
            f"--install_base={self.install}",
            f"--output_user_root={self.top}/bazel",
        ]
        start += ["--nohome_rc", "--nosystem_rc", "--max_idle_secs=300", "--host_jvm_args=-XX:TieredStopAtLevel=1"]
        own = self.options if command in ("build", "run", "aquery") else []
        # What was in force at init must not be needed again.
        env = {"JAVA_HOME": self.prefix / "lib/jvm", "SHIM_CACHE_DIR": None, "TMPDIR": None, **(env or {})}
        return self.attempt(*start, command, *own, *words, env=env, **options)

    def bazel(self, *words, **options):
        done = self.try_bazel(*words, **options)
        assert done.returncode == 0, done.stderr
        return done

    def app(self, *words):
        """What the program prints, and the compiles that hit and that missed."""
        before = self.counters()
        printed = self.bazel("run", "--config=shim", *words, "//:app").stdout.strip()
        new = {name: count - before.get(name, 0) for name, count in self.counters().items()}
        return printed, new.get("hit", 0), sum(count for name, count in new.items() if name.startswith("miss."))


@contextlib.contextmanager
def workspace(top, **options):
    made = Workspace(top, **options)
    try:
        yield made
    finally:
        made.bazel("shutdown")
