"""100 C++ files under `shim run` and `make -j2`, as a share of ccache's wall time; and a miss on a large object"""

import functools
import itertools
import os
import shutil
import time

import servers
import toolchains
from benchmarks.hits import installed
from benchmarks.timing import cost_of, medians
from support import Project

ROUNDS = int(os.environ.get("ROUNDS", "5"))
HEADER = "#include <algorithm>\n#include <map>\n#include <string>\n#include <vector>\nusing Table = std::map<std::string, int>;\n"
SOURCE = '#include "table.h"\nint count_N(Table &table, std::vector<int> &v) { std::sort(v.begin(), v.end()); return table["N"] + v[N]; }\n'
FILES = {f"src/{number}.cpp": SOURCE.replace("N", str(number)) for number in range(100)}
FILES |= {".git": "", "include/table.h": HEADER}
FILES["Makefile"] = "all: $(patsubst %.cpp,%.o,$(wildcard src/*.cpp))\nCXXFLAGS = -O2 -Iinclude -MD\n"
LARGE = 'asm(".data; .fill 150000000, 1, 7");\n'


def run(project):
    shim, ccache = installed(project) / "shim", toolchains.path("peers") / "bin/ccache"
    builds = {
        "ccache": ["make", "-j2", f"CXX={ccache} g++"],
        "shim": [shim, "run", "--", "make", "-j2"],
        "shim, with no fork server": ["env", "SHIM_FORK_SERVER=0", shim, "run", "--", "make", "-j2"],
    }
    builds = {name: words for name, words in builds.items() if name in os.environ.get("ONLY", name).split(";")}
    numbers, env = itertools.count(), {"CCACHE_DIR": project.top / "ccache"}

    def compare(title, rounds, *, empties_caches):
        checkouts = [Project(project.top, f"c{next(numbers)}").write(FILES) for _ in range(rounds * len(builds))]
        time.sleep(2)  # ccache does not trust a file that is newer.

        def empty():
            for folder in (project.cache, env["CCACHE_DIR"]) if empties_caches else ():
                shutil.rmtree(folder, ignore_errors=True)

        work = {name: lambda words=words: checkouts.pop().run(*words, env=env) for name, words in builds.items()}
        times = medians(work, rounds, empty)
        shares = (f"{name} {each:.2f} s ({each / times['ccache']:.2f})" for name, each in times.items())
        print(f"{title}: {', '.join(shares)}", flush=True)

    def fill():
        for words in list(builds.values())[:2]:
            Project(project.top, f"c{next(numbers)}").write(FILES).run(*words, env=env)

    compare("cold", 1, empties_caches=True)
    fill()
    compare("hits in a fresh checkout", ROUNDS, empties_caches=False)
    with servers.redis(project.top, password="") as server:
        env.update(SHIM_REMOTE_CACHE=server.url, CCACHE_REMOTE_STORAGE=server.url)
        project.run(shim, "cache", "push", env=env)
        shutil.rmtree(env["CCACHE_DIR"])
        fill()
        compare("from Redis, with an empty local cache", ROUNDS, empties_caches=True)
        assert project.counters()["remote.hits"] == 100 or list(builds)[-1] == "ccache"
    project.write({"large.c": LARGE})
    for name, launcher in (("plain", []), ("shim", [shim]), ("ccache", [ccache])):
        work = functools.partial(project.run, *launcher, "gcc", "-c", "large.c", env={"CCACHE_DIR": env["CCACHE_DIR"]})
        print(f"a miss on an object of 150 MB: {name} {cost_of(work, 0).cpu_seconds:.2f} CPU seconds")
