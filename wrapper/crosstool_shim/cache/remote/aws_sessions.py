"""What botocore works out for S3. It takes longer to import than a compile may take, so its answers are kept."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable

from crosstool_shim.cache.remote.aws import Profile
from crosstool_shim.cache.remote.deadline import Deadline
from crosstool_shim.model.statistics import RemoteTrouble, Trouble
from crosstool_shim.util import files, locks
from crosstool_shim.util.errors import say
from crosstool_shim.util.startup.hints import Any

_FETCH_SECONDS = 15
#: Keys must last from a compile's lookup to its upload.
_MARGIN_SECONDS = 300
#: For keys that name no end, and for the answer that there are none.
_DEFAULT_SECONDS = 900


#: Until when it holds, and its parts.
_Answer = tuple[float, list[str]]


def keys(profile: Profile, region: str) -> list[str]:
    """As `Profile.static_keys`. Raises RemoteTrouble."""
    return _answer(_path(profile), lambda: _fetched(profile, region))


def bucket_url(profile: Profile, bucket: str, region: str, endpoint: str) -> list[str]:
    """Also the region to sign for. Raises RemoteTrouble."""
    return _answer(_path(profile, bucket, region, endpoint), lambda: _resolved(bucket, region, endpoint))


def _answer(path: str, work_out: Callable[[], _Answer]) -> list[str]:
    if (kept := _kept(path)) is not None:
        return kept
    return Deadline(_FETCH_SECONDS, Counter()).run(lambda: _renewed(path, work_out))


def _path(profile: Profile, *question: str) -> str:
    """Outside the cache, which CI copies and a group may share."""
    state = os.environ.get("XDG_STATE_HOME", "")
    folder = state if os.path.isabs(state) else os.path.expanduser("~/.local/state")
    variables = sorted(f"{name}={value}" for name, value in os.environ.items() if name.startswith("AWS_"))
    token = os.environ.get("AWS_WEB_IDENTITY_TOKEN_FILE") or profile.values.get("web_identity_token_file", "")
    return (
        f"{folder}/shim/aws-{files.digest_text(*question, *variables, *map(files.read_text, (*profile.files, token)))}"
    )


def _kept(path: str) -> list[str] | None:
    with contextlib.suppress(OSError, ValueError, TypeError):
        status = os.stat(path)
        until, found = json.loads(files.read(path))
        if status.st_uid == os.geteuid() and not status.st_mode & 0o077 and time.time() < until:
            return list(found)
    return None


def _renewed(path: str, work_out: Callable[[], _Answer]) -> list[str]:
    """Of the compiles that start together, one fetches."""
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):
            os.makedirs(folder := os.path.dirname(path), 0o700, exist_ok=True)
            held.callback(locks.take(f"{folder}/lock", 0o600, _FETCH_SECONDS / 2).close)
        if (kept := _kept(path)) is not None:
            return kept
        until, found = work_out()
        with contextlib.suppress(OSError):
            for other in (f"{folder}/{name}" for name in files.listing(folder) if name.startswith("aws-")):
                if _kept(other) is None:
                    files.remove(other)
            files.write_atomically(path, json.dumps([until, found]).encode(), 0o600)
        return found


def _fetched(profile: Profile, region: str) -> _Answer:
    if "mfa_serial" in profile.values:
        remedy = 'Run eval "$(aws configure export-credentials --format env)" first'
        raise RemoteTrouble(Trouble.REMOTE_REFUSED, f"the profile {profile.name} asks for an MFA code. {remedy}")
    try:
        import botocore.exceptions
        import botocore.session
    except ImportError:
        if not profile.names_a_source:
            return 0, []
        raise _lacks_botocore("its AWS role or login") from None
    try:
        session = botocore.session.Session()
        session.set_config_variable("region", region)
        found = session.get_credentials()
        frozen = found and found.get_frozen_credentials()
    except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError) as error:
        raise RemoteTrouble(Trouble.REMOTE_REFUSED, f"AWS gave no keys: {error}") from None
    end = getattr(found, "_expiry_time", None)  # botocore has no public name for it.
    until = end.timestamp() - _MARGIN_SECONDS if end else time.time() + _DEFAULT_SECONDS
    return until, [frozen.access_key, frozen.secret_key, frozen.token or ""] if frozen else []


class _Addressed(Exception):
    """Stops a request before it is sent."""


def _resolved(bucket: str, region: str, endpoint: str) -> _Answer:
    try:
        import botocore.config
        import botocore.exceptions
        import botocore.session
    except ImportError:
        raise _lacks_botocore("the address of its bucket") from None

    def stop(request: Any, **_: Any) -> None:
        raise _Addressed(request.url.removesuffix("/name"))

    try:
        unsigned = botocore.config.Config(signature_version=botocore.UNSIGNED, defaults_mode="legacy")
        client = botocore.session.Session().create_client("s3", region, endpoint_url=endpoint or None, config=unsigned)
        client.meta.events.register("before-send", stop)
        client.get_object(Bucket=bucket, Key="name")
    except _Addressed as addressed:
        return time.time() + _DEFAULT_SECONDS, [str(addressed), client.meta.region_name]
    except (botocore.exceptions.BotoCoreError, ValueError) as error:
        raise RemoteTrouble(Trouble.REMOTE_REFUSED, f"AWS has no address for the bucket: {error}") from None
    raise RemoteTrouble(Trouble.REMOTE_ERROR, "botocore named no address for the bucket")


def _lacks_botocore(what: str) -> RemoteTrouble:
    remedy = f"Install the extra crosstool-shim[s3], or run `{sys.executable} -m pip install botocore`"
    say(f"warning: remote.cache is not used, since {what} needs botocore. {remedy}.")
    return RemoteTrouble(Trouble.REMOTE_NOT_INSTALLED, f"botocore is needed. {remedy}")
