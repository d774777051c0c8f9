"""Drives a headless Chromium over its DevTools pipe. Without one, the test is skipped."""

import base64
import json
import os
import shutil
import socket
import subprocess

import pytest

FLAGS = [
    "--headless",
    "--no-sandbox",  # It refuses to start as root otherwise, and opens only our own file.
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--hide-scrollbars",
    "--remote-debugging-pipe",
]


class Browser:
    """`problems` holds the page's exceptions and logged errors, and `requests` what it fetched."""

    def __init__(self, profile):
        program = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
        if not program:
            pytest.skip("needs chromium")
        ours, theirs = socket.socketpair()
        ours.settimeout(120)
        self.pipe = ours.makefile("rwb")
        # It reads descriptor 3 and writes descriptor 4.
        wrapper = ["sh", "-c", 'exec "$@" 3<&0 4<&0 </dev/null', "sh"]
        self.process = subprocess.Popen(
            [*wrapper, program, *FLAGS, f"--user-data-dir={profile}"],
            stdin=theirs,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={k: v for k, v in os.environ.items() if k != "LD_LIBRARY_PATH"},
        )
        theirs.close()
        self.session, self.unread = {}, b""
        self.problems, self.requests = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        self.process.terminate()
        self.process.wait()

    def _receive(self):
        while b"\0" not in self.unread:
            more = self.pipe.read1(1 << 20)
            assert more, "the browser has gone"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if message.get("method") in ("Runtime.exceptionThrown", "Log.entryAdded"):
            self.problems.append(message["params"])
        if message.get("method") == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        return message

    def _send(self, method, params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.pipe.write(json.dumps(message).encode() + b"\0")
        self.pipe.flush()

    def call(self, method, **params):
        self._send(method, params)
        while "id" not in (message := self._receive()):
            pass
        assert "error" not in message, message
        return message["result"]

    def open(self, path, width=1440, height=900):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.problems, self.requests = [], []
        self.call("Page.navigate", url=path.as_uri())
        while self._receive().get("method") != "Page.loadEventFired":
            pass

    def evaluate(self, expression):
        options = {"returnByValue": True, "awaitPromise": True}
        answer = self.call("Runtime.evaluate", expression=expression, **options)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def settle(self):
        self.evaluate("new Promise(r => requestAnimationFrame(() => requestAnimationFrame(r)))")

    def texts(self, selector):
        nodes = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{nodes}.map(node => node.textContent)")

    def point_at(self, selector, across=0.5, down=0.5):
        """Moves the mouse to that fraction of the element's box, and returns the place."""
        box = self.evaluate(f"""(node => {{
            node.scrollIntoView({{block: "nearest"}});
            return node.getBoundingClientRect().toJSON();
        }})(document.querySelector({json.dumps(selector)}))""")
        place = {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        return place

    def click(self, selector):
        place = self.point_at(selector)
        for event in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=event, button="left", clickCount=1, **place)

    def type(self, selector, text):
        self.click(selector)
        self.call("Input.insertText", text=text)

    def screenshot(self, path):
        picture = self.call("Page.captureScreenshot", captureBeyondViewport=True)
        path.write_bytes(base64.b64decode(picture["data"]))
