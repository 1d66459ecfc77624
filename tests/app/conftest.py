"""The served app and its user, for the tests in real Chromium."""

import pytest
from browser import Analyst, chromium, served


@pytest.fixture(scope="module")
def server():
    with served() as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def analyst(browser, server):
    user = Analyst(browser, server[0])
    yield user
    user.context.close()
    assert user.outside == []
