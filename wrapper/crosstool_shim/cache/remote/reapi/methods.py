"""The gRPC methods that the shim calls."""

from __future__ import annotations

from typing import Any

from crosstool_shim.cache.remote.reapi import messages_pb2 as messages
from crosstool_shim.util.startup.tuples import NamedTuple


class Method(NamedTuple):
    service: str
    request: Any  # a class of `messages`
    response: Any


_API = "build.bazel.remote.execution.v2"
_CAS = f"{_API}.ContentAddressableStorage"
METHODS = {
    "GetCapabilities": Method(f"{_API}.Capabilities", messages.GetCapabilitiesRequest, messages.ServerCapabilities),
    "GetActionResult": Method(f"{_API}.ActionCache", messages.GetActionResultRequest, messages.ActionResult),
    "UpdateActionResult": Method(f"{_API}.ActionCache", messages.UpdateActionResultRequest, messages.ActionResult),
    "FindMissingBlobs": Method(_CAS, messages.FindMissingBlobsRequest, messages.FindMissingBlobsResponse),
    "BatchUpdateBlobs": Method(_CAS, messages.BatchUpdateBlobsRequest, messages.BatchUpdateBlobsResponse),
    "BatchReadBlobs": Method(_CAS, messages.BatchReadBlobsRequest, messages.BatchReadBlobsResponse),
    "Execute": Method(f"{_API}.Execution", messages.ExecuteRequest, messages.Operation),
    "WaitExecution": Method(f"{_API}.Execution", messages.WaitExecutionRequest, messages.Operation),
    "CancelOperation": Method("google.longrunning.Operations", messages.CancelOperationRequest, messages.Empty),
    "Read": Method("google.bytestream.ByteStream", messages.ReadRequest, messages.ReadResponse),
    "Write": Method("google.bytestream.ByteStream", messages.WriteRequest, messages.WriteResponse),
}
