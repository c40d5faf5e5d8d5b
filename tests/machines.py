from support import Project

FILES = {
    "shim.yaml": "",
    "main.cpp": "#include <cstdio>\n#include <own.h>\n#warning mind this\nint main() { puts(TEXT); }\n",
    "inc/own.h": '#define TEXT "one"\n',
}


def machine(top, name, server=None, files=FILES, **env):
    """A checkout at a path of its own, with an empty local cache."""
    project = Project(top / name, f"checkout-of-{name}").write(files)
    # The tests share few cores with their servers.
    project.env.update(
        {"SHIM_REMOTE_TIMEOUT": "30", **({"SHIM_REMOTE_CACHE": server.url, **server.env} if server else {}), **env}
    )
    return project


def compile_words(project, *flags):
    return ["g++", *flags, "-I", project / "inc", "-MD", "-c", project / "main.cpp", "-o", "main.o"]


def build(project, *flags, **options):
    """The outcome of a compile that gave just what the plain compiler gives."""
    plain = project.run(*compile_words(project, *flags), **options)
    expected = project.read("main.o"), project.read("main.d").replace(b"\\\n", b"").split(), plain.stderr
    for name in ("main.o", "main.d"):
        (project / name).unlink()
    done = project.run("shim", *compile_words(project, *flags), **options)
    assert (project.read("main.o"), project.read("main.d").replace(b"\\\n", b"").split(), done.stderr) == expected
    return project.last("main.o").outcome


def trouble(project):
    return {name.partition(".")[2] for name in project.counters() if name.startswith("trouble.")}
