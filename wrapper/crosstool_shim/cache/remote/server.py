"""One server, as one process sees it: whatever goes wrong there ends here, as a counter."""

from __future__ import annotations

import functools
import re
import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from crosstool_shim.cache.local import stats
from crosstool_shim.cache.local.store import Store
from crosstool_shim.cache.remote import credentials
from crosstool_shim.cache.remote.credentials import Credentials
from crosstool_shim.cache.remote.deadline import Deadline
from crosstool_shim.cache.remote.health import Health, Use
from crosstool_shim.model import address
from crosstool_shim.model.settings import Settings
from crosstool_shim.model.statistics import RemoteTrouble, Trouble
from crosstool_shim.util.errors import say

#: A failure that costs less than this is not worth a pause, so a server that comes back is used at once.
_CHEAP_SECONDS = 0.4
_PAUSING = (Trouble.REMOTE_TIMEOUT, Trouble.REMOTE_SLOW, Trouble.REMOTE_QUEUED, Trouble.REMOTE_UNFIT)
_LASTING = (Trouble.REMOTE_REFUSED, Trouble.REMOTE_FULL, Trouble.REMOTE_TLS, Trouble.REMOTE_NOT_INSTALLED)
T = TypeVar("T")


class Server:
    def __init__(self, setting: str, settings: Settings, store: Store) -> None:
        self.setting = setting
        self.settings = settings
        self.store = store
        self.address = address.parse(settings.text(setting))
        self.health = {use: Health(store, self.address, use) for use in Use}
        self.traffic: Counter[str] = Counter()
        #: The uses that failed in this process, and why.
        self.failures: dict[Use, str] = {}
        self.sent_damage = False
        #: Whether its trouble is of a kind that does not pass by itself.
        self.has_refused = False
        self._troubles: Counter[Trouble] = Counter()

    @functools.cached_property
    def credentials(self) -> Credentials:
        return credentials.for_server(self.address, self.settings)

    def admits(self, use: Use) -> bool:
        if use not in self.failures and not self.health[use].admits():
            self.failures[use] = "it is left alone after earlier trouble"
            self._troubles[Trouble.REMOTE_PAUSED] += 1
        return use not in self.failures

    def deadline(self, use: Use) -> Deadline:
        seconds = float(self.settings.values["remote.timeout"].value)
        return Deadline(seconds / 2 if self.health[use].is_retrying else seconds, self.traffic)

    def attempt(self, use: Use, work: Callable[[], T]) -> T | None:
        """None after trouble."""
        if not self.admits(use):
            return None
        began = time.monotonic()
        try:
            return work()
        except Exception as error:
            self.note(use, self._as_trouble(error), costly=time.monotonic() - began > _CHEAP_SECONDS)
            return None

    def note(self, use: Use, trouble: RemoteTrouble, *, costly: bool = False) -> None:
        if use in self.failures:
            return
        known = self.__dict__.get("credentials", Credentials())
        text = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", known.scrubbed(trouble.detail))[:300].strip(" .")
        if trouble.reason == Trouble.REMOTE_REFUSED and known.withheld:
            text += f". No credentials were sent, since only the project names it: name it in {self._variable} too"
        self.failures[use] = text
        self.has_refused |= trouble.reason in _LASTING
        self._troubles[trouble.reason] += 1
        self.health[use].failed(text, pause=trouble.reason in _PAUSING or costly)

    def count_damage(self) -> None:
        self._troubles[Trouble.REMOTE_DAMAGED] += 1
        self.sent_damage = True
        self.health[Use.READING].failed("it sent a file that is damaged, too large, or not the shim's", pause=False)

    def close(self) -> None:
        amounts = {f"{stats.REMOTE}.{name}": count for name, count in list(self.traffic.items())}
        amounts.update({f"{stats.TROUBLE}.{name}": count for name, count in list(self._troubles.items())})
        self.traffic.clear()
        self._troubles.clear()
        if amounts:
            stats.add(self.store, amounts)

    @property
    def _variable(self) -> str:
        return "SHIM_" + self.setting.upper().replace(".", "_")

    def _as_trouble(self, error: Exception) -> RemoteTrouble:
        if isinstance(error, RemoteTrouble):
            return error
        if isinstance(error, ImportError):
            remedy = f"Install the extra crosstool-shim[grpc], or run `{sys.executable} -m pip install grpcio protobuf`"
            say(f"warning: {self.setting} is not used, since {error.name or 'grpc'} is not installed. {remedy}.")
            return RemoteTrouble(Trouble.REMOTE_NOT_INSTALLED, f"grpcio and protobuf are needed. {remedy}")
        if type(error).__module__ == "ssl":
            return RemoteTrouble(Trouble.REMOTE_TLS, f"{error}. SHIM_REMOTE_CA_FILE names the authority to trust")
        if isinstance(error, OSError):
            full = error.strerror in ("No space left on device", "Disk quota exceeded")
            refused = Trouble.REMOTE_REFUSED if isinstance(error, PermissionError) else Trouble.REMOTE_DOWN
            return RemoteTrouble(Trouble.REMOTE_FULL if full else refused, str(error))
        return RemoteTrouble(Trouble.REMOTE_ERROR, f"{type(error).__name__}: {error}")


def open_server(setting: str, settings: Settings, store: Store) -> Server:
    for where in credentials.misplaced(settings):
        if not settings.frozen:
            say(f"warning: {where}: credentials in a project's file are not used. Move them to a variable or your own.")
    return Server(setting, settings, store)
