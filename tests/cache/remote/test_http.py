"""What HTTP servers ask of a client: patience, their own headers, and their own names for files."""

import hashlib
import re

import pytest

import servers
from crosstool_shim.cache.remote.reapi import messages_pb2
from crosstool_shim.model import headers
from machines import build, machine, trouble


class Busy(servers.Files):
    """Takes each request at its third try."""

    def answer(self, method, path, headers, body):
        turn = len(self.requests) % 3
        return (
            ((503, b"<Code>SlowDown</Code>"), (500, b""))[turn - 1]
            if turn
            else super().answer(method, path, headers, body)
        )


class BazelRemote(servers.Files):
    """Stands in for bazel-remote, with the checks that its README describes."""

    def answer(self, method, path, headers, body):
        if not (found := re.fullmatch(r"/(?:.*/)?(ac|cas)/([a-f0-9]{64})", path)):
            return 400, b"resource name must be a SHA256 hash in hex"
        if method == "PUT" and found[1] == "cas":
            assert hashlib.sha256(body).hexdigest() == found[2]
        if result := found[1] == "ac" and (body or self.files.get(path)):
            (output,) = messages_pb2.ActionResult.FromString(result).output_files
            blob = self.files.get(path.replace(f"ac/{found[2]}", f"cas/{output.digest.hash}"))
            if blob is None or len(blob) != output.digest.size_bytes:
                return 400 if body else 404, b""
        return super().answer(method, path, headers, body)


def builds(tmp_path, url, names="ab", **env):
    projects = [machine(tmp_path, name, SHIM_REMOTE_CACHE=url, **env) for name in names]
    outcomes = list(map(build, projects))
    assert not any(map(trouble, projects))
    return outcomes


@pytest.mark.parametrize("url", ["{}", "s3://bucket?endpoint={}"])
def test_a_busy_server_is_asked_again(tmp_path, url):
    with Busy() as server:
        assert builds(tmp_path, url.format(server.url)) == ["miss", "hit"]


def test_bazel_remotes_layout_is_found_or_named(tmp_path):
    with BazelRemote() as server:
        assert builds(tmp_path, f"{server.url}/team") == ["miss", "hit"]
        server.requests.clear()
        assert builds(tmp_path, f"{server.url}/team?layout=bazel", "c") == ["hit"]
        assert all(re.match("/team/(ac|cas)/", path) for _, path, _ in server.requests)
        server.files = {path: data for path, data in server.files.items() if "/ac/" in path}
        assert builds(tmp_path, f"{server.url}/team", "de") == ["miss", "hit"]


def test_extra_headers_go_with_each_request(tmp_path):
    with servers.Files() as server:
        assert builds(tmp_path, server.url, SHIM_REMOTE_HEADERS="X-Api-Key=a=b,x-team: c, d") == ["miss", "hit"]
    assert {(each["x-api-key"], each["x-team"]) for _, _, each in server.requests} == {("a=b", "c, d")}


@pytest.mark.parametrize("text", ["hunter2", "a=hunter2\r\nb: c", "a=hunter2é", "Host=hunter2", "a b=hunter2"])
def test_a_wrong_header_is_refused_without_being_quoted(text):
    with pytest.raises(ValueError, match="header") as error:
        headers.parse(text)
    assert "hunter2" not in str(error.value)
