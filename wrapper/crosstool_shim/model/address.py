"""Where a server is. Settings hold an address only with its secret hidden, so nothing that shows them can leak it."""

from __future__ import annotations

import re
from collections.abc import Collection

from crosstool_shim.util.startup.tuples import NamedTuple

HIDDEN = "***"
FOLDER = "file"
PORTS = {"redis": 6379, "rediss": 6379, "http": 80, "https": 443, "s3": 0, "grpc": 80, "grpcs": 443}
CACHE_SCHEMES, EXECUTOR_SCHEMES = (*PORTS, FOLDER), ("grpc", "grpcs")
_OPTIONS = {"s3": ("endpoint", "region"), "http": ("layout",), "https": ("layout",)}
#: The login ends at the last `@`, so that a password may hold any character.
_URL = r"(?s)([A-Za-z][\w+.-]*)://(?:(.*)@)?(\[[0-9A-Fa-f:.]+\]|[\w.-]*)(?::(\d{1,5}))?(/[^?\s#]*)?(?:\?([!-~]*))?"


class Address(NamedTuple):
    scheme: str
    host: str
    port: int
    path: str  # without slashes at its ends, except a folder's
    login: str  # as written
    options: dict[str, str]
    shown: str  # without the login

    @property
    def server(self) -> tuple[str, str, int, str]:
        """What two addresses share if they lead to the same machine."""
        return self.scheme, self.host.lower(), self.port, self.options.get("endpoint", "")

    @property
    def uses_tls(self) -> bool:
        return self.scheme in ("rediss", "https", "grpcs")

    @property
    def is_loopback(self) -> bool:
        return bool(re.fullmatch(r"localhost|127(\.\d+){3}|::1", self.host))


def parse(text: str, schemes: Collection[str] = CACHE_SCHEMES) -> Address:
    """Raises ValueError with a message for the user, which never quotes the text."""
    known = ", ".join(f"{each}://" for each in schemes if each != FOLDER)
    if FOLDER in schemes:
        known += " or a folder's path"
    if re.search(r"\|[\w-]+(=[^@]*)?$", text):
        raise ValueError("ccache's attributes after `|` are not taken. For read-only, set SHIM_REMOTE_READ_ONLY=1")
    if FOLDER in schemes and (start := re.match(r"(?i)(?=/)|file:(//)?(?=/[^/])", text)):
        path = unquoted(text[start.end() :]) if start[0] else text
        return Address(FOLDER, "", 0, path, "", {}, path)
    found = re.fullmatch(_URL, text)
    if not found or found[1].lower() not in schemes or found[1].lower() == FOLDER:
        raise ValueError(f"this is not an address that the shim knows. Use {known}")
    scheme, login, host, port, path, query = (each or "" for each in found.groups())
    scheme = scheme.lower()
    if not host or not host.isascii() or int(port or 1) not in range(1, 65536):
        raise ValueError(f"the host or the port is wrong. Write {scheme}://HOST[:PORT][/PATH]")
    if scheme.startswith("redis") and not re.fullmatch(r"[0-9]{0,5}", path.strip("/")):
        raise ValueError(f"only a database's number may follow the host, as in {scheme}://HOST/2")
    options = {name: unquoted(value) for name, _, value in (each.partition("=") for each in query.split("&") if each)}
    if not options.keys() <= set(_OPTIONS.get(scheme, ())) or options.get("layout", "bazel") != "bazel":
        raise ValueError("after `?`, s3:// takes endpoint and region, and http:// takes layout=bazel")
    if scheme == "s3" and port:
        raise ValueError("s3:// is followed by a bucket. Write s3://BUCKET[/PREFIX][?endpoint=http://HOST:PORT]")
    if "endpoint" in options and parse(options["endpoint"], ("http", "https")).login:
        raise ValueError("the endpoint takes no login. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
    server = f"{scheme}://{host}:{port}" if port else f"{scheme}://{host}"
    shown = f"{server}{path}?{query}" if query else server + path
    return Address(
        scheme, host.strip("[]"), int(port or PORTS[scheme]), unquoted(path).strip("/"), login, options, shown
    )


def without_secret(address: Address) -> str:
    return address.shown.replace("://", f"://{HIDDEN}@", 1) if address.login else address.shown


def unquoted(text: str) -> str:
    if "%" not in text:
        return text
    from urllib.parse import unquote

    return unquote(text)
