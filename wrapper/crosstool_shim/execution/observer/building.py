"""Builds the preloaded libraries. The wheel's build hook runs this file too, so it imports nothing of ours."""

from __future__ import annotations

import os
import zlib

FOLDER = os.path.dirname(os.path.abspath(__file__))
OBSERVER, INTERPOSER = "observer", "interposer"
SOURCES = {
    OBSERVER: ("observer.c", "launch.h", "log.h", "next.h", "parking.h", "pause.h"),
    INTERPOSER: ("interposer.c", "launch.h", "loadable.h", "next.h", "said.h"),
}


def library_name(library: str = OBSERVER) -> str:
    """It follows the source, so a library that is out of date is never found."""
    checksum = 0
    for name in SOURCES[library]:
        with open(f"{FOLDER}/{name}", "rb") as file:
            checksum = zlib.crc32(file.read(), checksum)
    return f"shim-{library}-{checksum:08x}-{os.uname().machine}.so"


def arguments(output: str, library: str = OBSERVER) -> list[list[str]]:
    """For a C or C++ compiler, to be tried in turn. dlopen's wrapper needs -O2, for its tail call."""
    words = [
        "-O2",
        "-shared",
        "-fPIC",
        "-fvisibility=hidden",
        "-x",
        "c",
        f"{FOLDER}/{SOURCES[library][0]}",
        "-o",
        output,
    ]
    # Before glibc 2.34, dlsym is in libdl. Naming it lets a library that is built on a newer system load there.
    return [[*words, "-Wl,--push-state,--no-as-needed", "-l:libdl.so.2", "-Wl,--pop-state"], [*words, "-ldl"]]
