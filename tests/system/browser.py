"""Drives headless Chromium through its DevTools pipe, which needs no port and no driver."""
import base64
import fcntl
import itertools
import json
import os
import select
import shutil
import subprocess

import harness

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--remote-debugging-pipe"]


class Browser:
    def __init__(self, profile, width=1280, height=720):
        commands, self._commands = os.pipe()
        self._replies, replies = os.pipe()

        def as_descriptors_3_and_4():
            moved = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 10) for end in (commands, replies)]
            for number, end in enumerate(moved, 3):
                os.dup2(end, number)

        as_root = ["--no-sandbox"] if os.geteuid() == 0 else []  # Chromium's sandbox refuses root
        self._process = subprocess.Popen(
            [shutil.which("chromium") or "chromium-browser", *FLAGS, *as_root, f"--user-data-dir={profile}"],
            preexec_fn=as_descriptors_3_and_4, close_fds=False, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(commands)
        os.close(replies)
        self._ids, self._unread, self._session = itertools.count(1), b"", {}
        self.errors = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        self.call("Runtime.enable")
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def close(self):
        self._process.terminate()
        self._process.wait()
        os.close(self._commands)
        os.close(self._replies)

    def _receive(self):
        while b"\0" not in self._unread:
            ready, _, _ = select.select([self._replies], [], [], 2 * harness.PATIENCE_S)
            if not ready or not (data := os.read(self._replies, 1 << 20)):
                raise AssertionError("the browser does not answer")
            self._unread += data
        message, self._unread = self._unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **params):
        number = next(self._ids)
        os.write(self._commands, json.dumps(dict(id=number, method=method, params=params, **self._session)).encode() + b"\0")
        while (message := self._receive()).get("id") != number:
            if message.get("method") == "Runtime.exceptionThrown":
                self.errors.append(message["params"])
        if "error" in message:
            raise AssertionError(f"{method}: {message['error']}")
        return message["result"]

    def evaluate(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        if "exceptionDetails" in result:
            raise AssertionError(f"{expression}: {result['result']}")
        return result["result"].get("value")

    def open(self, path):
        self.call("Page.navigate", url=path.as_uri())
        loaded = f"location.href === {json.dumps(path.as_uri())} && document.readyState === 'complete'"
        harness.poll(lambda: self.evaluate(loaded), f"{path.name} to load")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).textContent")

    def hover(self, box):
        """Moves the mouse to the middle of a box, as getBoundingClientRect gives it, and returns that point."""
        point = dict(x=box["x"] + box["width"] / 2, y=box["y"] + box["height"] / 2)
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **point)
        return point

    def click(self, box):
        point = self.hover(box)
        for step in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=step, button="left", clickCount=1, **point)

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key)

    def type(self, text):
        self.call("Input.insertText", text=text)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
