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


class Workspace(Project):
    def __init__(self, top, *, example="bazel", bzlmod=False):
        super().__init__(top)
        self.example(example)
        self.options = ["--repository_disable_download", "--spawn_strategy=linux-sandbox", "--verbose_failures"]
        for name, files in STAND_INS.items():
            packages = {re.sub(r"[^/]*$", "BUILD", path, count=1): "" for path in files}
            marks = {"WORKSPACE": "", "MODULE.bazel": f'module(name = "{name}")'}
            self.write({f"../{name}/{path}": text for path, text in {**files, **packages, **marks}.items()})
        if bzlmod:
            self._stand_in_for_modules()
        else:
            (self / "MODULE.bazel").unlink()
            self.write(
                {"WORKSPACE": "\n".join(f'local_repository(name = "{name}", path = "../{name}")' for name in STAND_INS)}
            )
            self.options.append("--noenable_bzlmod")

    @property
    def install(self):
        return next(path for path in toolchains.path("bazel").glob("share/bazel/install/*") if path.is_dir())

    def _stand_in_for_modules(self):
        """Bazel's own module names more. Only `platforms` needs any content, and Bazel carries that."""
        shutil.copytree(self.install / "platforms", self.top / "platforms")
        host = 'use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")'
        self.write({"../platforms/MODULE.bazel": f'module(name = "platforms")\n{host}'})
        lines = ['module(name = "example")']
        for name in re.findall(
            r'bazel_dep\(name = "([\w-]+)"', (self.install / "embedded_tools/MODULE.bazel").read_text()
        ):
            if not (self.top / name).exists():
                self.write({f"../{name}/MODULE.bazel": f'module(name = "{name}")'})
            lines.append(f'local_path_override(module_name = "{name}", path = "../{name}")')
        self.write({"MODULE.bazel": "\n".join(lines), "../rules_java/toolchains/BUILD": "", "WORKSPACE.bzlmod": ""})
        self.options += ["--lockfile_mode=off", f"--registry={(self.top / 'no-registry').as_uri()}"]

    def bazel(self, command, *words, **options):
        prefix = toolchains.path("bazel")
        start = [
            prefix / "bin/bazel-real",
            f"--install_base={self.install}",
            f"--output_user_root={self.top / 'bazel'}",
        ]
        start += ["--nohome_rc", "--nosystem_rc", "--max_idle_secs=300", "--host_jvm_args=-XX:TieredStopAtLevel=1"]
        own = self.options if command in ("build", "run") else []
        # What was in force at init must not be needed again.
        env = {"JAVA_HOME": prefix / "lib/jvm", "SHIM_CACHE_DIR": None, "TMPDIR": None, **options.pop("env", {})}
        return self.run(*start, command, *own, *words, env=env, **options)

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
