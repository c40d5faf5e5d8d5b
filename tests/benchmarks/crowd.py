"""64 clients on a cache that evicts all the time, with random kills"""

import collections
import concurrent.futures
import os
import random
import signal
import subprocess

CLIENTS, ROUNDS, SOURCES, LIMIT = 64, 25, 80, 600_000


def run(project):
    project.env["SHIM_CACHE_MAX_SIZE"] = str(LIMIT)
    expected = []
    for number in range(SOURCES):
        data = ",".join(map(str, random.Random(number).randbytes(20_000)))
        project.write({f"{number}.c": f'#include "{number}.h"\n', f"{number}.h": f"unsigned char x[] = {{{data}}};\n"})
        project.run("gcc", "-c", f"{number}.c", "-o", "plain.o")
        expected.append(project.read("plain.o"))

    def client(name):
        randomness, seen = random.Random(name), collections.Counter()
        output = project / f"client-{name}.o"
        for _ in range(ROUNDS):
            number = randomness.randrange(SOURCES)
            output.unlink(missing_ok=True)
            with project.start("shim", "gcc", "-c", f"{number}.c", "-o", output, start_new_session=True) as shim:
                try:
                    shim.wait(randomness.uniform(0, 8) if randomness.random() < 0.25 else None)
                except subprocess.TimeoutExpired:
                    os.killpg(shim.pid, signal.SIGKILL)
                messages = shim.communicate()
            right = output.exists() and output.read_bytes() == expected[number]
            if shim.returncode == -signal.SIGKILL:
                seen["killed, leaving a partial object" if output.exists() and not right else "killed"] += 1
            else:
                seen["right" if right and not shim.returncode and not any(messages) else "WRONG OR FAILED"] += 1
        return seen

    with concurrent.futures.ThreadPoolExecutor(CLIENTS) as pool:
        seen = sum(pool.map(client, range(CLIENTS)), collections.Counter())
    print(dict(seen), project.counters(), sep="\n")
    size = sum(path.stat().st_size for path in project.cache.glob("v1/??/*"))
    print(f"size {size} of {LIMIT};", project.printed("shim", "cache", "verify").partition(": ")[2])
    assert not seen["WRONG OR FAILED"]
