"""A hit from Redis with nothing in the local cache, beside ccache's and sccache's; and a hung server"""

import functools
import shutil
import subprocess
import time

import servers
import support
import toolchains
from benchmarks import sources
from benchmarks.timing import medians

ROUNDS = 7
FILES = {"a small C file": ("a.c", sources.SMALL_C), "tile kernels": ("a.cu", sources.edited(sources.TILES))}
FILES["a Thrust sort"] = ("thrust.cu", sources.edited(sources.THRUST))


def run(project):
    peers = toolchains.path("peers") / "bin"
    with servers.redis(project.top, password="") as server:
        project.env.update(SHIM_REMOTE_CACHE=server.url, CCACHE_REMOTE_STORAGE=server.url, SCCACHE_REDIS=server.url)
        project.env.update(CCACHE_DIR=project.top / "ccache", SCCACHE_SERVER_UDS=project.top / "socket")
        project.run(peers / "sccache", "--start-server", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            print("| file | shim | ccache | sccache | the shim's round trips | bytes received |")
            for title, (name, text) in FILES.items():
                compare(project.write({name: text}), title, name, peers)
        finally:
            project.run(peers / "sccache", "--stop-server")
    hung(project)


def compare(project, title, name, peers):
    words = [
        "/usr/bin/gcc" if name.endswith(".c") else support.cuda_root() / "bin/nvcc",
        "-O3",
        "-c",
        name,
        "-o",
        "a.o",
    ]
    launchers = {"shim": "shim", "ccache": peers / "ccache", "sccache": peers / "sccache"}

    def forget_results():
        """What each tool has learnt about the compiler stays, as it does after a build's first file."""
        shutil.rmtree(project.top / "ccache", ignore_errors=True)
        for kind in ("index", "entry", "blob", "record", "stage"):
            for path in project.cache.glob(f"v1/*/*.{kind}"):
                path.unlink()

    project.run("shim", "stats", "--zero")
    for launcher in launchers.values():
        project.run(launcher, *words)
    sent = project.counters()["remote.bytes_sent"]
    project.run("shim", "stats", "--zero")
    contestants = {name: functools.partial(project.run, launcher, *words) for name, launcher in launchers.items()}
    times = medians(contestants, ROUNDS, before=forget_results)
    counts = project.counters()
    assert counts["remote.hits"] == ROUNDS
    cells = [f"{seconds * 1000:.0f} ms" for seconds in times.values()]
    traffic = f"{counts['remote.round_trips'] / ROUNDS:.0f} | {counts['remote.bytes_received'] / ROUNDS / 1000:.0f} kB"
    print(f"| {title} | {' | '.join(cells)} | {traffic} | (the miss sent {sent / 1000:.0f} kB)", flush=True)


def hung(project):
    def twenty(url):
        shutil.rmtree(project.cache)
        start = time.perf_counter()
        for number in range(20):
            project.run("shim", "gcc", f"-DN={number}", "-c", "a.c", env={"SHIM_REMOTE_CACHE": url})
        return time.perf_counter() - start

    with servers.scripted(lambda connection: None) as (port, _):
        for scheme in ("redis", "http", "grpc"):
            print(
                f"20 compiles lose {twenty(f'{scheme}://127.0.0.1:{port}') - twenty(None):.1f} s to a hung {scheme} server"
            )
