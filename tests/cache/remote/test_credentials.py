"""TLS is verified, and a secret goes to its own server and nowhere else."""

import base64
import json
import os

import pytest
import zstandard

import servers
from crosstool_shim.compilers.vocabulary import VOCABULARY
from crosstool_shim.config import schema
from crosstool_shim.model import address
from machines import FILES, build, compile_words, machine, trouble
from servers import SECRET


@pytest.mark.toolchains
@pytest.mark.parametrize("start", [servers.redis, servers.nginx])
def test_tls_is_verified(tmp_path, start):
    with start(tmp_path) as server:
        trusting = {"SHIM_REMOTE_CACHE": server.secure_url, "SHIM_REMOTE_CA_FILE": tmp_path / "server.crt"}
        assert [build(machine(tmp_path, name, **trusting)) for name in "ab"] == ["miss", "hit"]
        misnamed = {**trusting, "SHIM_REMOTE_CACHE": server.secure_url.replace("127.0.0.1", "localhost")}
        for name, env in (("c", {"SHIM_REMOTE_CACHE": server.secure_url}), ("d", misnamed)):
            assert build(project := machine(tmp_path, name, **env)) == "miss" and trouble(project) == {"remote_tls"}


@pytest.mark.toolchains
def test_grpc_with_tls_a_token_and_a_clients_certificate(tmp_path):
    with servers.buildbox(tmp_path) as behind, servers.nginx(tmp_path, in_front_of=behind.port) as server:
        env = {
            "SHIM_REMOTE_CACHE": server.secure_url,
            "SHIM_REMOTE_TOKEN": SECRET,
            "SHIM_REMOTE_HEADERS": "x-api-key=key",
        }
        env.update(SHIM_REMOTE_CA_FILE=tmp_path / "server.crt", SHIM_REMOTE_CLIENT_CERT=tmp_path / "client.pem")
        assert [build(machine(tmp_path, name, **env)) for name in "ab"] == ["miss", "hit"]
        refusals = dict.fromkeys(("SHIM_REMOTE_TOKEN", "SHIM_REMOTE_HEADERS"), "remote_refused")
        for left_out, counter in {"SHIM_REMOTE_CA_FILE": "remote_tls", **refusals}.items():
            project = machine(tmp_path, left_out, **{**env, left_out: None})
            assert build(project) == "miss" and trouble(project) == {counter}


@pytest.mark.toolchains
@pytest.mark.parametrize(("login", "token"), [("builder", "its-own"), ("default-password", "the-farms")])
def test_one_word_in_a_redis_address_is_a_user_or_else_the_password(tmp_path, login, token):
    with servers.redis(
        tmp_path, "--user", "builder", "on", ">its-own", "~*", "+@all", password="default-password"
    ) as server:
        env = {"SHIM_REMOTE_CACHE": f"redis://{login}@127.0.0.1:{server.port}", "SHIM_REMOTE_TOKEN": token}
        assert [build(machine(tmp_path, name, **env)) for name in "ab"] == ["miss", "hit"]


def requests_seen(tmp_path, url, *, user_file="", files=FILES, **env):
    seen = []

    def answer(connection):
        seen.append(request := connection.recv(1 << 16))
        quoted = request.replace(b"\r\n", b" ")
        connection.sendall(
            b"-NOAUTH %b\r\n" % quoted if b"HTTP" not in request else b"HTTP/1.0 401 %b\r\n\r\n" % quoted
        )
        connection.close()

    with servers.scripted(answer) as (port, _):
        env = {name: value.format(port) for name, value in env.items()}
        project = machine(
            tmp_path, "only", None, {**files, "shim.yaml": f"remote:\n  cache: {url.format(port)}\n"}, **env
        )
        project.write({"../config/shim/shim.yaml": user_file.replace("PORT", str(port))})
        done = project.run("shim", *compile_words(project))
    assert seen and trouble(project) == {"remote_refused"}
    return project, b"".join(seen), done.stderr


@pytest.mark.parametrize("url", ["redis://127.0.0.1:{}", "http://127.0.0.1:{}", "s3://a?endpoint=http://127.0.0.1:{}"])
def test_a_server_that_only_the_project_names_gets_no_credentials(tmp_path, url):
    own = f"remote:\n  cache: 'http://me:{SECRET}@127.0.0.1:1'\n"
    env = {"SHIM_REMOTE_TOKEN": SECRET, "AWS_ACCESS_KEY_ID": "KEYID", "AWS_SECRET_ACCESS_KEY": SECRET}
    project, seen, _ = requests_seen(tmp_path, url, user_file=own, **env, SHIM_REMOTE_HEADERS="x-auth=key")
    assert b"AUTH" not in seen.upper() and "only the project names it" in project.printed("shim", "stats")


def test_the_user_vouches_for_a_projects_server_by_naming_it_too(tmp_path):
    own = f"remote:\n  cache: 'http://me:{SECRET}@127.0.0.1:PORT/other'\n"
    assert base64.b64encode(f"me:{SECRET}".encode()) in requests_seen(tmp_path, "http://127.0.0.1:{}", user_file=own)[1]


def test_credentials_in_a_projects_file_are_not_used(tmp_path):
    _, seen, printed = requests_seen(tmp_path, "redis://:hunter2@127.0.0.1:{}")
    assert b"hunter2" not in seen and "shim.yaml:2: credentials" in printed and "hunter2" not in printed


