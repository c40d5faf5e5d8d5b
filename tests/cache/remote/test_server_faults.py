"""A server that is down, slow, hung, full or wrong changes no object and fails no build."""

import json
import os
import signal
import threading
import time
from pathlib import Path

import pytest
import zstandard

import servers
from crosstool_shim.cache.local import layout
from crosstool_shim.cache.local.store import Store, encode_json
from crosstool_shim.cache.remote import health
from crosstool_shim.cache.remote.health import Use
from crosstool_shim.cache.remote.shared_cache import SharedCache
from crosstool_shim.cache.remote.transports import folder
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.model import address
from crosstool_shim.util import files
from machines import build, compile_words, machine, trouble

SCHEMES = ["redis://127.0.0.1:{}", "http://127.0.0.1:{}", "s3://a?endpoint=http://127.0.0.1:{}", "grpc://127.0.0.1:{}"]


def served_by(tmp_path, url, port):
    return machine(tmp_path, "only", SHIM_REMOTE_CACHE=url.format(port), SHIM_REMOTE_TIMEOUT="0.5")


@pytest.mark.parametrize("url", SCHEMES)
def test_a_server_that_is_down_shows_in_the_stats(tmp_path, url):
    project = machine(tmp_path, "only", SHIM_REMOTE_CACHE=url.format(port := servers.free_port()))
    assert build(project) == "miss" and "remote_down" in trouble(project)
    shown = project.printed("shim", "stats")
    assert "could not be reached" in shown and f"127.0.0.1:{port}, reading" in shown


@pytest.mark.parametrize("url", SCHEMES)
def test_only_the_first_compile_waits_for_a_hung_server(tmp_path, url):
    with servers.scripted(lambda connection: None) as (port, connections):
        project = served_by(tmp_path, url, port)
        assert [build(project, f"-DN={number}") for number in range(4)] == ["miss"] * 4
        assert len(connections) == 1
    assert (project.counters()["trouble.remote_timeout"], project.counters()["trouble.remote_paused"]) == (1, 3)


def test_pauses_grow_and_one_process_tries_again(project, monkeypatch):
    now = [time.time()]
    monkeypatch.setattr(time, "time", lambda: now[0])

    def process():
        return health.Health(project.store, address.parse("redis://cache"), Use.READING)

    for each in [process() for _ in range(20)]:
        each.failed("hung", pause=True)
    for pause in (*health.PAUSES_SECONDS, health.PAUSES_SECONDS[-1]):
        now[0] += pause - 1
        assert not process().admits()
        now[0] += 2
        first = process()
        assert first.admits() and not process().admits()
        first.failed("hung", pause=True)
    now[0] -= 86400
    assert process().admits()


def endless(start, piece, pause):
    def answer(connection):
        connection.sendall(start)
        while True:
            connection.sendall(piece)
            time.sleep(pause)

    return answer


@pytest.mark.parametrize(
    ("url", "answer", "counter"),
    [
        (SCHEMES[0], endless(b"$60000\r\n", b"x", 0.05), "remote_timeout"),
        (SCHEMES[0], endless(b"$99999999999\r\n", bytes(1 << 16), 0), "remote_damaged"),
        (SCHEMES[0], endless(b"", b"*" * 4096, 0), "remote_error"),
        (SCHEMES[1], endless(b"HTTP/1.1 200 OK\r\nA: ", b"x", 0.05), "remote_timeout"),
        (SCHEMES[1], endless(b"HTTP/1.0 200 OK\r\n\r\n", bytes(1 << 16), 0), "remote_damaged"),
        (
            SCHEMES[1],
            endless(b"HTTP/1.1 302 Found\r\nLocation: /a\r\nContent-Length: 0\r\n\r\n", b"", 1),
            "remote_error",
        ),
        (SCHEMES[3], endless(b"", b"not HTTP/2", 0), "remote_down"),
    ],
    ids=["trickle", "huge", "not redis", "endless header", "endless body", "redirect", "not grpc"],
)
def test_a_server_that_answers_wrongly(tmp_path, url, answer, counter):
    with servers.scripted(answer) as (port, _):
        project = served_by(tmp_path, url, port)
        assert build(project) == "miss" and counter in trouble(project)


