"""S3: HTTP with Signature Version 4. boto3 takes longer to import than a hit takes."""

from __future__ import annotations

import hashlib
import hmac
import os
import re
import time

from crosstool_shim.cache.remote.aws import Profile
from crosstool_shim.cache.remote.credentials import Credentials
from crosstool_shim.cache.remote.deadline import Deadline
from crosstool_shim.cache.remote.transports import http
from crosstool_shim.model import address as addresses
from crosstool_shim.model.address import PORTS, Address

_ALGORITHM = "AWS4-HMAC-SHA256"
_EXPRESS = ("--x-s3", "--xa-s3")
#: Their hosts follow one pattern. botocore knows the others.
_USUAL_REGIONS = r"(us|us-gov|cn|eu|ap|sa|ca|me|af|il|mx)-[a-z]+-\d+"
_LABEL = r"[a-z0-9]([a-z0-9-]*[a-z0-9])?"


class Client(http.FlatFiles):
    def __init__(self, address: Address, credentials: Credentials, deadline: Deadline) -> None:
        located, self._region = locate(address, Profile())
        self._service = "s3express" if address.host.endswith(_EXPRESS) else "s3"
        super().__init__(located, credentials, deadline)

    def headers(self, method: str, path: str, body: bytes) -> dict[str, str]:
        address, credentials = self.address, self.credentials
        if not credentials.user:
            return dict(credentials.headers)
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        host = f"[{address.host}]" if ":" in address.host else address.host
        signed = {
            "host": host if address.port == PORTS[address.scheme] else f"{host}:{address.port}",
            "x-amz-content-sha256": hashlib.sha256(body).hexdigest(),
            "x-amz-date": now,
            **({"x-amz-security-token": credentials.token} if credentials.token else {}),
        }
        signed = dict(sorted({**credentials.headers, **signed}.items()))
        lines = [f"{name}:{' '.join(value.split())}" for name, value in signed.items()]
        request = "\n".join([method, path, "", *lines, "", ";".join(signed), signed["x-amz-content-sha256"]])
        scope = f"{now[:8]}/{self._region}/{self._service}/aws4_request"
        summary = "\n".join([_ALGORITHM, now, scope, hashlib.sha256(request.encode()).hexdigest()])
        signature = os.fsencode(f"AWS4{credentials.password}")
        for part in (*scope.split("/"), summary):
            signature = hmac.digest(signature, part.encode(), "sha256")
        fields = f"Credential={credentials.user}/{scope}, SignedHeaders={';'.join(signed)}, Signature={signature.hex()}"
        return {**signed, "Authorization": f"{_ALGORITHM} {fields}"}

    def complaint(self, status: int, body: bytes) -> str:
        code = re.search(rb"<Code>(\w+)</Code>", body)
        return code[1].decode() if code and code[1] != b"NoSuchKey" else ""


def locate(bucket: Address, profile: Profile) -> tuple[Address, str]:
    """Its address over HTTP, and the region to sign for, as botocore would choose them."""
    region = bucket.options.get("region") or profile.region or "us-east-1"
    named, name = bucket.options.get("endpoint") or profile.endpoint, bucket.host
    is_usual = named or (re.fullmatch(_USUAL_REGIONS, region) and not profile.wants_special_host)
    if name.endswith(_EXPRESS) or not is_usual:
        from crosstool_shim.cache.remote import aws_sessions

        url, region = aws_sessions.bucket_url(profile, name, region, named)
        found = addresses.parse(url, ("http", "https"))
    else:
        service = "s3" if region == "us-east-1" and profile.uses_global_host else f"s3.{region}"
        amazon = f"https://{service}.amazonaws.com{'.cn' if region.startswith('cn-') else ''}"
        found = addresses.parse(named or amazon, ("http", "https"))
        is_wanted = profile.addressing_style == "virtual" or (profile.addressing_style != "path" and not named)
        # A certificate does not cover a bucket with dots in its name.
        fits = re.fullmatch(rf"{_LABEL}(\.{_LABEL})*" if found.scheme == "http" else _LABEL, name) and len(name) > 2
        if is_wanted and fits and not re.fullmatch(r"[\d.]+|.*:.*", found.host):
            found = found._replace(host=f"{name}.{found.host}")
        else:
            found = found._replace(path=f"{found.path}/{name}")
    return found._replace(path=f"{found.path}/{bucket.path}".strip("/")), region