def test_s3_keys_come_from_a_profile_too(tmp_path):
    (profiles := tmp_path / "aws").write_bytes(
        b"\xef\xbb\xbf[ci]\r\naws_access_key_id = KEYID\r\naws_secret_access_key = a%b\r\n"
    )
    url = "s3://a?endpoint=http://127.0.0.1:{}&region=eu-west-1"
    env = {"SHIM_REMOTE_CACHE": url, "AWS_SHARED_CREDENTIALS_FILE": str(profiles), "AWS_PROFILE": "ci"}
    seen = requests_seen(tmp_path, url, **env)[1]
    assert b"Credential=KEYID/" in seen and b"/eu-west-1/s3/" in seen


@pytest.mark.toolchains
@pytest.mark.parametrize(
    ("user_file", "env"),
    [
        ("", {"SHIM_REMOTE_CACHE": f"redis://me:{SECRET}@127.0.0.1:{{}}"}),
        ("", {"SHIM_REMOTE_CACHE": "redis://127.0.0.1:{}", "SHIM_REMOTE_TOKEN": SECRET}),
        (f"# was {SECRET}\nremote:\n  cache: 'redis://:{SECRET}@127.0.0.1:PORT'\n", {}),
        (f"\ufeff# é\r\nremote: {{token: '{SECRET}', cache: 'redis://127.0.0.1:PORT'}}\r\n", {}),
        ("", {"SHIM_REMOTE_CACHE": "http://127.0.0.1:{}", "SHIM_REMOTE_HEADERS": f"x-api-key={SECRET}"}),
        (f"remote:\n  cache: http://127.0.0.1:PORT\n  headers:\n    a: b\n    x-api-key: '{SECRET}'\n", {}),
        (f"remote:\n  cache: http://127.0.0.1:PORT\n  headers: 'x-api-key={SECRET}'\n", {}),
    ],
)
def test_a_secret_is_in_nothing_that_the_shim_prints_or_writes(tmp_path, user_file, env):
    log = tmp_path / "only/log.json"
    url = "http://127.0.0.1:{}" if "http" in user_file else "redis://127.0.0.1:{}"
    project, seen, printed = requests_seen(tmp_path, url, user_file=user_file, **env, SHIM_LOG=str(log))
    assert SECRET.encode() in seen
    project.run("shim", *compile_words(project), env={"SHIM_LOG": None})  # Leaves a record for the launcher.
    commands = [["config"], ["config", "--json"], ["stats"], ["why", "main.o"], ["report", "--json"], ["cmake", "init"]]
    commands += [["--explain", "--json", *compile_words(project)], ["crosstool", "cuda", "-o", "wrapper"]]
    assert SECRET not in printed + "".join(project.printed("shim", *words) for words in commands)
    project.run("./wrapper", "-Iinc", "-c", "main.cpp")
    for path in (path for path in project.top.rglob("*") if path.is_file() and "config" not in path.parts):
        data = path.read_bytes()
        data = zstandard.decompress(data[24:]) if data[24:28] == zstandard.FRAME_HEADER else data
        assert SECRET.encode() not in data, path


@pytest.mark.parametrize(
    "url",
    [
        *(
            f"{start}:{SECRET}@host{end}"
            for start, end in [("ftp://", ""), ("redis:/", ""), ("redis://", ":99999"), ("", "")]
        ),
        "http://host/?token=s3cret",
        "redis://host/name",
        "s3://a?endpoint=http://key:s3cret%40127.0.0.1:1",
        "http://127.0.0.1:1/cache|read-only",
        "s3://127.0.0.1:9000/bucket",
        "localhost:6379",
        "http://",
    ],
)
def test_a_wrong_address_fails_without_being_quoted(project, url):
    said = project.write({"a.c": ""}).fail("shim", "gcc", "-c", "a.c", env={"SHIM_REMOTE_CACHE": url})
    assert said.startswith("shim: SHIM_REMOTE_CACHE: ") and "s3cret" not in said and os.listdir(project.path) == ["a.c"]


@pytest.mark.parametrize("text", ["token: *s3cret", "token: !s3cret", "{token:s3cret}", "cache: redis:/:s3cret@a"])
def test_a_mistake_in_yaml_quotes_no_secret(project, text):
    said = project.write({"shim.yaml": f"remote:\n  {text}\n"}).fail("shim", "config")
    assert "shim.yaml:2: " in said and "s3cret" not in said


@pytest.mark.toolchains
def test_a_wrapper_takes_a_token_for_the_server_that_it_was_written_with(tmp_path):
    with servers.redis(tmp_path) as server:
        project = machine(tmp_path, "only", server)
        project.run("shim", "crosstool", "cuda", "-o", "wrapper")
        project.run(
            "./wrapper", "-Iinc", "-c", "main.cpp", env={"SHIM_REMOTE_CACHE": None, "SHIM_REMOTE_TOKEN": SECRET}
        )
    assert project.counters()["remote.stored"] == 1


def test_addresses():
    assert address.parse("REDIS://u:p%40@[::1]/3")[:5] == ("redis", "::1", 6379, "3", "u:p%40")
    assert address.parse("grpcs://farm.example/team/a/")[:4] == ("grpcs", "farm.example", 443, "team/a")
    assert address.parse("file:///mnt/a%20b").path == address.parse("/mnt/a b").path
    with pytest.raises(ValueError, match="grpcs://"):
        address.parse("http://farm", address.EXECUTOR_SCHEMES)
    layer = schema.read(b"remote:\n  platform: {OSFamily: linux, image: 'docker://a:1'}", "shim.yaml", VOCABULARY)
    assert json.dumps(layer["values"]["remote.platform"][0]) == '"OSFamily=linux,image=docker://a:1"'
