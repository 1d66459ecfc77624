"""The server contacts nothing. Its network is mocked, so neither does a failing test."""

import os
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from browser import served
from support import ROOT

# Run first in the server's process. An audit hook that raises stops the call before it is made.
MOCK_NETWORK = """
import os, sys

def mock_network(event, arguments):
    looks_up = event in ("socket.getaddrinfo", "socket.gethostbyname")
    if event in ("socket.connect", "socket.sendto") or (looks_up and arguments[0] != "127.0.0.1"):
        with open(os.environ["ATTEMPTS"], "a") as attempts:
            print(event, arguments, file=attempts)
        raise OSError("The network is mocked.")

sys.addaudithook(mock_network)
"""
# The installed command calls this function, and run.py runs its module.
LAUNCH = "from cfdna_app.launch import main; main()"
STREAMLIT_RUN = """
from streamlit.web.cli import main
main(["run", "app.py", *(flag.replace("--port", "--server.port") for flag in sys.argv[1:])])
"""
BEHIND_A_PROXY = [
    *("--server.allowedHosts", "cfdna.lab.example"),
    *("--browser.serverAddress", "cfdna.lab.example"),
    *("--browser.serverPort", "443"),
]
BANNER = """
from streamlit import config
from streamlit.web import bootstrap
config._main_script_path = os.path.abspath("app.py")
bootstrap.load_config_options({"server_address": "0.0.0.0", "server_headless": True})
bootstrap._print_url(is_running_hello=False)
"""


@pytest.fixture
def attempts(tmp_path):
    (tmp_path / "attempts").touch()
    return tmp_path / "attempts"


def handshake(address, host, origin):
    """The status with which the server at `address` answers a WebSocket."""
    connection = HTTPConnection(urlsplit(address).netloc, timeout=60)
    headers = {
        "Host": host,
        "Origin": origin,
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
    }
    try:
        connection.request("GET", "/_stcore/stream", headers=headers)
        return connection.getresponse().status
    finally:
        connection.close()


@pytest.mark.slow_unless(start=LAUNCH, flags=[])
@pytest.mark.parametrize(
    ("start", "flags", "host"),
    [
        (LAUNCH, [], "localhost"),
        (STREAMLIT_RUN, [], "localhost"),
        (LAUNCH, BEHIND_A_PROXY, "cfdna.lab.example"),
    ],
    ids=["command", "streamlit run", "behind a proxy"],
)
def test_another_origin_is_refused_without_a_request(start, flags, host, attempts):
    command = [sys.executable, "-c", MOCK_NETWORK + start, *flags]
    with served(command, ATTEMPTS=str(attempts)) as (address, _):
        assert handshake(address, host, "https://elsewhere.example") == 403
        assert handshake(address, host, f"https://{host}") == 101
    assert attempts.read_text() == ""


def test_the_banner_of_a_server_on_every_interface_makes_no_request(attempts):
    """The banner alone, so that the test opens no port to the network."""
    banner = subprocess.check_output(
        [sys.executable, "-c", MOCK_NETWORK + BANNER],
        cwd=ROOT,
        env=os.environ | {"ATTEMPTS": str(attempts)},
        text=True,
    )
    assert "URL" in banner
    assert attempts.read_text() == ""
