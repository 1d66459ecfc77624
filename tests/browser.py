"""Driving the real app in Chromium."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright
from support import ROOT

from cfdna_core.frontend import method_title
from cfdna_core.methods import METHODS

NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)
HOW_TO_GET_IT = (
    "Chromium was not found. Install it (on Debian: apt install chromium), "
    "or set CHROMIUM to its path."
)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
UPLOADS = "#notices [role=status]"
PATIENCE = 90_000
expect.set_options(timeout=PATIENCE)


@contextmanager
def served(command=(sys.executable, "-m", "cfdna_app.launch"), cwd=ROOT, **environment):
    """The app on a free loopback port; yields its address and its process."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    flags = ["--port", str(port), "--server.headless", "true"]
    process = subprocess.Popen(
        [*command, *flags], cwd=cwd, env=os.environ | environment, stdout=subprocess.DEVNULL
    )
    try:
        for _ in range(600):
            with socket.socket() as client:
                if process.poll() is not None or not client.connect_ex(("127.0.0.1", port)):
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}", process
    finally:
        process.kill()
        process.wait()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser
        browser.close()


class Analyst:
    """One browser session. Requests for anything but the app are blocked and recorded."""

    def __init__(self, browser, address, height=1000, width=1440):
        self.context = browser.new_context(viewport={"width": width, "height": height})
        self.context.set_default_timeout(PATIENCE)
        self.outside = []
        self.context.route(lambda url: urlsplit(url).hostname != "127.0.0.1", self._block)
        self.page = self.context.new_page()
        self.page.goto(address)
        self.see_app()

    def see_app(self):
        """Until its script has opened the drop zones."""
        expect(self.page.locator("#work:not([data-redraws='0'])")).to_be_attached()
        self.see("for research use only")

    def _block(self, route):
        self.outside.append(route.request.url)
        route.abort()

    def settle(self):
        """Wait until the page has been idle for a moment, and check that it shows no fault."""
        idle = self.page.locator("[data-testid=stApp][data-test-script-state=notRunning]")
        busy = self.page.locator("[data-stale=true], [data-testid=stSkeleton], .stProgress")
        busy = busy.or_(self.page.locator("body.waiting"))
        calm, deadline = 0, time.monotonic() + PATIENCE / 1000
        while calm < 4:
            assert time.monotonic() < deadline, "the page never came to rest"
            self.page.wait_for_timeout(60)
            calm = calm + 1 if idle.count() and not busy.count() else 0
        assert not self.page.get_by_test_id("stException").count()
        assert not self.page.get_by_text("failed unexpectedly").count()

    def see(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()
        self.settle()

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name).first.click()
        self.settle()

    def tick(self, label):
        self.page.get_by_text(label).first.click()
        self.settle()

    def select(self, label, option):
        chooser = self.page.get_by_role("combobox", name=label).first
        chooser.scroll_into_view_if_needed()  # a scroll closes an open list
        self.settle()
        chooser.click()
        self.page.get_by_role("option", name=option).first.click()
        self.settle()

    def type(self, label, value):
        """Into a text field, or into a chooser that takes new values."""
        self.page.get_by_label(label).and_(self.page.locator("input")).first.click()
        self.page.keyboard.press("ControlOrMeta+a")
        self.page.keyboard.type(value)
        self.page.keyboard.press("Enter")
        self.settle()

    def drop(self, zone, paths):
        others = self.page.locator(UPLOADS).count()
        self.start_upload(zone, paths)
        self.see_uploads(others)
        self.settle()

    def see_uploads(self, count):
        """Wait until so many drops are still on their way."""
        expect(self.page.locator(UPLOADS)).to_have_count(count)

    def zone(self, zone):
        """`zone` is a domain's position, a (kind, domain) pair of positions, or a label."""
        if isinstance(zone, str):
            area = self.page.get_by_test_id("stFileUploader").filter(has_text=zone)
        else:
            kind, domain = zone if isinstance(zone, tuple) else (0, zone)
            area = self.page.locator(f".st-key-zone-{kind}-{domain}")
        return area.locator("[data-testid=stFileUploaderDropzone][aria-disabled=false]")

    def start_upload(self, zone, paths):
        self.zone(zone).locator("input[type=file]").set_input_files(paths)

    def drag(self, zone, paths):
        """As from a file manager, which the file chooser cannot stand in for."""
        self.zone(zone).scroll_into_view_if_needed()
        box, tools = self.zone(zone).bounding_box(), self.context.new_cdp_session(self.page)
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
            tools.send("Input.dispatchDragEvent", {"type": step, "data": data, **place})

    def choose_method(self, method):
        self.click("Choose a method")
        is_baseline = method in METHODS and METHODS[method].is_baseline
        radio = self.page.get_by_test_id("stRadio")
        if is_baseline and not radio.get_by_text(method_title(method), exact=True).count():
            self.page.get_by_text("Show the baselines too").first.click()
            self.settle()
        self.page.get_by_test_id("stRadio").get_by_text(
            method_title(method), exact=True
        ).first.click()
        self.settle()

    def run(self):
        self.page.get_by_role("button", name="Run", exact=True).click()
        expect(self.page.get_by_role("heading", name="Results")).to_be_visible()
        expect(self.page.get_by_role("tab").first).to_be_visible()
        self.settle()

    def plots(self, least):
        drawn = self.page.locator(".js-plotly-plot:has(.trace, .hm), .stImage img >> visible=true")
        expect(drawn.nth(least - 1)).to_be_visible()

    def tab(self, name, plots):
        self.click(name, "tab")
        self.plots(plots)

    def next_slide(self, heading):
        """Press Next until this slide is drawn."""
        while not self.page.get_by_role("heading", name=heading).count():
            self.click("Next")
        self.plots(1)

    def overflow(self):
        """How many pixels of the page lie beyond the window: across, and down."""
        return self.page.get_by_test_id("stMain").evaluate(
            "main => [main.scrollWidth - main.clientWidth, main.scrollHeight - main.clientHeight]"
        )

    def download(self, name):
        if (prepare := self.page.get_by_role("button", name=f"Prepare: {name}")).count():
            prepare.first.click()
            expect(prepare).to_have_count(0)
            self.settle()
        with self.page.expect_download() as waiting:
            self.page.get_by_role("button", name=name).first.click()
        return waiting.value.path().read_bytes()
