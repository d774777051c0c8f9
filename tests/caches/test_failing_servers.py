"""Whatever a server does, a build has the right bytes and at most one warning."""

import os
import signal
import socket
import struct
import time
from pathlib import Path

import pytest

from caches import servers
from caches.checkouts import SOURCE, machine
from caches.servers import Handler
from verify.verifying import clang


def status(code, body=b""):
    def answer(handler):
        if handler.command == "PUT":
            handler.body()
        handler.answer(code, body)

    return answer


def altered(change):
    def answer(handler):
        entry = handler.server.entries.get(handler.path)
        handler.answer(200, *change(entry, handler.server)) if entry else handler.answer(404)

    return answer


def hang(handler):
    handler.server.released.wait()
    handler.close_connection = True


def reset(handler):
    handler.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    handler.connection.close()
    handler.close_connection = True


def endless(handler):
    handler.answer(200, length=2**40)
    while True:
        handler.wfile.write(bytes(2**20))


def drip(handler):
    handler.answer(200, length=2**20)
    while not handler.server.released.wait(0.1):
        handler.wfile.write(b"x")


def another_entry(entry, server):
    return [next(other for other in server.entries.values() if other != entry)]


EXPIRED = b"<Error><Code>ExpiredToken</Code></Error>"
FAULTS = {
    "cut off": ({"GET": altered(lambda entry, _: (entry[:50], len(entry)))}, "partial file"),
    "cut short": ({"GET": altered(lambda entry, _: [entry[:-1]])}, "not the entry"),
    "flipped": ({"GET": altered(lambda e, _: [e[:-1] + bytes([e[-1] ^ 1])])}, "not the entry"),
    "another entry": ({"GET": altered(another_entry)}, "not the entry"),
    "empty": ({"GET": status(200)}, "not the entry"),
    "a page": ({"GET": status(200, b"<html>Please sign in.</html>" * 9)}, "not the entry"),
    "endless": ({"GET": endless}, "too large"),
    "hangs": ({"GET": hang, "PUT": hang}, "too slow"),
    "drips": ({"GET": drip}, "too slow"),
    "resets": ({"GET": reset, "PUT": reset}, "cannot read from"),
    "resets uploads": ({"GET": status(404), "PUT": reset}, "cannot write to"),
    "429": ({"GET": status(429), "PUT": status(429)}, "too busy"),
    "503": ({"GET": status(503), "PUT": status(503)}, "too busy"),
    "redirects": ({"GET": status(302)}, "redirects"),
    "full": ({"GET": status(404), "PUT": status(507)}, "it is full"),
    "expired": ({"GET": status(400, EXPIRED), "PUT": status(400, EXPIRED)}, "have expired"),
}


def build(checkout):
    """Two compiles, one after the other. Returns what they printed."""
    commands = [checkout.command("-c", "-O1", output="b.o"), checkout.command("-c")]
    return "".join(
        checkout.fatlink(*each, env=checkout.env, timeout=120).stderr for each in commands
    )


def expect_one_warning(ws, env, reason):
    checkout = machine(ws, "ci", clang(), env)
    said = build(checkout)
    assert said.count("fatlink: warning: ") == 1
    assert reason in said
    assert checkout.counts()["remote_errors"] > 0
    checkout.expect_fresh()


@pytest.mark.parametrize("name", FAULTS)
def test_a_faulty_server(ws, server, name):
    env = {"FATLINK_REMOTE_CACHE": server.url}
    if name == "expired":
        endpoint = {"AWS_ENDPOINT_URL": server.url, "AWS_SESSION_TOKEN": "old"}
        env = {"FATLINK_REMOTE_CACHE": "s3://bucket"} | servers.S3_KEYS | endpoint
    machine(ws, "first", clang(), env).compile()
    server.faults, reason = FAULTS[name]
    expect_one_warning(ws, env, reason)


@pytest.mark.usefixtures("own_helpers")
def test_a_server_that_is_down(ws):
    env = {"FATLINK_REMOTE_CACHE": f"http://127.0.0.1:{servers.free_port()}"}
    expect_one_warning(ws, env, "connect")


@pytest.mark.usefixtures("own_helpers")
def test_a_name_that_does_not_resolve(ws):
    """No resolver is asked for a name with so long a label."""
    expect_one_warning(ws, {"FATLINK_REMOTE_CACHE": f"http://{'a' * 70}.invalid"}, "resolve")


def test_a_server_that_hangs_is_soon_left_alone(ws, server):
    server.faults = {"GET": hang, "PUT": hang}
    build(machine(ws, "ci", clang(), {"FATLINK_REMOTE_CACHE": server.url}))
    assert len(server.requests) == 1


def test_any_entry_may_be_evicted(ws, server):
    env = {"FATLINK_REMOTE_CACHE": server.url, "FATLINK_REMOTE_READONLY": 1}
    first = machine(ws, "first", clang(), env | {"FATLINK_REMOTE_READONLY": None})
    first.compile()
    whole, expected = dict(server.entries), (first / "a.o").read_bytes()
    hits = []
    for index, evicted in enumerate(whole):
        server.entries = {path: entry for path, entry in whole.items() if path != evicted}
        first.env = env | {"FATLINK_CACHE_DIR": ws / f"cache{index}"}
        hits.append(first.compile())
        assert (first / "a.o").read_bytes() == expected
        assert first.counts()["remote_errors"] == 0
    assert hits.count(False) == 2


def helpers_of(ws):
    """The ids of this test's own helpers."""
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            if f"--cache\0{ws.path}/runtime/".encode() in path.read_bytes():
                found.append(int(path.parent.name))
        except OSError:
            continue
    return found


def test_uploads_are_done_when_the_build_is(ws, server):
    server.faults["PUT"] = lambda handler: (time.sleep(0.2), Handler.put(handler))
    env = {"FATLINK_REMOTE_CACHE": server.url}
    ci = machine(ws, "ci", clang(), env)
    ci.compile()
    (helper,) = helpers_of(ws)
    os.kill(helper, signal.SIGKILL)
    assert len(server.entries) == ci.counts()["remote_uploads"]
    assert machine(ws, "next", clang(), env).compile()

    ci.files.write("src/a.cu", SOURCE + "int more;")
    ci.compile()
    counts = ci.counts()
    assert (counts["remote_errors"], counts["remote_uploads"] > 0) == (0, True)


def test_slow_uploads_go_on_after_the_build(ws, server):
    server.faults["PUT"] = lambda handler: (server.released.wait(), Handler.put(handler))
    ci = machine(ws, "ci", clang(), {"FATLINK_REMOTE_CACHE": server.url})
    said = build(ci)
    assert (said.count("fatlink: warning: "), server.entries) == (1, {})
    assert "fatlink cache --flush" in said
    server.released.set()
    assert ci.fatlink("cache", "--flush", env=ci.env).stderr == ""
    assert len(server.entries) == ci.counts()["remote_uploads"]
