"""Drives headless Chromium through its DevTools pipe, which needs no port and no driver."""
import base64
import fcntl
import itertools
import json
import os
import select
import shutil
import subprocess
import tempfile

import harness

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--remote-debugging-pipe"]
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "PageUp": 33, "PageDown": 34, "End": 35,
             "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}
SHIFT = 8


def middle(box):
    return dict(x=box["x"] + box.get("width", 0) / 2, y=box["y"] + box.get("height", 0) / 2)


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
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(width, height)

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
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in result:
            raise AssertionError(f"{expression}: {result['result']}")
        return result["result"].get("value")

    def open(self, path):
        self.call("Page.navigate", url=path.as_uri())
        loaded = f"location.href === {json.dumps(path.as_uri())} && document.readyState === 'complete'"
        harness.poll(lambda: self.evaluate(loaded), f"{path.name} to load")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).textContent")

    def box(self, selector):
        """Scrolls an element into sight, and returns its place in the window."""
        return self.evaluate(f"""(element => (element.scrollIntoView({{block: "nearest"}}),
            element.getBoundingClientRect().toJSON()))(document.querySelector({json.dumps(selector)}))""")

    def settle(self):
        """Waits until what was asked for has been drawn."""
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done())))")

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)

    def prefer(self, scheme):
        """Makes the system's colour scheme "light" or "dark"."""
        self.call("Emulation.setEmulatedMedia", features=[dict(name="prefers-color-scheme", value=scheme)])
        self.settle()

    def hover(self, box):
        """Moves the mouse to the middle of a box, as getBoundingClientRect gives it, and returns that point."""
        point = middle(box)
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **point)
        return point

    def click(self, box):
        point = self.hover(box)
        for step in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=step, button="left", clickCount=1, **point)

    def drag(self, start, end):
        """Drags from the middle of one box to the middle of another."""
        self.call("Input.dispatchMouseEvent", type="mousePressed", button="left", clickCount=1, **self.hover(start))
        self.call("Input.dispatchMouseEvent", type="mouseMoved", button="left", buttons=1, **middle(end))
        self.call("Input.dispatchMouseEvent", type="mouseReleased", button="left", clickCount=1, **middle(end))

    def press(self, *keys, shift=False):
        """Presses and releases each key as a keyboard does, so Tab moves the focus and Enter works a button."""
        for key in keys:
            code = KEY_CODES.get(key, ord(key.upper()) if len(key) == 1 and key.isalnum() else 0)
            event = dict(key=key, windowsVirtualKeyCode=code, modifiers=SHIFT if shift else 0)
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **event)
            self.call("Input.dispatchKeyEvent", type="keyUp", **event)

    def type(self, text):
        self.call("Input.insertText", text=text)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


class BrowserCase(harness.Case):
    """Its tests share self.browser, and fail if a script throws."""

    @classmethod
    def setUpClass(cls):
        profile = tempfile.mkdtemp(prefix="selfwatch-browser-")
        cls.addClassCleanup(shutil.rmtree, profile, ignore_errors=True)
        cls.browser = Browser(profile)
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        super().setUp()
        self.browser.errors.clear()

    def tearDown(self):
        self.assertEqual(self.browser.errors, [])
