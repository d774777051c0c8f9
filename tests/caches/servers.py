"""Servers for the remote cache, on loopback: nginx, MinIO, and one that fails on request."""

import contextlib
import http.server
import os
import re
import socket
import subprocess
import threading
import time
import urllib.request

from docs import pages
from support import toolchain

SECRET = "s3cret-of-the-test"
S3_KEYS = {"AWS_ACCESS_KEY_ID": "dummy-user", "AWS_SECRET_ACCESS_KEY": SECRET}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def running(command, is_ready, env=None):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, env=os.environ | (env or {}), **quiet) as process:
        try:
            for _ in range(1200):
                assert process.poll() is None, f"{command[0]} has ended"
                with contextlib.suppress(OSError):
                    is_ready()
                    break
                time.sleep(0.05)
            yield process
        finally:
            process.terminate()


def make_certificate(ws):
    """Writes key.pem, and a certificate.pem for loopback that is its own authority."""
    subject = ["-subj", "/CN=cache", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", "key.pem", "-out", "certificate.pem"]
    ws.run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, *files)


@contextlib.contextmanager
def nginx(ws):
    """With the manual's configuration, a writer `ci` and a reader `dev`. Yields the URL."""
    program = toolchain.find_program("/usr/sbin/nginx", "nginx")
    port = free_port()
    make_certificate(ws)
    password = ws.run("openssl", "passwd", "-apr1", SECRET).stdout
    ws.write("writers", f"ci:{password}")
    ws.write("readers", f"ci:{password}dev:{password}")

    server = re.search(r"```nginx\n(.*?)```", pages.text_of("remote-cache"), re.S)[1]
    server = server.replace("listen 443", f"listen 127.0.0.1:{port}")
    server = server.replace("/etc/fatlink", str(ws.path))
    server = server.replace("/var/cache/fatlink", f"{ws.path}/www")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = " ".join(f"{kind}_temp_path {ws.path}/temp;" for kind in kinds)
    main = f"daemon off; master_process off; pid {ws.path}/pid; events {{}}"
    user = "user root;" * (os.geteuid() == 0)
    ws.write("nginx.conf", f"{user} {main} http {{ access_log off; {paths} {server} }}")
    command = [program, "-e", ws / "errors", "-c", ws / "nginx.conf"]
    with running(command, lambda: socket.create_connection(("127.0.0.1", port)).close()):
        yield f"https://127.0.0.1:{port}/fatlink"


@contextlib.contextmanager
def minio(ws):
    """With the bucket `kernels`. Yields the variables of a client."""
    program = toolchain.find_program(os.environ.get("FATLINK_TEST_MINIO"), "MinIO")
    address = f"127.0.0.1:{free_port()}"
    (ws / "data/kernels").mkdir(parents=True)
    env = {
        "MINIO_ROOT_USER": S3_KEYS["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
        "AWS_EC2_METADATA_DISABLED": "true",
        "HOME": str(ws.path),
    }
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    command = [program, "server", "--quiet", "--address", address, ws / "data"]
    health = f"http://{address}/minio/health/cluster"
    with running(command, lambda: direct.open(health).close(), env):
        yield S3_KEYS | {"AWS_ENDPOINT_URL": f"http://{address}"}


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", length=None):
        self.send_response(status)
        self.send_header("Content-Length", len(body) if length is None else length)
        self.end_headers()
        self.wfile.write(body)
        self.close_connection |= length is not None

    def serve(self, usual):
        self.server.requests.append((self.command, self.path, self.headers))
        with contextlib.suppress(OSError):
            self.server.faults.get(self.command, usual)(self)

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def get(self):
        entry = self.server.entries.get(self.path)
        self.answer(200 if entry else 404, entry or b"")

    def put(self):
        self.server.entries[self.path] = self.body()
        self.answer(201)

    def do_GET(self):
        self.serve(Handler.get)

    def do_PUT(self):
        self.serve(Handler.put)


class Unreliable(http.server.ThreadingHTTPServer):
    """`faults` maps a method to a function that takes the handler and answers in its place."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.entries, self.faults, self.requests = {}, {}, []
        self.released = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/cache"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, *_):
        pass

    def server_close(self):
        self.released.set()
        self.shutdown()
        super().server_close()
