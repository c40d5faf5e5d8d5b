"""Brings an entry of the first epoch into today's form."""

from __future__ import annotations

from crosstool_shim.model.base_dirs import OF_CHECKOUT, BaseDirs
from crosstool_shim.model.dependencies import Dependency
from crosstool_shim.model.entry import Entry

_WITH_PATH_AS_VALUE = (Dependency.LINK, Dependency.REAL_PATH, Dependency.PROGRAM)


def with_outside_folders(old: Entry, base_dirs: BaseDirs) -> Entry:
    """That epoch named the files outside a checkout by their absolute paths."""
    now, then = base_dirs.as_released(), base_dirs.as_released()
    then.adopt(old.bases)

    def portable(path: str) -> str:
        return base_dirs.portable(now.local(path))

    outside = {
        name: then.local(now.portable(folder)) for name, folder in base_dirs.bases.items() if name not in OF_CHECKOUT
    }
    return old._replace(
        dependencies=[
            (
                kind,
                "\0".join(map(portable, subject.split("\0"))),
                portable(value) if kind in _WITH_PATH_AS_VALUE else value,
                stamp,
            )
            for kind, subject, value, stamp in old.dependencies
        ],
        missing={portable(folder): paths for folder, paths in old.missing.items()},
        bases={**outside, **old.bases},
    )


def merged(old: Entry, new: Entry) -> Entry:
    """With the dependencies of `new`, which confirmed it."""
    checks = {(kind, subject): (value, stamp) for kind, subject, value, stamp in (*new.dependencies, *old.dependencies)}
    stamps = {(kind, subject): stamp for kind, subject, _, stamp in new.dependencies}
    return old._replace(
        dependencies=[(*what, value, stamp or stamps.get(what, "")) for what, (value, stamp) in checks.items()],
        names=sorted({*old.names, *new.names}),
        revision=new.revision,
        missing={
            folder: sorted({*old.missing.get(folder, ()), *new.missing.get(folder, ())})
            for folder in {**old.missing, **new.missing}
        },
    )
