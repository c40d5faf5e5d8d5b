"""S3's region, endpoint and keys come from where AWS's tools take them. Loopback mocks stand in for AWS."""

import datetime
import json
import os
import re
import urllib.parse

import pytest

import servers
from crosstool_shim.cache.remote import aws_sessions
from crosstool_shim.cache.remote.aws import Profile
from crosstool_shim.cache.remote.transports import s3
from crosstool_shim.model import address
from crosstool_shim.model.statistics import RemoteTrouble
from machines import build, compile_words, machine, trouble

KEYS = "aws_access_key_id = {0}\naws_secret_access_key = secret-of-{0}\n"
ROLE = "arn:aws:iam::123456789012:role/builds"


class Aws(servers.Files):
    """A bucket, and the services that hand out temporary keys."""

    lifetime = 3600

    def __init__(self):
        self.issued = []
        super().__init__()

    def answer(self, method, path, headers, body):
        if path.startswith("/bucket/"):
            return super().answer(method, path, headers, body)
        self.issued.append(form := dict(urllib.parse.parse_qsl(body.decode())))
        end = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(seconds=self.lifetime)
        keys = {"AccessKeyId": "TEMPORARY", "SecretAccessKey": "fleeting-secret", "SessionToken": "fleeting-token"}
        if path.startswith("/federation"):
            keys = {name[0].lower() + name[1:]: value for name, value in keys.items()}
            return 200, json.dumps({"roleCredentials": {**keys, "expiration": int(end.timestamp() * 1000)}}).encode()
        keys["Expiration"] = end.strftime("%Y-%m-%dT%H:%M:%SZ")
        if not form:
            return 200, json.dumps({**keys, "Token": keys["SessionToken"]}).encode()
        action, fields = form["Action"], "".join(f"<{name}>{value}</{name}>" for name, value in keys.items())
        result = f"<{action}Result><Credentials>{fields}</Credentials></{action}Result>"
        return 200, f"<{action}Response>{result}</{action}Response>".encode()

    def signers(self):
        """The key and the region of each request to the bucket."""
        signatures = (headers["authorization"] for _, path, headers in self.requests if path.startswith("/bucket/"))
        return {re.search(r"Credential=(\w+)/\d+/([\w-]+)/", each).groups() for each in signatures}


@pytest.fixture
def aws():
    with Aws() as server:
        yield server


def client(tmp_path, aws, config, credentials="", **env):
    project = machine(tmp_path, "only", SHIM_REMOTE_CACHE="s3://bucket", HOME=tmp_path / "only/home")
    project.env.update({name: value.replace("URL", aws.url) for name, value in env.items()})
    return project.write({"../aws/config": config.replace("URL", aws.url), "../aws/credentials": credentials})


def imports_botocore(project, *flags):
    words = compile_words(project, *flags)
    return "botocore" in project.run("shim-python", *words, env={"PYTHONPROFILEIMPORTTIME": 1}).stderr


@pytest.mark.parametrize(
    ("config", "credentials", "env", "signer"),
    [
        ("[default]\nregion = eu-west-1\nendpoint_url = URL", "[default]\n" + KEYS.format("A"), {}, ("A", "eu-west-1")),
        (
            "\ufeff[default]\r\nregion=a-1\r\n[profile ci]\r\nREGION = b-2\r\nservices = own\r\n"
            + KEYS.format("B")
            + "[services own]\r\ns3 =\r\n  endpoint_url = URL\r\n",
            "[default]\n" + KEYS.format("A"),
            {"AWS_PROFILE": "ci"},
            ("B", "b-2"),
        ),
        (
            "[default]\nregion = a-1\nendpoint_url = http://127.0.0.1:1\n" + KEYS.format("A"),
            "",
            {"AWS_REGION": "c-3", "AWS_ENDPOINT_URL_S3": "URL", "AWS_ACCESS_KEY_ID": "C", "AWS_SECRET_ACCESS_KEY": "c"},
            ("C", "c-3"),
        ),
    ],
    ids=["the default profile", "a named profile", "variables win"],
)
def test_static_keys_need_no_botocore(tmp_path, aws, config, credentials, env, signer):
    assert not imports_botocore(project := client(tmp_path, aws, config, credentials, **env))
    assert aws.signers() == {signer} and aws.files and not trouble(project)


SOURCES = {
    "web identity": ("", {"AWS_ROLE_ARN": ROLE, "AWS_WEB_IDENTITY_TOKEN_FILE": "../identity"}),
    "a role": (f"role_arn = {ROLE}\nsource_profile = me\n[profile me]\n" + KEYS.format("OWN"), {}),
    "SSO": ("sso_start_url = start\nsso_region = a-1\nsso_account_id = 1\nsso_role_name = builds", {}),
    "a container": ("", {"AWS_CONTAINER_CREDENTIALS_FULL_URI": "URL/keys"}),
}


