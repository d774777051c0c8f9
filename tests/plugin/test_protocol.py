"""The plugin's end of plugin/protocol.h, with the test in the driver's place."""

import contextlib
import json
import os
import select
import subprocess

from plugin.plugging import command

MODULE = """
    declare void @elsewhere()
    define internal void @helper(ptr %p) {{
      store i32 {value}, ptr %p
      ret void
    }}
    define amdgpu_kernel void @one(ptr %p) {{
      call void @helper(ptr %p)
      ret void
    }}
    define amdgpu_kernel void @two() {{
      call void @elsewhere()
      ret void
    }}
"""


@contextlib.contextmanager
def connection(ws, hipcxx, value=1):
    """Gives a function that sends the text of a request, and returns the answer."""
    ws.write("in.ll", MODULE.format(value=value))
    pipes = {}
    for name in ("requests", "answers"):
        (ws / name).unlink(missing_ok=True)
        os.mkfifo(ws / name)
        pipes[name] = os.open(ws / name, os.O_RDWR)

    def send(request):
        ws.write("request", request if isinstance(request, str) else json.dumps(request))
        os.write(pipes["requests"], b"?")

    def wait():
        assert select.select([pipes["answers"]], [], [], 120)[0], "the plugin does not answer"
        os.read(pipes["answers"], 1)

    def ask(request):
        send(request)
        wait()
        return json.loads((ws / "answer").read_text())

    words = command(hipcxx, "in.ll", "mode=object", f"directory={ws.path}", "-O2")
    with subprocess.Popen(words, cwd=ws.path) as process:
        try:
            wait()
            yield ask
            send({"skip": []})
            assert process.wait() == 0
        finally:
            for pipe in pipes.values():
                os.close(pipe)


def test_pieces_are_named_by_their_own_code_alone(ws, hipcxx):
    def pieces(value):
        with connection(ws, hipcxx, value) as ask:
            assert ask({"declared": None}) == {"symbols": ["elsewhere"]}
            assert ask({"digest": {"object": True, "hide_checksums": True}})["kernels"] == [
                "one",
                "two",
            ]
            listing = ask({"cut": None})
            assert ask({"write": [0, 1]}) == {}
        assert (ws / "1.bc").read_bytes().startswith(b"BC")
        return {
            tuple(listing["functions"][index]["name"] for index in piece["functions"]): piece[
                "digest"
            ]
            for piece in listing["pieces"]
        }

    before, after = pieces(1), pieces(2)
    assert set(before) == {("one", "helper"), ("two",)}
    assert [name for name in before if before[name] != after[name]] == [("one", "helper")]


def test_a_request_that_breaks_the_protocol_gets_an_error(ws, hipcxx):
    with connection(ws, hipcxx) as ask:
        for request, words in [
            ("{", "Expected"),
            ([], "one field"),
            ({"dance": None}, "no request 'dance'"),
            ({"cut": None}, "must follow 'digest'"),
            ({"digest": 1}, "malformed"),
            ({"import": {"data": True, "modules": [{"file": "a.bc"}]}}, "malformed"),
            ({"skip": [{}]}, "malformed"),
        ]:
            assert words in ask(request)["error"]
        ask({"digest": {"object": True, "hide_checksums": True}})
        ask({"cut": None})
        assert "no such piece" in ask({"write": [7]})["error"]
        assert "malformed" in ask({"write": [-1]})["error"]
