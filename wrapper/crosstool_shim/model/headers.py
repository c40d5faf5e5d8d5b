"""Extra headers for the requests to a server."""

from __future__ import annotations

import re

_NAME = r"[A-Za-z0-9][\w.-]*"
_RESERVED = r"host|content-(length|type)|transfer-encoding|connection|te|grpc-.*|.*-bin"


def parse(text: str) -> dict[str, str]:
    """`name=value,name=value`, or with colons. Raises ValueError with a message for the user, which quotes no value."""
    headers = {}
    for item in re.split(rf",\s*(?={_NAME}\s*[=:])", text.strip()):
        found = re.fullmatch(rf"({_NAME})\s*[=:]\s*([!-~][ -~]*)", item, re.A)
        if not found:
            raise ValueError("it is not a list of headers in ASCII. Write NAME=VALUE, with commas between several")
        if re.fullmatch(_RESERVED, name := found[1].lower()):
            raise ValueError(f"the header {name} belongs to the protocol, and can't be set")
        headers[name] = found[2].strip()
    return headers
