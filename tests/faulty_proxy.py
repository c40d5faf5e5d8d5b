"""Stands in front of a real Remote Execution API server, to inject the faults that its specification allows."""

import concurrent.futures
import contextlib

import grpc

from crosstool_shim.cache.remote.reapi.methods import METHODS


class Proxy(grpc.GenericRpcHandler):
    """`faults` maps a method to a function of its requests, a way to pass them on, and the call's context."""

    def __init__(self, channel):
        self.channel = channel
        self.faults = {}
        self.seen = []

    def service(self, details):
        method = details.method.rpartition("/")[2]

        def handle(raw, context):
            requests = [METHODS[method].request.FromString(each) for each in raw]
            self.seen.append((method, requests))

            def forward(to=details.method, these=requests):
                try:
                    for each in self.channel.stream_stream(to)(request.SerializeToString() for request in these):
                        yield METHODS[method].response.FromString(each)
                except grpc.RpcError as error:
                    context.abort(error.code(), error.details())

            fault = self.faults.get(method, lambda requests, forward, context: forward())
            yield from (answer.SerializeToString() for answer in fault(requests, forward, context))

        return grpc.stream_stream_rpc_method_handler(handle)

    def once(self, method, fault):
        def first_only(*words):
            self.faults.pop(method, None)
            return fault(*words)

        self.faults[method] = first_only

    def calls(self, method):
        return [requests for name, requests in self.seen if name == method]


@contextlib.contextmanager
def in_front_of(port):
    with grpc.insecure_channel(f"127.0.0.1:{port}", [("grpc.enable_http_proxy", 0)]) as channel:
        server = grpc.server(concurrent.futures.ThreadPoolExecutor(16), [proxy := Proxy(channel)])
        proxy.url = f"grpc://127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        server.start()
        try:
            yield proxy
        finally:
            server.stop(0)


def refusing(code):
    return lambda requests, forward, context: context.abort(code, "injected")


def altering(change):
    def fault(requests, forward, context):
        for answer in forward():
            change(answer)
            yield answer

    return fault
