"""Credentials come from variables or the user's own file, and go only to a server that one of those names."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from crosstool_shim.model import address as addresses
from crosstool_shim.model import headers
from crosstool_shim.model import settings as model
from crosstool_shim.model.address import HIDDEN, Address
from crosstool_shim.model.settings import Settings
from crosstool_shim.model.statistics import RemoteTrouble, Trouble
from crosstool_shim.util import files
from crosstool_shim.util.startup.tuples import NamedTuple

if TYPE_CHECKING:
    from ssl import SSLContext

SERVERS = ("remote.cache", "remote.executor")
_SECRETS = ("remote.token", "remote.headers")


class Credentials(NamedTuple):
    user: str = ""
    password: str = ""
    token: str = ""
    client_cert: str = ""
    ca_file: str = ""
    headers: Mapping[str, str] = {}
    withheld: bool = False  # only the project names the server

    @property
    def authorization(self) -> str:
        """For HTTP and gRPC."""
        if not (self.user or self.password):
            return f"Bearer {self.token}" if self.token else ""
        import base64

        return "Basic " + base64.b64encode(os.fsencode(f"{self.user}:{self.password}")).decode()

    @property
    def request_headers(self) -> dict[str, str]:
        """For HTTP and gRPC."""
        return {**({"authorization": self.authorization} if self.authorization else {}), **self.headers}

    def scrubbed(self, text: str) -> str:
        """A server may quote what it was sent."""
        secrets = (self.authorization.partition(" ")[2], self.password or self.user, self.token, *self.headers.values())
        for secret in filter(None, secrets):
            text = text.replace(secret, HIDDEN).replace(repr(secret)[1:-1], HIDDEN)
        return text

    def tls(self) -> SSLContext:
        import ssl

        wanted = f"remote.ca_file must name certificates in PEM form, and {self.ca_file}"
        try:
            context = ssl.create_default_context(cafile=self.ca_file or None)
            wanted = f"remote.client_cert must name a certificate and its key in PEM form, and {self.client_cert}"
            if self.client_cert:
                # Without a password, OpenSSL would prompt for one.
                context.load_cert_chain(self.client_cert, password="")
        except OSError as error:
            raise RemoteTrouble(Trouble.REMOTE_TLS, f"{wanted} does not: {error.strerror}") from None
        return context


def for_server(address: Address, settings: Settings) -> Credentials:
    """Raises OSError if the user's file can't be read."""
    own = settings.personal
    naming = [
        (name, value)
        for name, value in own
        if name in SERVERS and value.value and addresses.parse(value.value).server == address.server
    ]
    if not naming:
        return Credentials(ca_file=settings.text("remote.ca_file"), withheld=True)
    latest = dict(own)
    logins = [addresses.parse(_as_written(*each)).login for each in naming if f"://{HIDDEN}@" in each[1].value]
    user, _, password = "".join(logins[-1:]).partition(":")
    token, extra = (_as_written(name, latest[name]) if name in latest else "" for name in _SECRETS)
    cert, ca_file = (latest[name].value if name in latest else "" for name in ("remote.client_cert", "remote.ca_file"))
    found = Credentials(addresses.unquoted(user), addresses.unquoted(password), token, cert)
    if address.scheme == "s3" and not logins:
        found, aws_ca_file = _for_aws(address, cert)
        ca_file = ca_file or aws_ca_file
    found = found._replace(headers=headers.parse(extra) if extra else {})
    # A project's own authority could vouch for an impostor, who would get the credentials.
    return found._replace(ca_file=ca_file if any(found) else settings.text("remote.ca_file") or ca_file)


def misplaced(settings: Settings) -> list[str]:
    """Where a project's file holds credentials, which are not used."""
    values = ((name, settings.values[name]) for name in (*SERVERS, *_SECRETS, "remote.client_cert"))
    return [
        value.origin
        for name, value in values
        if (HIDDEN in value.value if name in SERVERS else value.value) and (name, value) not in settings.personal
    ]


def _as_written(name: str, value: model.Value) -> str:
    if value.origin == model.KEYS[name].variable:
        return os.environ[value.origin].strip()
    if value.origin == model.WRAPPER:
        return value.value.replace(f"{HIDDEN}@", "") if name in SERVERS else ""
    from crosstool_shim.util import yaml_tree

    path = value.origin.rpartition(":")[0]
    node = yaml_tree.parse(files.read(path), path)
    for part in name.split("."):
        node = node.mapping(part).get(part) if node else None
    return node.pairs(name) if node else ""


def _for_aws(bucket: Address, cert: str) -> tuple[Credentials, str]:
    """Also the authorities that the profile names."""
    from crosstool_shim.cache.remote.aws import Profile

    profile = Profile()
    keys = profile.static_keys()
    # An instance's role is asked for only where it can serve, since elsewhere that ends in a time-out.
    endpoint = bucket.options.get("endpoint") or profile.endpoint
    if not keys and (profile.names_a_source or not endpoint or ".amazonaws.com" in endpoint):
        from crosstool_shim.cache.remote import aws_sessions

        keys = aws_sessions.keys(profile, bucket.options.get("region") or profile.region or "us-east-1")
    user, password, token = keys or ("", "", "")
    return Credentials(user, password, token, cert), profile.ca_bundle
