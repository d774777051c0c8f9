"""The remote cache, on real servers."""

import pytest

from caches import servers
from caches.checkouts import SOURCE, machine
from caches.servers import SECRET
from support import toolchain
from support.store import empty_store
from support.workspace import Workspace
from trust.vendors import write_project
from verify.verifying import clang

pytestmark = pytest.mark.usefixtures("own_helpers")


@pytest.fixture
def nginx(ws):
    """Makes the variables of one of its users."""
    own = Workspace(ws / "nginx")
    own.path.mkdir()
    with servers.nginx(own) as url:

        def variables(user, password=SECRET):
            netrc = own.write(
                user + password, f"machine 127.0.0.1 login {user} password {password}"
            )
            trust = {"SSL_CERT_FILE": own / "certificate.pem", "CURL_CA_BUNDLE": None}
            return {"FATLINK_REMOTE_CACHE": url, "NETRC": netrc} | trust

        yield variables


def check(ws, env, ok=True):
    result = ws.fatlink("cache", "--check-remote", env=env, ok=ok)
    said = result.stdout + result.stderr
    assert said.count("\n") == 1
    assert SECRET not in said
    return said


def expect_sharing(ws, compiler, writer, reader):
    """Whole results, and then single steps after an edit of a kernel on AMD or of the host code."""
    assert not machine(ws, "ci", compiler, writer).compile()
    same = machine(ws, "same", compiler, reader)
    assert same.compile()
    counts = same.counts()
    assert (counts["remote_hits"], counts["kernels_reused"], counts["remote_errors"]) == (1, 2, 0)

    source = SOURCE.replace("= 2", "= 3") if compiler.is_amd else "// A comment.\n" + SOURCE
    edited = machine(ws, "edited", compiler, reader, source)
    assert not edited.compile()
    counts = edited.counts()
    assert (counts["kernels_compiled"], counts["remote_errors"]) == (int(compiler.is_amd), 0)
    assert edited.compile()
    edited.expect_fresh()


def test_machines_share_through_nginx(ws, compiler, nginx):
    expect_sharing(ws, compiler, nginx("ci"), nginx("dev") | {"FATLINK_REMOTE_READONLY": 1})
    entries = [path.read_bytes() for path in (ws / "nginx/www/fatlink").iterdir()]
    assert 0 < sum(map(len, entries)) < 1_000_000


def test_a_setting_that_stops_the_helper_warns_once_for_a_build(ws):
    env = {"FATLINK_REMOTE_CACHE": "s3://kernels", "AWS_ACCESS_KEY_ID": "only this one"}
    checkout = machine(ws, "one", clang(), env | {"AWS_ENDPOINT_URL": "http://127.0.0.1:1"})
    said = [checkout.fatlink(*checkout.command("-c"), env=checkout.env).stderr for _ in range(2)]
    assert "only one of" in said[0]
    assert not said[1]


def test_machines_share_through_s3(ws):
    with servers.minio(ws) as keys:
        env = keys | {"FATLINK_REMOTE_CACHE": " s3://kernels/a+b=c:d e//\n"}
        assert "can be read and written" in check(ws, env)
        expect_sharing(ws, clang(), env, env)
        for change, reason in (
            ({"FATLINK_REMOTE_CACHE": "s3://missing"}, "there is no such bucket"),
            ({"AWS_SECRET_ACCESS_KEY": "wrong"}, "SignatureDoesNotMatch"),
            ({"AWS_ACCESS_KEY_ID": "nobody"}, "does not accept the credentials"),
            ({"AWS_ACCESS_KEY_ID": None}, "only one of"),
            (dict.fromkeys(servers.S3_KEYS), "need s3:GetObject"),
        ):
            assert reason in check(ws, env | change, ok=False)

        # libcurl announces an upload of more than a megabyte before it sends it.
        digits = "".join(f"{hash(str(i)) % 2**64}u," for i in range(200_000))
        source = f"{SOURCE}unsigned long table[] = {{{digits}}};"
        hits = [machine(ws, name, clang(), env, source).compile() for name in ("large", "again")]
        assert hits == [False, True]


