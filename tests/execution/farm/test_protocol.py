"""The Remote Execution API's limits, evictions, retries and error codes, through a proxy to a real server."""

import ast
import importlib
import os
import random
import re
import subprocess
import time

import grpc
import pytest
from google.protobuf import descriptor_pb2

import faulty_proxy
import servers
import toolchains
from crosstool_shim.cache.local import stats
from crosstool_shim.cache.remote.reapi import messages_pb2 as messages
from crosstool_shim.cache.remote.reapi.methods import METHODS
from crosstool_shim.config.context import Context
from crosstool_shim.driver.settings import load_settings
from crosstool_shim.execution.farm import checkup
from crosstool_shim.execution.farm.farm import Farm
from crosstool_shim.execution.stages import folder
from crosstool_shim.model.pipeline import FOLDER, Action, RemoteCommand
from faulty_proxy import altering, refusing
from machines import build, machine, trouble
from support import REPOSITORY

pytestmark = pytest.mark.toolchains

Code = grpc.StatusCode
PUBLISHED_AS = {
    "BlobToUpdate": "BatchUpdateBlobsRequest.Request",
    "BlobUpdated": "BatchUpdateBlobsResponse.Response",
    "BlobRead": "BatchReadBlobsResponse.Response",
    "Property": "Platform.Property",
    "EnvironmentVariable": "Command.EnvironmentVariable",
}


def test_our_fields_are_the_published_ones():
    top = toolchains.path("buildstream") / "buildstream/_protos"
    protos = [*top.glob("build/bazel/remote/execution/v2/*_pb2.py"), *top.glob("google/[blr]*/*_pb2.py")]
    packed = [ast.literal_eval(re.search(r"AddSerializedFile\((b'.*')\)", path.read_text())[1]) for path in protos]
    packed += [
        importlib.import_module(f"google.protobuf.{name}_pb2").DESCRIPTOR.serialized_pb
        for name in ("any", "duration", "empty")
    ]
    described = list(map(descriptor_pb2.FileDescriptorProto.FromString, packed))
    published = {each.name: each for file in described for each in file.message_type}
    published |= {f"{name}.{inner.name}": inner for name, each in published.items() for inner in each.nested_type}
    for name in set(messages.DESCRIPTOR.message_types_by_name) - {
        "RetryInfo"
    }:  # That copy lacks the details of errors.
        theirs = {field.name: field for field in published[PUBLISHED_AS.get(name, name)].field}
        getattr(messages, name).DESCRIPTOR.CopyToProto(ours := descriptor_pb2.DescriptorProto())
        for field in ours.field:
            other, kind = theirs[field.name], field.type_name.rpartition(".")[2]
            assert (field.number, field.label) == (other.number, other.label), (name, field.name)
            assert field.type == (field.TYPE_INT32 if other.type == field.TYPE_ENUM else other.type)
            assert other.type_name.endswith(PUBLISHED_AS.get(kind, kind))
    methods = {
        method.name: (f"{file.package}.{service.name}", method.output_type.rpartition(".")[2])
        for file in described
        for service in file.service
        for method in service.method
    }
    used = {name: (method.service, method.response.DESCRIPTOR.name) for name, method in METHODS.items()}
    assert used.items() <= methods.items()


def test_generated_code_is_current(tmp_path, request):
    top, name = REPOSITORY / "wrapper", "crosstool_shim/cache/remote/reapi/messages"
    target = top if request.config.getoption("--regenerate") else tmp_path
    subprocess.run(["protoc", f"--python_out={target}", f"--pyi_out={target}", f"{name}.proto"], cwd=top, check=True)
    for path in (f"{name}_pb2.py", f"{name}_pb2.pyi"):
        assert (top / path).read_text() == (target / path).read_text(), "run `make regenerate`"


@pytest.fixture(scope="module")
def behind(tmp_path_factory):
    with servers.buildbox(tmp_path_factory.mktemp("farm")) as server:
        yield server


@pytest.fixture
def proxy(behind):
    with faulty_proxy.in_front_of(behind.port) as started:
        yield started


