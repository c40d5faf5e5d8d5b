"""A server gets what was compiled while it was away, or before it existed."""

import pytest

import servers
import support
from machines import build, machine


class Away(servers.Files):
    is_away = True

    def answer(self, *request):
        return (502, b"") if self.is_away else super().answer(*request)


@pytest.fixture
def server():
    with Away() as server:
        yield server


@pytest.mark.parametrize("next_flag", ["-O1", "-O2"], ids=["with a hit", "with another miss"])
def test_a_failed_upload_is_sent_later(tmp_path, server, next_flag):
    ci, developer = (machine(tmp_path, name, SHIM_REMOTE_CACHE=server.url) for name in ("ci", "developer"))
    assert [build(ci, "-O1"), build(ci, "-O1")] == ["miss", "hit"]
    server.is_away = False
    ci.run("shim", "doctor", env=dict.fromkeys(("SHIM_NVCC", "SHIM_HIPCC", "SHIM_SYCL"), "off"))  # Ends any pause.
    build(ci, next_flag)
    assert build(developer, "-O1") == "hit"
    server.requests.clear()
    assert build(ci, "-O1") == "hit" and not server.requests


def test_push_fills_a_new_server_with_every_variant(tmp_path, server):
    own, other = machine(tmp_path, "own"), machine(tmp_path, "other", SHIM_REMOTE_CACHE=server.url)
    variants = [{"inc/own.h": f'#define TEXT "{text}"\n'} for text in ("one", "two")]
    for files in variants:
        build(own.write(files))
    assert "SHIM_REMOTE_CACHE" in own.fail("shim", "cache", "push")
    own.env["SHIM_REMOTE_CACHE"] = server.url
    assert "read-only" in own.fail("shim", "cache", "push", env={"SHIM_REMOTE_READ_ONLY": 1})
    assert "failed after 0 of 1 results" in own.fail("shim", "cache", "push")
    server.is_away = False
    assert "Sent 2 compiles" in own.printed("shim", "cache", "push")
    assert [build(other.write(files)) for files in variants] == ["hit", "hit"]


def test_push_leaves_out_what_is_damaged(tmp_path, server):
    build(own := machine(tmp_path, "own"))
    for blob in own.cache.rglob("*.blob"):
        blob.write_bytes(b"junk")
    server.is_away = False
    assert "Sent 0 compiles" in own.printed("shim", "cache", "push", env={"SHIM_REMOTE_CACHE": server.url})
    assert not server.files


@pytest.mark.toolchains
def test_push_sends_stages_too(tmp_path, server):
    own, other = (machine(tmp_path, name, None, {"shim.yaml": "", "a.cu": support.KERNEL}) for name in "ab")
    own.build("nvcc", "-c", "a.cu", "-o", "a.o")
    server.is_away = False
    own.env["SHIM_REMOTE_CACHE"] = other.env["SHIM_REMOTE_CACHE"] = server.url
    own.run("shim", "cache", "push")
    other.write({"a.cu": support.KERNEL.replace("ok", "edited")}).build("nvcc", "-c", "a.cu", "-o", "a.o")
    assert other.counters()["remote.stage_hits"] >= 1
