"""Whose work a tab gets, and for how long it is kept."""

import pytest

from cfdna_app import editing, identity, keeping
from cfdna_app.keeping import GRACE_SECONDS, KEPT_HOURS, Keeper
from cfdna_app.state import Session
from cfdna_core.frontend import InputFile


class Server:
    def __init__(self):
        self.now, self.connected = 0.0, set()
        self.keeper = Keeper(Session, self.connected.__contains__, lambda: self.now)

    def open(self, tab, browser):
        self.connected.add(tab)
        return self.keeper.work(tab, browser)

    def work_and_leave(self, tab, browser, size=10):
        editing.set_file(self.open(tab, browser), "samples", InputFile("s.csv", bytes(size)))
        self.connected.remove(tab)
        self.keeper.sweep()

    def wait(self, seconds):
        self.now += seconds
        return self.keeper.sweep()


@pytest.mark.parametrize(("seconds", "is_kept"), [(-1, True), (0, False)])
def test_work_is_kept_for_the_stated_time(seconds, is_kept):
    server = Server()
    server.work_and_leave("first", "ann")
    assert server.wait(KEPT_HOURS * 3600 + seconds) == (set() if is_kept else {"first"})
    assert server.open("second", "ann").has_work == is_kept


@pytest.mark.parametrize(("owner", "other"), [("ann", "bea"), ("ann", None), (None, None)])
def test_no_other_browser_gets_it(owner, other):
    server = Server()
    server.work_and_leave("first", owner)
    assert not server.open("second", other).has_work


def test_a_second_tab_works_on_a_copy():
    server = Server()
    first = server.open("first", "ann")
    editing.set_file(first, "samples", InputFile("s.csv", b""))
    second = server.open("second", "ann")
    assert second.has_work
    editing.start_over(second)
    assert first.has_work


def test_when_memory_runs_short_the_work_left_longest_ago_goes(monkeypatch):
    monkeypatch.setattr(keeping, "KEPT_BYTES", 1_500_000)
    server = Server()
    server.work_and_leave("first", "ann", 1_000_000)
    server.wait(1)
    server.work_and_leave("second", "bea", 1_000_000)
    assert server.wait(GRACE_SECONDS) == {"first"}


def test_only_the_apps_own_page_speaks_for_a_browser():
    cookies, own = {identity.COOKIE: "secret"}, {"Host": "127.0.0.1:8501"}
    assert identity.browser(cookies, own | {"Origin": "http://127.0.0.1:8501"}) == "secret"
    assert identity.browser(cookies, own | {"Origin": "http://127.0.0.1:8502"}) is None