@pytest.fixture
def copy(project, proxy, monkeypatch):
    """Has the farm copy new bytes. Gives whether they came back, and the trouble."""
    for name in ("SHIM_CACHE_DIR", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, project.env[name])
    monkeypatch.setenv("SHIM_REMOTE_EXECUTOR", proxy.url)
    monkeypatch.chdir(project.path)
    folder.mount(project.path)

    def run(size=100, **env):
        for name, value in {"SHIM_REMOTE_TIMEOUT": "30", **env}.items():
            monkeypatch.setenv(name, value)
        project.write({"in": (data := os.urandom(size)), "out": ""})
        command = RemoteCommand([["cp", f"{FOLDER}/in", f"{FOLDER}/out"]], [f"{FOLDER}/in"])
        action = Action("cp", writes=[f"{FOLDER}/out"], remote_command=lambda: command)
        stats.zero(project.store)
        executor = Farm(Context(load_settings()), {}, afresh=False)
        result = (remote := executor.start(action)) and remote.wait()
        executor.server.close()
        assert project.read("out") == (data if result else b"")
        return bool(result), trouble(project)

    yield run
    folder.unmount()


FINE = (True, set())


def test_batches_keep_to_the_servers_limit_and_large_blobs_are_streamed(copy, proxy):
    proxy.faults["GetCapabilities"] = altering(
        lambda it: setattr(it.cache_capabilities, "max_batch_total_size_bytes", 2000)
    )
    assert copy(5 << 20, SHIM_REMOTE_PLATFORM="OSFamily=linux") == FINE
    assert all(request.ByteSize() <= 2000 for (request,) in proxy.calls("BatchUpdateBlobs"))
    (stream,) = (requests for requests in proxy.calls("Write") if requests[0].resource_name.endswith(f"/{5 << 20}"))
    assert re.fullmatch(r"uploads/[-0-9a-f]{36}/blobs/[0-9a-f]{64}/\d+", stream[0].resource_name)
    assert [request.finish_write for request in stream] == [False] * (len(stream) - 1) + [True]
    assert len(proxy.calls("Read")) == 1


def finished(**response):
    packed = {"value": messages.ExecuteResponse(**response).SerializeToString()}
    return lambda *_: [messages.Operation(name="a", done=True, response=packed)]


def at_stage(stage, then):
    def fault(requests, forward, context):
        yield messages.Operation(
            name="a", metadata={"value": messages.ExecuteOperationMetadata(stage=stage).SerializeToString()}
        )
        then(context)

    return fault


def hang(context):
    while context.is_active():
        time.sleep(0.05)


def evicted(answer):
    for each in answer.responses:
        each.status.code, each.data = Code.NOT_FOUND.value[0], b""


@pytest.mark.parametrize(
    ("method", "fault", "executions"),
    [
        *(
            (method, refusing(Code.UNAVAILABLE), 1)
            for method in ("GetCapabilities", "FindMissingBlobs", "BatchUpdateBlobs", "BatchReadBlobs")
        ),
        *(("Execute", refusing(code), 2) for code in (Code.UNAVAILABLE, Code.INTERNAL, Code.FAILED_PRECONDITION)),
        ("Execute", finished(status={"code": Code.FAILED_PRECONDITION.value[0]}), 2),
        ("Execute", at_stage(3, lambda context: context.abort(Code.UNAVAILABLE, "cut")), 2),
        ("BatchReadBlobs", altering(evicted), 2),
    ],
)
def test_a_passing_fault_is_retried(copy, proxy, method, fault, executions):
    proxy.once(method, fault)
    proxy.faults["WaitExecution"] = refusing(Code.NOT_FOUND)
    assert copy() == FINE and len(proxy.calls("Execute")) == executions
    # The action cache may still name an output that was evicted.
    assert proxy.calls("Execute")[-1][0].skip_cache_lookup == (method == "BatchReadBlobs" and executions == 2)


def test_an_input_that_was_evicted_is_sent_again(copy, proxy):
    assert copy() == FINE
    proxy.once("FindMissingBlobs", lambda *_: [messages.FindMissingBlobsResponse()])
    assert copy() == FINE


def test_a_stream_that_is_cut_is_taken_up_again(copy, proxy):
    proxy.faults["Execute"] = at_stage(3, lambda context: None)
    execute = f"/{METHODS['Execute'].service}/Execute"
    proxy.faults["WaitExecution"] = lambda requests, forward, context: forward(execute, proxy.calls("Execute")[0])
    assert copy() == FINE and [len(proxy.calls(name)) for name in ("Execute", "WaitExecution")] == [1, 1]


