"""What a server is told, and what it is not."""

import ctypes
import re

import pytest

from caches.servers import SECRET
from farm import farms
from farm.farms import INSTANCE
from support.store import empty_store
from support.workspace import Workspace
from verify.verifying import clang


def check(ws, env, ok=True):
    result = ws.fatlink("cache", "--check-remote", env=env, ok=ok)
    said = result.stdout + result.stderr
    assert SECRET not in said
    return said


def test_tls_with_a_token_and_a_client_certificate(ws, proxy):
    trust = {"SSL_CERT_FILE": proxy.ws / "certificate.pem"}
    identity = {
        "FATLINK_REMOTE_CLIENT_CERT": proxy.ws / "certificate.pem",
        "FATLINK_REMOTE_CLIENT_KEY": proxy.ws / "key.pem",
    }
    env = proxy.env(tls=True) | {"FATLINK_REMOTE_TOKEN": f"{SECRET}\n"}
    assert "runs a step" in check(ws, env | trust | identity)
    assert {each["headers"]["authorization"] for each in proxy.calls()} == {f"Bearer {SECRET}"}
    calls = proxy.calls()
    for lacking in (env | trust, env | identity | {"SSL_CERT_FILE": None}):
        assert "cannot be reached" in check(ws, lacking, ok=False)
    assert proxy.calls() == calls


def test_the_token_of_a_cache_on_another_host_stays_here(ws, proxy):
    cache = {"FATLINK_REMOTE_CACHE": "http://127.0.0.2:1/cache", "FATLINK_REMOTE_TOKEN": SECRET}
    assert "runs a step" in check(ws, proxy.env() | cache, ok=False)
    assert not any("authorization" in each["headers"] for each in proxy.calls())


def unpacked(blob):
    """A parcel is a checksum and a zstd frame."""
    zstd, text = ctypes.CDLL("libzstd.so.1"), ctypes.create_string_buffer(1 << 24)
    frame, size = blob[32:], ctypes.c_size_t
    length = zstd.ZSTD_decompress(text, size(len(text)), frame, size(len(frame)))
    return text.raw[:length] if length > 0 else blob


def test_no_undeclared_variable_leaves_and_no_tool_leaves_twice(ws, farm, proxy, compiler):
    ws.write("a.cu", "__global__ void first() {}")
    command = [*compiler.command, "-c", "a.cu"]
    variables = {"CI_PASSWORD": SECRET, "LD_LIBRARY_PATH": f"/{SECRET}"}
    ws.fatlink(*command, env=empty_store(ws) | farm.env | variables)
    small = [unpacked(path.read_bytes()) for path in farm.blobs() if path.stat().st_size < 1 << 20]
    assert any(b"/fatlink-action/" in blob for blob in small)
    assert not any(SECRET.encode() in blob for blob in small)

    ws.write("a.cu", "__global__ void second() {}")
    ws.fatlink(*command, env=empty_store(ws) | proxy.env())
    assert len(proxy.calls("Execute")) >= 2
    assert not proxy.calls("Write")


def test_the_servers_limit_on_a_batch_holds(ws, farm, proxy):
    ws.write("a.cu", "__global__ void k() {}")
    ws.fatlink(*clang().command, "-c", "a.cu", env=empty_store(ws) | farm.env)
    for name, lines in (("a", 100), ("b", 100), ("c", 1000)):
        ws.write(f"{name}.h", f"// {name} {ws.path}".ljust(119).join("\n\n") * lines)
    headers = ["-includea.h", "-includeb.h", "-includec.h"]
    env = empty_store(ws) | proxy.env("small batches")
    assert ws.fatlink(*clang().command, *headers, "-c", "a.cu", env=env).stderr == ""
    assert 12_000 < max(each["size"] for each in proxy.calls("BatchUpdateBlobs")) <= 20_000
    assert len(proxy.calls("Write")) == 1


@pytest.mark.usefixtures("own_helpers")
def test_the_servers_hash_function_and_instance_hold(ws):
    (ws / "farm").mkdir()
    with farms.casd(Workspace(ws / "farm"), "--digest-function=SHA512") as farm:
        assert "runs a step" in check(ws, farm.env)
        other = {name: url.replace(INSTANCE, "other") for name, url in farm.env.items()}
        assert "cannot use the farm" in check(ws, other, ok=False)


@pytest.mark.usefixtures("own_helpers")
@pytest.mark.parametrize(
    "setting",
    [
        f"FATLINK_REMOTE_EXECUTOR=https://{SECRET}.invalid",
        f"FATLINK_REMOTE_EXECUTOR=grpc://user:{SECRET}@127.0.0.1:1",
        f"FATLINK_REMOTE_HEADERS={SECRET}",
        f"FATLINK_REMOTE_HEADERS=with space={SECRET}",
        "FATLINK_REMOTE_PLATFORM=linux",
        "FATLINK_REMOTE_TOOLS=yes",
        "FATLINK_REMOTE_TIMEOUT=5m",
        "FATLINK_REMOTE_CLIENT_CERT=missing.pem",
    ],
    ids=lambda setting: re.sub(r"FATLINK_REMOTE_|\W", "", setting)[:16],
)
def test_a_bad_setting_is_named_before_any_work(ws, setting):
    name, value = setting.split("=", 1)
    ws.write("a.cu", "")
    env = {"FATLINK_REMOTE_EXECUTOR": "grpc://127.0.0.1:1", name: value}
    said = ws.fatlink_fails(*clang().command, "-c", "a.cu", env=env)
    assert said.startswith(f"fatlink: error: {name} ")
    assert SECRET not in said
    assert not (ws / "a.o").exists()