def with_temporary_keys(tmp_path, aws, source="a role"):
    config, env = SOURCES[source]
    login = json.dumps({"accessToken": "logged-in", "expiresAt": "2999-01-01T00:00:00Z"})
    project = client(tmp_path, aws, f"[default]\n{config}", AWS_ENDPOINT_URL="URL", **env)
    # The login's file is named by the SHA-1 of "start".
    cached = "../home/.aws/sso/cache/2b020927d3c6eb407223a1baa3d6ce3597a3f88d.json"
    return project.write({"../identity": "a-signed-identity", cached: login})


@pytest.mark.parametrize("source", SOURCES)
def test_temporary_keys_are_fetched_once_and_kept_privately_outside_the_cache(tmp_path, aws, source):
    project = with_temporary_keys(tmp_path, aws, source)
    assert [imports_botocore(project, f"-O{level}") for level in (0, 1)] == [True, False]
    assert len(aws.issued) == 1 and aws.signers() == {("TEMPORARY", "us-east-1")} and not trouble(project)
    assert aws.requests[-1][2]["x-amz-security-token"] == "fleeting-token"
    (kept,) = (path for path in tmp_path.rglob("*") if path.is_file() and b"fleeting-secret" in path.read_bytes())
    assert kept.parent == project.top / "state/shim" and kept.stat().st_mode & 0o777 == 0o600


def test_keys_are_fetched_again_near_their_end_and_for_another_role(tmp_path, aws):
    project, aws.lifetime = with_temporary_keys(tmp_path, aws, "web identity"), 60
    build(project)
    aws.lifetime, asked = 3600, len(aws.issued)
    build(project, "-O1")
    build(project, "-O2", env={"AWS_ROLE_ARN": f"{ROLE}2"})
    assert [form["RoleArn"] for form in aws.issued[asked:]] == [ROLE, f"{ROLE}2"]


def test_a_role_without_botocore_says_what_to_install(tmp_path, aws):
    project = with_temporary_keys(tmp_path, aws).write({"hidden/botocore.py": "raise ImportError"})
    done = project.run("shim-python", *compile_words(project), env={"PYTHONPATH": "hidden"})
    assert done.stderr.count("crosstool-shim[s3]") == 1 and not aws.requests


@pytest.mark.parametrize(
    ("config", "said"),
    [
        (f"[default]\nrole_arn = {ROLE}\nsource_profile = nobody", "nobody"),
        (f"[default]\nrole_arn = {ROLE}\nmfa_serial = 1", "MFA code"),
        ("aws_secret_access_key = hunter2", "not in the form"),
    ],
)
def test_a_profile_that_gives_no_keys_fails_no_build(tmp_path, aws, config, said):
    project = client(tmp_path, aws, config, AWS_ENDPOINT_URL="URL")
    assert build(project) == "miss"
    shown = project.printed("shim", "stats")
    assert said in shown and "hunter2" not in shown


@pytest.mark.parametrize("bucket", ["bucket", "my.bucket", "fast--usw2-az1--x-s3"])
@pytest.mark.parametrize(
    "config",
    [
        "",
        *(
            f"region = {name}"
            for name in ("eu-west-1", "cn-north-1", "us-gov-west-1", "eusc-de-east-1", "us-iso-east-1")
        ),
        "region = fips-us-east-2",
        "s3_us_east_1_regional_endpoint = regional",
        "region = us-west-2\nuse_fips_endpoint = true\nuse_dualstack_endpoint = True",
        "region = us-west-2\ns3 =\n  use_dualstack_endpoint = true",
        "region = us-west-2\ns3 =\n  addressing_style = path",
        "endpoint_url = https://store.test",
        *(
            f"endpoint_url = {url}\ns3 =\n  addressing_style = virtual"
            for url in ("https://store.test/below", "http://store.test:9000", "http://127.0.0.1:9000")
        ),
    ],
)
def test_the_host_and_the_path_are_botocores(project, monkeypatch, bucket, config):
    """No request is sent. botocore puts a dotted name before an IP address, which no server could answer to."""
    bucket = bucket.replace(".", "-") if "127.0.0.1" in config else bucket
    project.write({"../aws/config": f"[default]\n{config}\n"})
    monkeypatch.setattr(os, "environ", project.env)

    def outcome(find):
        try:
            found, region = find()
            return found._replace(shown=""), region
        except RemoteTrouble as trouble:
            return str(trouble)

    def by_botocore():
        url, region = aws_sessions._resolved(bucket, Profile().region or "us-east-1", Profile().endpoint)[1]
        return address.parse(f"{url}/prefix", ("http", "https")), region

    assert outcome(lambda: s3.locate(address.parse(f"s3://{bucket}/prefix"), Profile())) == outcome(by_botocore)


def test_the_sovereign_region_has_a_domain_of_its_own(project, monkeypatch):
    monkeypatch.setattr(os, "environ", project.env)
    found, _ = s3.locate(address.parse("s3://bucket?region=eusc-de-east-1"), Profile())
    assert found.host == "bucket.s3.eusc-de-east-1.amazonaws.eu"
