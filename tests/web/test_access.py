import http.client
import http.server
import json
import socket
import threading

import psutil
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.rig.waiting import until
from tests.web.dashboard import Dashboard, browser_page

PAGES = ["", "recordings", "static/dashboard.js", "novnc/core/rfb.js"]
SOCKETS = ["state", "live?name=kept", "vnc?name=kept"]
STOP = json.dumps({"action": "stop", "name": "kept"})


def fetch(dashboard, url, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", dashboard.port, timeout=30)
    try:
        connection.request("POST" if body else "GET", url.removeprefix(dashboard.origin), body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers
    finally:
        connection.close()


def test_a_request_needs_the_token_and_the_right_host_and_origin(host):
    host.cli("create", "kept")
    with Dashboard(host) as dashboard:
        (listener,) = psutil.Process(dashboard.process.pid).net_connections("tcp")
        assert listener.laddr.ip == "127.0.0.1"
        for base, headers, status in [
            (f"{dashboard.origin}/", {}, 401),
            (f"{dashboard.url[:-2]}/", {}, 401),
            (dashboard.url, {"Origin": "http://elsewhere.test"}, 403),
            (dashboard.url, {"Origin": "null"}, 403),
            (dashboard.url, {"Host": f"elsewhere.test:{dashboard.port}"}, 403),
        ]:
            for path in PAGES:
                assert fetch(dashboard, base + path, **headers)[0] == status, (base, headers, path)
            assert fetch(dashboard, f"{base}orders", STOP, **headers)[0] == status
            for path in SOCKETS:
                address = (
                    f"ws://{headers.get('Host', '127.0.0.1')}{base.removeprefix(dashboard.origin)}{path}"
                )
                with socket.create_connection(listener.laddr) as sock, pytest.raises(InvalidStatus):
                    connect(address, sock=sock, origin=headers.get("Origin"))

        assert [fetch(dashboard, dashboard.url + path)[0] for path in PAGES] == [200] * len(PAGES)
        assert fetch(dashboard, dashboard.url[:-1])[2]["Location"] == dashboard.url
        status, said, _ = fetch(dashboard, f"{dashboard.url}orders", "{")
        assert status == 400 and "malformed" in said
        taken = host.cli("ui", "--port", str(dashboard.port), check=False)
        assert taken.returncode == 1 and "Choose another with --port" in taken.stderr
    assert list(host.sandboxes()) == ["kept"]


def test_a_page_of_another_origin_gets_nothing_even_with_the_token(host):
    class Blank(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<body>")

    host.cli("create", "kept")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Blank) as other, Dashboard(host) as dashboard:
        threading.Thread(target=other.serve_forever, args=[0.05]).start()
        try:
            with browser_page(host) as page:
                page.goto(dashboard.origin)
                expect(page.get_by_text("The token is missing or wrong")).to_be_visible()

                page.goto(f"http://127.0.0.1:{other.server_port}/")
                opens = """(address) => new Promise((resolve) => Object.assign(new WebSocket(address), {
                    onmessage: () => resolve(true), onclose: () => resolve(false),
                }))"""
                assert not any(page.evaluate(opens, dashboard.socket_url + path) for path in SOCKETS)
                post = "([url, body]) => fetch(url, { method: 'POST', mode: 'no-cors', body })"
                page.evaluate(post, [f"{dashboard.url}orders", STOP])
                page.set_content(f'<iframe src="{dashboard.url}"></iframe>')
                assert not page.frames[1].locator("main").count()

                page.goto(dashboard.url)
                assert all(page.evaluate(opens, dashboard.socket_url + path) for path in SOCKETS)
        finally:
            other.shutdown()
    assert list(host.sandboxes()) == ["kept"]


def test_the_browser_is_given_an_address_that_works_once(host, tmp_path):
    """Other users can read a browser's command line."""
    browser, given = tmp_path / "browser", tmp_path / "given"
    browser.write_text(f'#!/bin/sh\nprintf %s "$1" > {given}\n')
    browser.chmod(0o755)
    with Dashboard(host, "--open", env={"BROWSER": str(browser)}) as dashboard:
        ticket = until(lambda: given.exists() and given.read_text())
        assert dashboard.url[:-1] not in ticket
        assert dashboard.origin + fetch(dashboard, ticket)[2]["Location"] == dashboard.url
        assert fetch(dashboard, ticket)[0] == 401
