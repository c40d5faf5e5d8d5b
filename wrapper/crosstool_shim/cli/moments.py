"""The values of `--since`."""

from __future__ import annotations

import contextlib
import datetime
import re
import time

from crosstool_shim.config import values
from crosstool_shim.model.settings import ValueType
from crosstool_shim.util.errors import UserError


def parse(text: str) -> float:
    """A span that ends now, or a moment. Returns the seconds since 1970."""
    if found := re.fullmatch(r"@(\d{1,11}(?:\.\d+)?)|(\d{10}(?:\.\d+)?)", text):
        moment = float(found[1] or found[2])
    else:
        with contextlib.suppress(ValueError):
            return time.time() - float(values.convert(ValueType.SECONDS, text, ""))
        try:
            moment = datetime.datetime.fromisoformat(re.sub("[Zz]$", "+00:00", text)).timestamp()
        except (ValueError, OverflowError):
            forms = "a span such as 10m, 2h or 7d, a moment such as 2026-01-31T08:00, or the output of `date +%s`"
            raise UserError(f"--since: '{text}' is not a time. Write {forms}.", status=2) from None
    if moment > time.time():
        raise UserError(f"--since: {text} is in the future. Check its time zone.", status=2)
    return moment
