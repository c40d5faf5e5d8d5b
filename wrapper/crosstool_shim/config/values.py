"""One setting's text to its value, for files and variables alike."""

from __future__ import annotations

import os
import re

from crosstool_shim.model import archs
from crosstool_shim.model import settings as model
from crosstool_shim.model.settings import ValueType
from crosstool_shim.util.startup.hints import Any


def convert(kind: ValueType, text: str, folder: str) -> Any:
    """Raises ValueError with a message for the user. A relative path is taken from `folder`."""
    if kind == ValueType.SWITCH:
        return model.parse_switch(text)
    if third := model.THIRD_VALUES.get(kind):
        if text.lower() not in (third, "on", "off", "true", "false", "yes", "no", "1", "0"):
            raise ValueError(f"'{text}' is none of on, off and {third}")
        return third if text.lower() == third else "on" if model.parse_switch(text) else "off"
    if kind == ValueType.SIZE:
        return model.parse_size(text)
    if kind in (ValueType.SECONDS, ValueType.TIME_OUT):
        found = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(s|m|min|h|d)?", text.lower())
        if not found:
            raise ValueError(f"'{text}' is not a time. Write, for example, 90, 30s, 10m or 2h")
        if kind == ValueType.TIME_OUT and not float(found[1]):
            raise ValueError("no server answers in no time. Write, for example, 3s")
        return float(found[1]) * {"m": 60, "min": 60, "h": 3600, "d": 86400}.get(found[2], 1)
    if kind == ValueType.COUNT:
        if not re.fullmatch(r"[0-9]{1,4}", text):
            raise ValueError(f"'{text}' is not a count. Write a whole number, such as 8")
        return int(text)
    if kind in model.MAY_HOLD_A_SECRET:
        return _without_secret(kind, text, folder)
    if kind == ValueType.PAIRS:
        pairs = [pair.strip() for pair in text.split(",")]
        if not all(re.fullmatch(r"[^=\s]+=.*", pair) for pair in pairs):
            raise ValueError(f"'{text}' is not a list of properties. Write, for example, OSFamily=linux,pool=large")
        return ",".join(pairs)
    if kind == ValueType.NAME:
        return text
    if kind == ValueType.CUDA_ARCHS:
        archs.parse_cuda(text)
    elif kind == ValueType.HIP_ARCHS:
        archs.parse_hip(text)
    elif kind == ValueType.GPUS:
        if text.lower() in ("", "off", "false"):
            return ""
        archs.parse_gpus(text)
    elif kind == ValueType.STANDARD:
        text = text.lower().removeprefix("-std=")
        if not re.fullmatch(r"(c|gnu)(\+\+)?\d\w", text):
            raise ValueError(f"'{text}' is not a language standard. Write, for example, c++17, gnu++20 or c11")
    elif kind == ValueType.PATH:
        return os.path.normpath(os.path.join(folder, os.path.expanduser(text)))
    elif "/" in text and not re.match(r"[^/]* ", text):
        return os.path.abspath(os.path.join(folder, os.path.expanduser(text)))
    return text


def _without_secret(kind: ValueType, text: str, folder: str) -> str:
    """`remote.credentials` goes back to the source for it."""
    from crosstool_shim.model import address, headers

    if kind == ValueType.HEADERS:
        return ",".join(f"{name}={address.HIDDEN}" for name in headers.parse(text))
    if kind == ValueType.SECRET:
        if not (text.isascii() and text.isprintable()):
            raise ValueError("it holds a line break or a character outside ASCII. Paste it again")
        return address.HIDDEN
    if text.lower() in ("off", "none", "false", "no", "0"):
        return ""
    if kind == ValueType.EXECUTOR_ADDRESS:
        return address.without_secret(address.parse(text, address.EXECUTOR_SCHEMES))
    # A mistyped address must not become a folder's name.
    is_folder = "://" not in text and not re.match(r"[^/]*[:@]", text)
    return address.without_secret(address.parse(convert(ValueType.PATH, text, folder) if is_folder else text))
