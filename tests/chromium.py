"""A headless Chromium, driven through its DevTools pipe."""

import contextlib
import itertools
import json
import os
import shutil
import subprocess
import tempfile
import threading

PATH = shutil.which("chromium")
_FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
_FLAGS += ["--disable-component-update", "--disable-sync", "--remote-debugging-pipe", "--window-size=1280,900"]
_FLAGS += ["--no-sandbox"] * (os.geteuid() == 0)  # Chromium does not start as root with it.
_PATIENCE = 120


class Tab:
    def __init__(self, browser):
        self.events, self._browser, self._numbers, self._unread, self._session = [], browser, itertools.count(), b"", {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Log", "Runtime", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        request = {"id": next(self._numbers), "method": method, "params": params} | self._session
        self._browser.stdin.write(json.dumps(request).encode() + b"\0")
        self._browser.stdin.flush()
        while (answer := self._receive()).get("id") != request["id"]:
            self.events.append(answer)
        assert "error" not in answer, answer
        return answer["result"]

    def open(self, path):
        self.events = []
        self.call("Page.navigate", url=path.resolve().as_uri())
        while not self.seen("Page.loadEventFired"):
            self.events.append(self._receive())

    def value(self, expression):
        found = self.call("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in found, found
        return found["result"].get("value")

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def _receive(self):
        while b"\0" not in self._unread:
            more = self._browser.stdout.read1()
            assert more, "Chromium has ended"
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)


@contextlib.contextmanager
def tab():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # It reads its commands from descriptor 3, and answers on 4.
        words = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", PATH, *_FLAGS, f"--user-data-dir={profile}"]
        with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as browser:
            watch = threading.Timer(_PATIENCE, browser.kill)
            watch.start()
            try:
                yield Tab(browser)
            finally:
                watch.cancel()
                browser.terminate()
