"""The region, the endpoint and the keys for S3, from where AWS's own tools take them."""

from __future__ import annotations

import os
import re

_KEYS = ("aws_access_key_id", "aws_secret_access_key", "aws_session_token")
#: In a profile, each leads to keys that must be fetched. These come before the profile's static keys.
_FETCHED_FIRST = ("role_arn", "sso_session", "sso_start_url")
_FETCHED_LATER = ("credential_process", "login_session")
_SOURCE_VARIABLES = (
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_EC2_METADATA_SERVICE_ENDPOINT",
)


class Profile:
    def __init__(self) -> None:
        """Raises OSError."""
        self.name = _variable("AWS_PROFILE", "AWS_DEFAULT_PROFILE") or "default"
        self.files = [
            os.path.expanduser(os.environ.get(variable) or f"~/.aws/{name}")
            for variable, name in (("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "credentials"))
        ]
        config, credentials = map(_sections, self.files)
        own = config.get(f"profile {self.name}") or (config.get("default", {}) if self.name == "default" else {})
        self._in_credentials = credentials.get(self.name, {})
        self.values = {**own, **self._in_credentials}
        self._services = config.get(f"services {self.values.get('services')}", {})

    @property
    def region(self) -> str:
        return _variable("AWS_REGION", "AWS_DEFAULT_REGION") or self.values.get("region", "")

    @property
    def endpoint(self) -> str:
        if self._setting("ignore_configured_endpoint_urls").lower() == "true":
            return ""
        for_s3 = _nested(self._services.get("s3", "")).get("endpoint_url", "")
        named = (_variable("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"), for_s3, self.values.get("endpoint_url", ""))
        return next(filter(None, named), "")

    @property
    def addressing_style(self) -> str:
        return _nested(self.values.get("s3", "")).get("addressing_style", "auto")

    @property
    def uses_global_host(self) -> bool:
        """In us-east-1."""
        return self._setting("s3_us_east_1_regional_endpoint") != "regional"

    @property
    def wants_special_host(self) -> bool:
        """For FIPS, IPv6 or acceleration."""
        for_s3 = _nested(self.values.get("s3", ""))
        names = ("use_fips_endpoint", "use_dualstack_endpoint", "use_accelerate_endpoint")
        return any(value.lower() == "true" for name in names for value in (self._setting(name), for_s3.get(name, "")))

    @property
    def ca_bundle(self) -> str:
        return os.path.expanduser(self._setting("ca_bundle"))

    def static_keys(self) -> list[str]:
        """The key's id, its secret and a session's token. Empty if there are none, or others come first."""
        if os.environ.get("AWS_ACCESS_KEY_ID"):
            return [os.environ.get(name.upper(), "").strip() for name in _KEYS]
        if self._fetches_first or (self._fetches_later and _KEYS[0] not in self._in_credentials):
            return []
        source = self._in_credentials if _KEYS[0] in self._in_credentials else self.values
        return [source.get(name, "") for name in _KEYS] if source.get(_KEYS[0]) else []

    @property
    def names_a_source(self) -> bool:
        """Whether the user has said where temporary keys come from."""
        return self._fetches_first or self._fetches_later or bool(_variable(*_SOURCE_VARIABLES))

    @property
    def _fetches_first(self) -> bool:
        return bool(_variable("AWS_WEB_IDENTITY_TOKEN_FILE")) or not self.values.keys().isdisjoint(_FETCHED_FIRST)

    @property
    def _fetches_later(self) -> bool:
        return not self.values.keys().isdisjoint(_FETCHED_LATER)

    def _setting(self, name: str) -> str:
        return _variable(f"AWS_{name.upper()}") or self.values.get(name, "")


def _sections(path: str) -> dict[str, dict[str, str]]:
    if not os.path.exists(path):
        return {}
    import configparser

    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read(path, "utf-8-sig")
    except (configparser.Error, UnicodeError):
        # configparser's message would quote the line, and its secret.
        raise OSError(f"{path} is not in the form that AWS gives it") from None
    return {" ".join(name.replace('"', "").split()): dict(parser[name]) for name in parser.sections()}


def _nested(value: str) -> dict[str, str]:
    """The indented lines below a key."""
    return dict(re.findall(r"(?m)^(\w+) *= *(\S+)", value))


def _variable(*names: str) -> str:
    return next(filter(None, map(os.environ.get, names)), "")