def test_the_check_names_what_is_wrong(ws, nginx):
    assert "the path may be wrong" in check(ws, nginx("dev") | {"FATLINK_REMOTE_READONLY": 1})
    assert "can be read and written" in check(ws, nginx("ci"))
    assert "wrong" not in check(ws, nginx("dev") | {"FATLINK_REMOTE_READONLY": 1})
    url = nginx("ci")["FATLINK_REMOTE_CACHE"]
    with_password = url.replace("//", f"//ci:{SECRET}@")
    assert "written" in check(
        ws, nginx("ci") | {"FATLINK_REMOTE_CACHE": with_password, "NETRC": None}
    )
    for env, reason in (
        (nginx("ci") | {"SSL_CERT_FILE": None}, "certificate is not trusted"),
        (nginx("ci", "wrong"), "does not accept the credentials"),
        (nginx("dev"), "cannot write to"),
        (nginx("ci") | {"FATLINK_REMOTE_CACHE": url + "-typo"}, "takes no uploads"),
        (nginx("ci") | {"NETRC": "missing"}, "NETRC names missing"),
        ({"FATLINK_REMOTE_CACHE": f"http://a:{SECRET}@127.0.0.1:{servers.free_port()}"}, "connect"),
        ({"FATLINK_REMOTE_CACHE": f"ftp://a:{SECRET}@127.0.0.1"}, "takes http://"),
        ({}, "is not set"),
    ):
        assert reason in check(ws, env, ok=False)


def test_fatlink_build_shares_its_steps(ws, compiler, server):
    ws.write("a.cu", '#include "portable.h"\n__global__ void k(int* out) { *out = 1; }')
    results = []
    for _ in range(2):
        env = empty_store(ws) | {"FATLINK_REMOTE_CACHE": server.url, "FATLINK_LOG": 1}
        result = ws.fatlink(*compiler.vendor.step("build"), "a.cu", "-o", "a.o", env=env)
        results.append((result.stdout + result.stderr, (ws / "a.o").read_bytes()))
    assert results[1][0].count("fatlink: reused: ") == 2
    assert "compiled" not in results[1][0]
    assert results[0][1] == results[1][1]


def test_cmake_shares_its_steps(ws, server):
    toolchain.hipcxx()
    for name, outcome in (("one", "compiled"), ("two", "reused")):
        ws.write(f"{name}/a.cu", '#include "portable.h"\n__global__ void k(int* out) { *out = 1; }')
        write_project(ws, "ARCHS gfx942 SOURCES a.cu", directory=name)
        env = empty_store(ws) | {"FATLINK_REMOTE_CACHE": server.url, "FATLINK_LOG": 1}
        prefix = f"-DCMAKE_PREFIX_PATH={toolchain.PREFIX}"
        ws.run("cmake", "-GNinja", "-S", name, "-B", f"{name}/build", prefix, env=env)
        said = ws.run("cmake", "--build", f"{name}/build", env=env).stdout
        assert said.count(f"fatlink: {outcome}: ") == 2


def test_a_token_reaches_only_the_server(ws, server):
    toolchain.find_program("strace", "strace")
    env = {"FATLINK_REMOTE_CACHE": server.url, "FATLINK_REMOTE_TOKEN": f"{SECRET}\n"}
    ci = machine(
        ws, "ci", clang(), env | {"FATLINK_LOG": ws / "log", "FATLINK_TRACE": ws / "trace"}
    )
    server.faults["PUT"] = lambda handler: handler.answer(403, handler.body() + SECRET.encode())
    # strace waits for the helper too, which ends once its socket is gone.
    trace = ["strace", "-f", "-s999", "-e", "trace=execve", "-o", ws / "calls"]
    shell = ["sh", "-c", '"$@" && rm -r "$FATLINK_RUNTIME_DIR"', "sh", toolchain.FATLINK]
    said = ci.run(*trace, *shell, *ci.command("-c"), env=ci.env | {"FATLINK_VERBOSE": 1}).stderr
    assert {headers["Authorization"] for _, _, headers in server.requests} == {f"Bearer {SECRET}"}
    assert "fatlink-remote" in (ws / "calls").read_text()
    assert "status 403" in said
    assert SECRET not in said + "".join(path for _, path, _ in server.requests)
    assert [
        p for p in ws.path.rglob("*") if p.is_file() and SECRET.encode() in p.read_bytes()
    ] == []


@pytest.mark.parametrize(
    ("variable", "methods"),
    [
        ("FATLINK_REMOTE_READONLY", {"GET"}),
        ("FATLINK_READONLY", {"GET"}),
        ("FATLINK_RECOMPILE", {"PUT"}),
        ("FATLINK_DISABLE", set()),
    ],
)
def test_each_switch_reaches_the_server_too(ws, server, variable, methods):
    machine(ws, "ci", clang(), {"FATLINK_REMOTE_CACHE": server.url, variable: 1}).compile()
    assert {method for method, _, _ in server.requests} == methods