def test_a_delay_that_the_server_asks_for_is_kept(copy, proxy):
    hint = {"type_url": "type.googleapis.com/google.rpc.RetryInfo"}

    def busy(seconds):
        delay = messages.RetryInfo(retry_delay={"seconds": seconds, "nanos": 1}).SerializeToString()
        return finished(status={"code": Code.RESOURCE_EXHAUSTED.value[0], "details": [{**hint, "value": delay}]})

    proxy.once("Execute", busy(0))
    assert copy() == FINE
    proxy.once("Execute", busy(3600))
    assert copy() == (False, {"remote_full"})


def flip(answer):
    for each in getattr(answer, "responses", [answer]):
        each.data = each.data[::-1]


@pytest.mark.parametrize(
    ("method", "fault", "size", "counter", "calls"),
    [
        ("Execute", refusing(Code.INVALID_ARGUMENT), 9, "remote_error", 1),
        ("Execute", refusing(Code.PERMISSION_DENIED), 9, "remote_refused", 1),
        ("Execute", refusing(Code.UNAVAILABLE), 9, "remote_down", 3),
        ("Execute", finished(status={"code": Code.DEADLINE_EXCEEDED.value[0]}), 9, "remote_error", 1),
        ("Execute", finished(result={"exit_code": 127}), 9, "remote_unfit", 1),
        ("Execute", finished(result={"output_files": [{"path": "../escaped"}]}), 9, "remote_unfit", 1),
        (
            "Execute",
            finished(result={"output_files": [{"path": "out", "digest": {"size_bytes": 1 << 40}}]}),
            9,
            "remote_damaged",
            1,
        ),
        ("BatchUpdateBlobs", altering(lambda it: setattr(it.responses[0].status, "code", 8)), 9, "remote_full", 1),
        ("BatchReadBlobs", altering(flip), 9, "remote_damaged", 1),
        ("BatchReadBlobs", altering(evicted), 9, "remote_full", 3),
        ("Read", altering(flip), 2 << 20, "remote_damaged", 1),
        (
            "Read",
            lambda *_: iter(lambda: messages.ReadResponse(data=bytes(1 << 20)), None),
            2 << 20,
            "remote_damaged",
            1,
        ),
        ("GetCapabilities", altering(lambda it: it.ClearField("execution_capabilities")), 9, "remote_unfit", 1),
    ],
)
def test_a_lasting_fault_leaves_the_stage_to_run_here(copy, proxy, method, fault, size, counter, calls):
    proxy.faults[method] = fault
    assert copy(size) == (False, {counter}) and len(proxy.calls(method)) == calls


@pytest.mark.parametrize(
    ("stage", "env", "counter"),
    [(2, {"SHIM_REMOTE_TIMEOUT": "1"}, "remote_queued"), (3, {"SHIM_REMOTE_STAGE_TIMEOUT": "1"}, "remote_timeout")],
)
def test_a_stage_that_never_comes_back_is_cancelled_and_the_farm_is_paused(copy, proxy, stage, env, counter):
    assert copy() == FINE
    proxy.faults["Execute"] = at_stage(stage, hang)
    assert copy(**env) == (False, {counter})
    assert copy() == (False, {"remote_paused"})
    servers.wait_until(lambda: proxy.calls("CancelOperation"))
    del proxy.faults["Execute"]
    assert not checkup.try_farm(Context(load_settings())).failures and copy(SHIM_REMOTE_STAGE_TIMEOUT="60") == FINE


def test_the_cache_stores_an_action_before_its_result_and_survives_eviction(tmp_path, proxy):
    flag = f"-DUNIQUE={random.Random(str(tmp_path)).random()}"
    first, second, third = (machine(tmp_path, name, SHIM_REMOTE_CACHE=proxy.url) for name in "abc")
    build(first, flag)
    stored = {each.digest.hash for (request,) in proxy.calls("BatchUpdateBlobs") for each in request.requests}
    assert {request.action_digest.hash for (request,) in proxy.calls("UpdateActionResult")} <= stored
    proxy.once("GetActionResult", refusing(Code.UNAVAILABLE))
    assert build(second, flag) == "hit"
    proxy.faults["BatchReadBlobs"] = altering(evicted)
    proxy.faults["GetActionResult"] = altering(lambda it: it.output_files[0].ClearField("contents"))
    assert build(third, flag) == "miss" and not trouble(second) | trouble(third)
