"""Debian's Chromium, driven by Playwright from build/browser, with the console open in it.

    def test_hello(stoker, open_console):
        console = open_console(stoker)
        console.click("New job")
        expect(console.page.get_by_role("heading", name="New job")).to_be_visible()

A console fails its test if its page logged an error, broke the content security policy or asked another origin.
"""

import os
import re
import shutil
import socket
import socketserver
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from harness.driver import REPOSITORY
from harness.waiting import PATIENCE

PLAYWRIGHT = REPOSITORY / "build/browser"
AXE = REPOSITORY / "web/node_modules/axe-core/axe.min.js"
WIDE = {"width": 1360, "height": 920}
NARROW = {"width": 390, "height": 800}
# With these it reaches out to nothing, and knows no name.
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*"),
]
REPORT_VIOLATIONS = "addEventListener('securitypolicyviolation', e => console.error('CSP', e.violatedDirective))"
FIND_BARRIERS = """axe.run({resultTypes: ["violations"]}).then(({violations}) => violations.flatMap(
    ({id, nodes}) => nodes.slice(0, 3).map(node => `${id}: ${node.html} ${node.failureSummary}`)))"""
SIDEWAYS = "[document.documentElement, document.querySelector('main')].some(e => e.scrollWidth > e.clientWidth)"


def is_installed() -> bool:
    return (PLAYWRIGHT / "playwright").is_dir() and AXE.exists() and shutil.which("chromium") is not None


def _playwright():
    """Imported late, since most runs have no browser."""
    if str(PLAYWRIGHT) not in sys.path:
        sys.path.append(str(PLAYWRIGHT))
    from playwright import sync_api

    sync_api.expect.set_options(timeout=PATIENCE * 1000)
    return sync_api


def expect(subject):
    """Playwright's assertions, which wait until they hold."""
    return _playwright().expect(subject)


@contextmanager
def chromium() -> Iterator[Any]:
    with _playwright().sync_playwright() as playwright:
        environment = {**os.environ, "LANG": "C.UTF-8"}
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS, env=environment)
        try:
            yield browser
        finally:
            browser.close()


class Console:
    """One tab, in a profile of its own. Controls are found by their roles and names, as a screen reader would."""

    def __init__(self, browser: Any, url: str, **options: Any) -> None:
        self.origin = "{}://{}".format(*urlsplit(url))
        self.errors = []
        # The form has the server try out jobs that are not yet complete.
        self.tolerated = [r"status of 400 .*/api/v1/jobs$"]
        self.context = browser.new_context(
            **{"viewport": WIDE, "locale": "en-US", "ignore_https_errors": True, **options}
        )
        self.context.set_default_timeout(PATIENCE * 1000)
        self.page = self.context.new_page()
        self.page.add_init_script(REPORT_VIOLATIONS)
        self.page.on("console", self._note_message)
        self.page.on("pageerror", lambda error: self.errors.append(f"{error}\n{error.stack}"))
        self.page.on("request", self._note_request)
        self.tools = self.context.new_cdp_session(self.page)
        self.page.goto(url)

    def _note_message(self, message):
        if message.type == "error":
            self.errors.append(f"{message.text} {message.location['url']}")

    def _note_request(self, request):
        if not request.url.startswith(f"{self.origin}/"):
            self.errors.append(f"it asked for {request.url}")

    def close(self) -> None:
        self.context.close()
        errors = [error for error in self.errors if not any(re.search(known, error) for known in self.tolerated)]
        assert not errors, "\n".join(errors)

    def evaluate(self, script: str) -> Any:
        """Runs a script past the page's policy, as the developer tools do."""
        answer = self.tools.send(
            "Runtime.evaluate", {"expression": script, "awaitPromise": True, "returnByValue": True}
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    # Finding

    @property
    def scope(self):
        """The open dialog, or else the page's content."""
        return self.page.locator("dialog[open], main:not(:has(~ * dialog[open]))")

    def find(self, role, name):
        return self.scope.get_by_role(role, name=name, exact=True)

    def field(self, label: str) -> Any:
        return self.scope.get_by_label(label, exact=True)

    def rows(self, table):
        return self.find("table", table).locator("tbody tr")

    def row(self, table, text):
        return self.rows(table).filter(has_text=text)

    # Acting

    def go(self, address):
        """Shows another view, as the browser's Back and Forward do."""
        self.page.evaluate(
            "to => { history.pushState(null, '', to); dispatchEvent(new Event('popstate')) }", address
        )

    def click(self, name):
        self.find("button", name).or_(self.find("link", name)).click()

    def answer(self, action, fields=None):
        """Fills in the open dialog and sends it. True ticks a box."""
        dialog = self.page.get_by_role("dialog")
        for label, value in (fields or {}).items():
            control = dialog.get_by_label(re.compile(f"^{re.escape(label)}"))
            control.first.check() if value is True else control.first.fill(value)
        dialog.get_by_role("button", name=action, exact=True).click()

    def choose_files(self, button, paths):
        with self.page.expect_file_chooser() as chooser:
            self.click(button)
        chooser.value.set_files(paths)

    def download(self, button):
        """The name and the bytes of what the button downloads."""
        with self.page.expect_download() as download:
            self.click(button)
        return download.value.suggested_filename, download.value.path().read_bytes()

    # Checking

    def see(self, text):
        expect(self.page.locator("body")).to_contain_text(text, use_inner_text=True)

    def settle(self) -> None:
        expect(self.page.locator("h1")).to_be_visible()
        expect(self.page.locator(".loading, .plot:empty")).to_have_count(0)

    def barriers(self):
        """What axe-core finds wrong with the page as it is, and whether the page is wider than its window."""
        if not self.evaluate("'axe' in window"):
            self.evaluate(f"{AXE.read_text()}; 0")
        return self.evaluate(FIND_BARRIERS) + (["it scrolls sideways"] if self.evaluate(SIDEWAYS) else [])


class Bridge(socketserver.ThreadingTCPServer):
    """Brings a team's address from the lab's network to this one's loopback, where the browser is."""

    daemon_threads = True

    def __init__(self, team):
        address = urlsplit(team.url)
        super().__init__((address.hostname, address.port), socketserver.BaseRequestHandler)
        self.team = team
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def finish_request(self, request, client_address):
        def carry(source, sink):
            with suppress(OSError):
                while data := source.recv(65536):
                    sink.sendall(data)
                sink.shutdown(socket.SHUT_WR)

        with self.team.lab.in_network(self.team.host, socket.socket) as inner:
            inner.connect(self.server_address)
            threading.Thread(target=carry, args=(request, inner), daemon=True).start()
            carry(inner, request)

    def close(self):
        self.shutdown()
        self.server_close()
