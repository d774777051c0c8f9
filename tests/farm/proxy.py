"""Stands before a real server, notes each call, and misbehaves as the header `fault` asks.

    proxy.py SERVER PORT TLS_PORT DIRECTORY

It runs in the Python that has buildstream, for gRPC and the API's messages. The directory has the
certificates, and gets the file `calls`. The TLS port wants a client's certificate.
"""

import collections
import importlib.util
import json
import sys
import threading
import time
import types
from concurrent import futures
from pathlib import Path

import grpc

# The package itself takes seconds to import.
sys.modules["buildstream"] = types.ModuleType("buildstream")
sys.modules["buildstream"].__path__ = [
    str(Path(importlib.util.find_spec("grpc").origin).parents[1] / "buildstream")
]
api = importlib.import_module(
    "buildstream._protos.build.bazel.remote.execution.v2.remote_execution_pb2"
)
operations = importlib.import_module("buildstream._protos.google.longrunning.operations_pb2")

SMALL_BATCH = 20_000
SERVER, PORT, TLS_PORT, DIRECTORY = sys.argv[1:]
UNLIMITED = [("grpc.max_receive_message_length", -1)]
upstream = grpc.insecure_channel(SERVER, options=UNLIMITED)
counts = collections.Counter()
open_streams = []
lock = threading.Lock()


def note(method, headers, request):
    """Returns how many such calls this client has made, with this one."""
    record = {"method": method, "size": len(request)}
    record["headers"] = {name: value for name, value in headers.items() if name[-4:] != "-bin"}
    with lock, Path(DIRECTORY, "calls").open("a") as file:
        file.write(json.dumps(record) + "\n")
        counts[headers.get("client"), method] += 1
        return counts[headers.get("client"), method]


def capabilities(fault, replies):
    answer = api.ServerCapabilities.FromString(next(replies))
    if fault == "small batches":
        answer.cache_capabilities.max_batch_total_size_bytes = SMALL_BATCH
    if fault == "no execution":
        answer.execution_capabilities.exec_enabled = False
    if fault == "version 3":
        answer.deprecated_api_version.major = answer.low_api_version.major = 3
    yield answer.SerializeToString()


def stay_queued(context):
    operation = operations.Operation(name="queued")
    operation.metadata.Pack(api.ExecuteOperationMetadata(stage=api.ExecutionStage.QUEUED))
    yield operation.SerializeToString()
    while context.is_active():
        time.sleep(0.05)


def misbehave(method, fault, count, forward, context):
    if fault == "busy" and count == 1:
        context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "later")
    if method == "GetCapabilities":
        yield from capabilities(fault, forward())
    elif (method, fault) == ("Execute", "no worker"):
        yield from stay_queued(context)
    elif (method, fault) == ("Execute", "broken stream"):
        open_streams.append(forward())
        yield next(open_streams[-1])
        context.abort(grpc.StatusCode.UNAVAILABLE, "broken")
    elif (method, fault, count) == ("FindMissingBlobs", "lost input", 1):
        yield b""
    elif (method, fault, count) == ("Read", "lost output", 1):
        context.abort(grpc.StatusCode.NOT_FOUND, "evicted")
    elif (method, fault) == ("Read", "damaged output"):
        yield from (reply[:-1] + bytes([reply[-1] ^ 1]) for reply in forward())
    else:
        yield from forward()


class Proxy(grpc.GenericRpcHandler):
    def service(self, details):
        method = details.method.rsplit("/", 1)[1]
        headers = dict(details.invocation_metadata)

        def serve(stream, context):
            requests = list(stream)
            count = note(method, headers, requests[0])

            def forward():
                return upstream.stream_stream(details.method)(iter(requests))

            try:
                yield from misbehave(method, headers.get("fault"), count, forward, context)
            except grpc.RpcError as error:
                context.abort(error.code(), error.details())

        return grpc.stream_stream_rpc_method_handler(serve)


def main():
    key, certificate = (
        Path(DIRECTORY, name).read_bytes() for name in ("key.pem", "certificate.pem")
    )
    credentials = grpc.ssl_server_credentials([(key, certificate)], certificate, True)
    server = grpc.server(futures.ThreadPoolExecutor(64), [Proxy()])
    server.add_secure_port(f"127.0.0.1:{TLS_PORT}", credentials)
    server.add_insecure_port(f"127.0.0.1:{PORT}")
    server.start()
    server.wait_for_termination()


main()
