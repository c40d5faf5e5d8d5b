"""The fields of the protocol that we use.

The published packages that hold its definitions are whole build tools, which take too long to install and to import.
A test holds this table against one of them. Enumerations are plain numbers here.
"""

from __future__ import annotations

import functools
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

#: Each field is `NUMBER TYPE NAME`, and `[]` marks a list.
FIELDS = {
    "Digest": "1 string hash, 2 int64 size_bytes",
    "Any": "1 string type_url, 2 bytes value",
    "Duration": "1 int64 seconds, 2 int32 nanos",
    "Status": "1 int32 code, 2 string message, 3 Any[] details",
    "RetryInfo": "1 Duration retry_delay",
    "Property": "1 string name, 2 string value",
    "Platform": "1 Property[] properties",
    "EnvironmentVariable": "1 string name, 2 string value",
    "Command": "1 string[] arguments, 2 EnvironmentVariable[] environment_variables, 3 string[] output_files, "
    "5 Platform platform, 7 string[] output_paths",
    "Action": "1 Digest command_digest, 2 Digest input_root_digest, 10 Platform platform",
    "FileNode": "1 string name, 2 Digest digest, 4 bool is_executable",
    "DirectoryNode": "1 string name, 2 Digest digest",
    "Directory": "1 FileNode[] files, 2 DirectoryNode[] directories",
    "OutputFile": "1 string path, 2 Digest digest, 5 bytes contents",
    "ActionResult": "2 OutputFile[] output_files, 4 int32 exit_code, 5 bytes stdout_raw, 6 Digest stdout_digest, "
    "7 bytes stderr_raw, 8 Digest stderr_digest",
    "GetActionResultRequest": "1 string instance_name, 2 Digest action_digest, 5 string[] inline_output_files",
    "UpdateActionResultRequest": "1 string instance_name, 2 Digest action_digest, 3 ActionResult action_result",
    "FindMissingBlobsRequest": "1 string instance_name, 2 Digest[] blob_digests",
    "FindMissingBlobsResponse": "2 Digest[] missing_blob_digests",
    "BlobToUpdate": "1 Digest digest, 2 bytes data",
    "BlobUpdated": "1 Digest digest, 2 Status status",
    "BlobRead": "1 Digest digest, 2 bytes data, 3 Status status",
    "BatchUpdateBlobsRequest": "1 string instance_name, 2 BlobToUpdate[] requests",
    "BatchUpdateBlobsResponse": "1 BlobUpdated[] responses",
    "BatchReadBlobsRequest": "1 string instance_name, 2 Digest[] digests",
    "BatchReadBlobsResponse": "1 BlobRead[] responses",
    "GetCapabilitiesRequest": "1 string instance_name",
    "CacheCapabilities": "1 int32[] digest_functions, 4 int64 max_batch_total_size_bytes",
    "ExecutionCapabilities": "2 bool exec_enabled",
    "ServerCapabilities": "1 CacheCapabilities cache_capabilities, 2 ExecutionCapabilities execution_capabilities",
    "ExecuteRequest": "1 string instance_name, 3 bool skip_cache_lookup, 6 Digest action_digest",
    "WaitExecutionRequest": "1 string name",
    "CancelOperationRequest": "1 string name",
    "Empty": "",
    "ExecuteResponse": "1 ActionResult result, 2 bool cached_result, 3 Status status",
    "ExecuteOperationMetadata": "1 int32 stage",
    "Operation": "1 string name, 2 Any metadata, 3 bool done, 4 Status error, 5 Any response",
    "ReadRequest": "1 string resource_name",
    "ReadResponse": "10 bytes data",
    "WriteRequest": "1 string resource_name, 2 int64 write_offset, 3 bool finish_write, 10 bytes data",
    "WriteResponse": "1 int64 committed_size",
}
_API = "build.bazel.remote.execution.v2"
#: Each method's service and its answer. Its request is named after it.
METHODS = {
    "GetCapabilities": (f"{_API}.Capabilities", "ServerCapabilities"),
    "GetActionResult": (f"{_API}.ActionCache", "ActionResult"),
    "UpdateActionResult": (f"{_API}.ActionCache", "ActionResult"),
    "FindMissingBlobs": (f"{_API}.ContentAddressableStorage", "FindMissingBlobsResponse"),
    "BatchUpdateBlobs": (f"{_API}.ContentAddressableStorage", "BatchUpdateBlobsResponse"),
    "BatchReadBlobs": (f"{_API}.ContentAddressableStorage", "BatchReadBlobsResponse"),
    "Execute": (f"{_API}.Execution", "Operation"),
    "WaitExecution": (f"{_API}.Execution", "Operation"),
    "CancelOperation": ("google.longrunning.Operations", "Empty"),
    "Read": ("google.bytestream.ByteStream", "ReadResponse"),
    "Write": ("google.bytestream.ByteStream", "WriteResponse"),
}


def _pool() -> Any:
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="shim.proto", syntax="proto3")
    for name, fields in FIELDS.items():
        message = file.message_type.add(name=name)
        for number, kind, label in (field.split() for field in fields.split(",") if field):
            field = message.field.add(name=label, number=int(number))
            field.label = kinds.LABEL_REPEATED if kind.endswith("[]") else kinds.LABEL_OPTIONAL
            if (kind := kind.removesuffix("[]")) in FIELDS:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


_POOL = _pool()


@functools.cache
def type_of(name: str) -> Any:
    return message_factory.GetMessageClass(_POOL.FindMessageTypeByName(name))


def make(kind: str, /, **fields: Any) -> Any:
    return type_of(kind)(**fields)


def parse(kind: str, data: bytes) -> Any:
    return type_of(kind).FromString(data)
