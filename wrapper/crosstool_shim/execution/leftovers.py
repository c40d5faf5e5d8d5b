"""Clears away the locks and the temporary folders of calls that were killed."""

from __future__ import annotations

import os

from crosstool_shim.cache.local.store import Store
from crosstool_shim.util import locks
from crosstool_shim.util.lock_dir import LockDir, Topic
from crosstool_shim.util.scratch import Scratch, remove_abandoned


def sweep(lock_dir: LockDir, own: Scratch, store: Store) -> None:
    """Marks our own folder too, so that a later call does the same for us."""
    try:
        own.lock = lock_dir.create(Topic.SCRATCH, own.folder)
    except OSError:
        return
    folders = locks.sweep(lock_dir.path(Topic.SCRATCH))
    for lock in folders:
        for folder in lock.lines() if os.fstat(lock.descriptor).st_uid == os.geteuid() else ():
            remove_abandoned(str(folder))
    if locks.sweep(lock_dir.path(Topic.COMPILES)) or folders:
        for path in (*map(lock_dir.path, (Topic.NAMES, Topic.MEMORY, Topic.WAITS, Topic.STEPS)), store.lock_folder):
            locks.sweep(path)
