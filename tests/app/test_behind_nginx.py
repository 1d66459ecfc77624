"""The manual's recipe behind a real nginx on loopback, and the cookie that tells browsers apart."""

import re
import shlex
import shutil
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from browser import PATIENCE, served
from playwright.sync_api import expect
from support import ROOT, example_paths

from cfdna_app.identity import COOKIE

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
HOST = "cfdna.localhost"  # loopback to Chromium, but to Streamlit a name like any other
RECIPE = (ROOT / "docs/serving.md").read_text("utf-8").replace("cfdna.lab.example", HOST)
COMMAND, LOCATION = re.findall(r"(?ms)^```\n(.*?)^```", RECIPE)
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off;
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    server {{
        listen 127.0.0.1:{port} ssl;
        ssl_certificate certificate.pem; ssl_certificate_key key.pem;
        {location}
    }}
}}
"""
CERTIFICATE = f"openssl req -x509 -nodes -subj /CN={HOST} -keyout key.pem -out certificate.pem"


@pytest.fixture
def proxy(tmp_path):
    """The address of nginx, which is not on port 443."""
    flags = shlex.split(COMMAND.replace("\\\n", "").replace("--port 8501", ""))[1:]
    with served([sys.executable, "-m", "cfdna_app.launch", *flags]) as (app, _):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        location = LOCATION.replace("http://127.0.0.1:8501", app).replace("/etc/nginx/", "")
        (tmp_path / "nginx.conf").write_text(CONFIGURATION.format(port=port, location=location))
        (tmp_path / "staff").write_text("ann:{PLAIN}secret\n")
        subprocess.run(CERTIFICATE.split(), cwd=tmp_path, check=True, capture_output=True)
        with subprocess.Popen([NGINX, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
            try:
                while nginx.poll() is None and not (tmp_path / "nginx.pid").exists():
                    time.sleep(0.05)
                yield f"https://{HOST}:{port}"
            finally:
                nginx.kill()


@pytest.mark.needs_chromium
@pytest.mark.skipif(not NGINX, reason="nginx was not found (on Debian: apt install nginx)")
def test_the_recipe_gives_secure_cookies_and_keeps_work_over_a_refresh(browser, proxy):
    sign_in = {"username": "ann", "password": "secret"}
    with browser.new_context(ignore_https_errors=True, http_credentials=sign_in) as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.goto(proxy)
        zone = page.locator(".st-key-zone-0-0 input[type=file]")
        zone.set_input_files(example_paths("three_labs_lengths", "lab_a.csv"))
        expect(page.get_by_text("45 samples").first).to_be_visible()
        page.reload()
        expect(page.get_by_text("45 samples").first).to_be_visible()
        secure = {cookie["name"]: cookie["secure"] for cookie in context.cookies()}
    assert secure[COOKIE] and all(secure.values())


@pytest.mark.slow
def test_no_response_that_sets_a_cookie_may_be_cached(server):
    def get(path, **headers):
        connection = HTTPConnection(urlsplit(server[0]).netloc, timeout=60)
        try:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            return response.headers, response.read()
        finally:
            connection.close()

    first, page = get("/")
    again, _ = get("/", **{"If-None-Match": first["ETag"]})  # as after the browser was quit
    for headers in (first, again, get("/results")[0]):
        assert COOKIE in headers["Set-Cookie"] and headers["Cache-Control"] == "no-store"

    health, _ = get("/_stcore/health", Cookie=f"{COOKIE}=known")
    assert COOKIE not in health["Set-Cookie"] and health["Cache-Control"] == "no-store"
    script, _ = get(re.search(r'src="\.(/static/[^"]+)"', page.decode())[1])
    assert "Set-Cookie" not in script and "public" in script["Cache-Control"]
