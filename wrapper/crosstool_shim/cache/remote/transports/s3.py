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


class Client(http.FlatFiles):
    def __init__(self, address: Address, credentials: Credentials, deadline: Deadline) -> None:
        profile = Profile()
        self._region = address.options.get("region") or profile.region or "us-east-1"
        endpoint = address.options.get("endpoint") or profile.endpoint
        super().__init__(_over_http(address, self._region, endpoint), credentials, deadline)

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
        scope = f"{now[:8]}/{self._region}/s3/aws4_request"
        summary = "\n".join([_ALGORITHM, now, scope, hashlib.sha256(request.encode()).hexdigest()])
        signature = os.fsencode(f"AWS4{credentials.password}")
        for part in (*scope.split("/"), summary):
            signature = hmac.digest(signature, part.encode(), "sha256")
        fields = f"Credential={credentials.user}/{scope}, SignedHeaders={';'.join(signed)}, Signature={signature.hex()}"
        return {**signed, "Authorization": f"{_ALGORITHM} {fields}"}

    def complaint(self, status: int, body: bytes) -> str:
        code = re.search(rb"<Code>(\w+)</Code>", body)
        return code[1].decode() if code and code[1] != b"NoSuchKey" else ""


def _over_http(bucket: Address, region: str, named: str) -> Address:
    amazon = f"s3.{region}.amazonaws.com{'.cn' if region.startswith('cn-') else ''}"
    # Amazon's certificate does not cover a bucket with dots in its name.
    if not named and "." not in bucket.host:
        return addresses.parse(f"https://{bucket.host}.{amazon}")._replace(path=bucket.path)
    endpoint = addresses.parse(named or f"https://{amazon}", ("http", "https"))
    return endpoint._replace(path=f"{endpoint.path}/{bucket.host}/{bucket.path}".strip("/"))
