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


def test_a_browsers_tabs_share_one_work_which_stays_while_any_is_open():
    server = Server()
    first = server.open("first", "ann")
    server.work_and_leave("second", "ann")
    server.wait(2 * KEPT_HOURS * 3600)
    assert first.has_work and server.open("third", "ann") is first


def test_uploads_reach_a_work_only_by_its_secret_and_not_after_start_over():
    server = Server()
    ann, bea = server.open("first", "ann"), server.open("second", "bea")
    secret = ann.secret
    assert server.keeper.addressed(secret) is ann and server.keeper.addressed(bea.secret) is bea
    ann.start_over()
    assert server.keeper.addressed(secret) is server.keeper.addressed("") is None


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
