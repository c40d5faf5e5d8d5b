"""Files that people save in an editor."""

from __future__ import annotations

import json


def decode_text(data: bytes) -> str:
    """UTF-8 or UTF-16, without the byte order mark. Raises UnicodeDecodeError for broken UTF-16."""
    return data.decode(json.detect_encoding(data), "surrogateescape")