def test_a_server_that_hangs_only_on_writes_is_still_read(tmp_path):
    def answer(connection):
        while connection.recv(1 << 16).startswith(b"GET"):
            connection.sendall(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")

    with servers.scripted(answer) as (port, connections):
        project = served_by(tmp_path, SCHEMES[1], port)
        assert [build(project, f"-DN={number}") for number in range(3)] == ["miss"] * 3
    assert project.counters()["trouble.remote_timeout"] == 1 and len(connections) == 3


def test_a_server_that_is_slow_twice_running_is_left_alone(tmp_path):
    def answer(connection):
        while connection.recv(1 << 16):
            time.sleep(1.7)
            connection.sendall(b"$-1\r\n")

    with servers.scripted(answer) as (port, connections):
        env = {"SHIM_REMOTE_TIMEOUT": "6", "SHIM_REMOTE_READ_ONLY": "1"}
        project = machine(tmp_path, "only", SHIM_REMOTE_CACHE=SCHEMES[0].format(port), **env)
        assert [build(project, f"-DN={number}") for number in range(3)] == ["miss"] * 3
    assert trouble(project) == {"remote_slow", "remote_paused"} and len(connections) == 2


@pytest.mark.toolchains
def test_a_full_server_and_one_that_comes_back(tmp_path):
    with servers.redis(tmp_path, "--maxmemory", "1") as server:
        project = machine(tmp_path, "only", server)
        assert build(project) == "miss" and trouble(project) == {"remote_full"}
    build(project, "-O1")
    with servers.redis(tmp_path, port=server.port):
        build(project, "-O2")
    # The two results that it missed are sent with the third.
    assert project.counters()["remote.stored"] == 3 and "Last error" not in project.printed("shim", "stats")


@pytest.mark.toolchains
def test_the_doctor_shows_a_stopped_server_and_ends_its_pause(tmp_path):
    def check():
        done = project.attempt(
            "shim", "doctor", "--json", env=dict.fromkeys(("SHIM_NVCC", "SHIM_HIPCC", "SHIM_SYCL"), "/none")
        )
        return next(each for each in json.loads(done.stdout)["checks"] if each["name"] == "shared cache")

    with servers.redis(tmp_path) as server:
        project = machine(tmp_path, "only", server, SHIM_REMOTE_TIMEOUT="1")
        server.process.send_signal(signal.SIGSTOP)
        assert "kept us waiting" in check()["error"]
        server.process.send_signal(signal.SIGCONT)
        assert check()["status"] == "ok"
        assert build(project) == "miss" and project.counters()["remote.stored"] == 1


def bomb(name):
    frame = bytearray(zstandard.compress(bytes(1 << 17)))
    assert frame[4] >> 6 == 2  # The size has four bytes.
    frame[5:9] = b"\xff" * 4
    return layout.seal(name, bytes(frame))


DAMAGE = {
    "cut": lambda name, data: data[:-5],
    "flipped": lambda name, data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
    "empty": lambda name, data: b"",
    "sound, and of other content": lambda name, data: Store("", 0, False).sealed(name, b'["../../../escaped.entry"]'),
    "bomb": lambda name, data: bomb(name),
}


def test_each_file_may_be_damaged_and_is_then_replaced(tmp_path):
    with servers.shared_folder(tmp_path) as server:
        build(machine(tmp_path, "first", server))
        for number, (kind, damage) in enumerate((kind, each) for kind in ("index", "entry", "blob") for each in DAMAGE):
            for path in Path(server.url).glob(f"v1/*/*.{kind}"):
                path.write_bytes(DAMAGE[damage](path.name, path.read_bytes()))
            project = machine(tmp_path, f"machine-{number}", server)
            assert build(project) == "miss" and trouble(project) == {"remote_damaged"}, (kind, damage)
        assert build(machine(tmp_path, "last", server)) == "hit"


@pytest.mark.parametrize(
    "forge",
    [
        lambda outputs: {**outputs, "../escaped": outputs["output"]},
        lambda outputs: {**outputs, ".dwo": outputs["output"]},
        lambda outputs: {"depfile": outputs["depfile"]},
        lambda outputs: {"output": "../../../etc/passwd"},
        lambda outputs: list(outputs),
    ],
)
def test_an_entry_can_write_only_this_calls_outputs(tmp_path, forge):
    with servers.shared_folder(tmp_path) as server:
        build(machine(tmp_path, "first", server))
        shared = Store(server.url, 1 << 30, False)
        (index,) = Path(server.url).glob("v1/*/*.index")
        entry = json.loads(shared.get(json.loads(shared.get(index.name))[0]))
        forged = encode_json({**entry, "outputs": forge(entry["outputs"])})
        shared.put(name := f"{files.digest(forged)}.entry", forged)
        shared.put(index.name, encode_json([name]))
        project = machine(tmp_path, "second", server)
        assert project.build(*compile_words(project)) == "miss"
        assert not [*tmp_path.rglob("*escaped*"), *tmp_path.rglob("*.dwo")]


def test_other_work_goes_on_while_an_output_is_fetched(project, monkeypatch):
    monkeypatch.chdir(project.path)
    monkeypatch.setattr(os, "environ", {**project.env, "SHIM_REMOTE_CACHE": str(project.top / "shared")})
    has_worked, order = threading.Event(), []

    def slowly(client, names, limit):
        has_worked.wait(10)
        order.append("answered")
        return [None]

    monkeypatch.setattr(folder.Client, "get", slowly)
    shared = SharedCache(load_settings(), project.store)
    shared.bring(["0" * 40 + ".blob"], lambda answered: (order.append("worked"), has_worked.set()))
    assert order == ["worked", "answered"]
