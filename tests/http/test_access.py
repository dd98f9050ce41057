import socket
import ssl

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sandboxd.errors import InvalidArgs, StartFailed
from sandboxd.web import mcp
from tests.http.server import HELLO, TOKEN, Session


def test_a_request_that_is_refused_gets_nothing_and_starts_nothing(host, serve):
    host.stop_daemon()
    server = serve(env={})
    server.token = server.process.stderr.readline().removeprefix("Token: ").strip()
    launch = ("launch_app", {"command": "touch started"}, {"session_id": "x"})
    for headers, status in [
        ({"Authorization": None}, 401),
        ({"Authorization": "Bearer"}, 401),
        ({"Authorization": f"Bearer {TOKEN}"}, 401),
        ({"Authorization": f"Bearer {server.token[:-1]}"}, 401),
        ({"Authorization": f"Basic {server.token}"}, 401),
        ({"Origin": "http://elsewhere.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "elsewhere.invalid"}, 403),
    ]:
        for response in (server.post("initialize", HELLO, headers), server.post_stateless(*launch, headers)):
            assert response.status_code == status, headers
            assert "mcp-session-id" not in response.headers and "jsonrpc" not in response.text
    assert server.http.get(server.url).status_code == 401
    assert server.post_stateless("clipboard", {"text": "x" * (9 << 20)}, launch[2]).status_code == 413
    assert server.http.get(server.url.removesuffix("mcp"), headers=server.headers()).status_code == 404
    assert not host.daemon()

    server.post_stateless(*launch)
    assert list(host.sandboxes()) == ["test:x"]


def test_tls_and_a_token_file(host, serve, tmp_path):
    host.run(
        *(
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ed25519",
            "-nodes",
            "-keyout",
            "key.pem",
            "-out",
            "cert.pem",
        ),
        *("-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"),
    )
    (tmp_path / "token").write_bytes(f"\ufeff {TOKEN}\r\n".encode())
    flags = ("--tls-cert", "cert.pem", "--tls-key", "key.pem", "--token-file", "token")
    server = serve(*flags, env={}, verify=ssl.create_default_context(cafile=tmp_path / "cert.pem"))
    assert server.url.startswith("https://")
    assert Session(server).call("list_windows").json == []


def start(where="127.0.0.1:0", **flags):
    unset = dict.fromkeys(("sandbox", "token_file", "tls_cert", "tls_key", "insecure", "lease"))
    mcp.main(where, **unset | flags)


def test_what_it_refuses_to_start_with(host, tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(StartFailed, match="in use"):
        start(f"127.0.0.1:{taken.getsockname()[1]}")

    monkeypatch.setattr(mcp.Address, "listen", lambda address: pytest.fail(f"listened on {address}"))
    (short := tmp_path / "short").write_text("secret")
    for flags, complaint in [
        ({"where": "0.0.0.0:0"}, "--insecure"),
        ({"where": "[::]:0"}, "--insecure"),
        ({"where": "localhost.invalid:0"}, "--insecure"),
        ({"where": "http://127.0.0.1"}, "HOST:PORT"),
        ({"token_file": short}, "16 to 1024"),
        ({"tls_key": short}, "needs --tls-cert"),
        ({"tls_cert": short}, "PEM"),
        ({"lease": "soon"}, "10min"),
        ({"sandbox": " "}, "1 to 200"),
    ]:
        with pytest.raises(InvalidArgs, match=complaint):
            start(**flags)
    with pytest.raises(pytest.fail.Exception, match=r"listened on .*0\.0\.0\.0"):
        start("0.0.0.0:0", insecure=True)
    monkeypatch.setenv(mcp.TOKEN_VARIABLE, "")
    with pytest.raises(InvalidArgs, match=mcp.TOKEN_VARIABLE):
        start()
    assert "--insecure needs --http" in host.cli("mcp", "--insecure", check=False).stderr


def test_addresses():
    @given(st.ip_addresses(), st.integers(0, 65535), st.text())
    def check(ip, port, noise):
        address = mcp.Address.parse(f" {f'[{ip}]' if ip.version == 6 else ip}:{port} ".upper())
        assert (address.port, address.is_loopback) == (port, ip.is_loopback)
        with pytest.raises(InvalidArgs):
            mcp.Address.parse(f"{noise}:{port + 65536}")

    check()
    assert mcp.Address.parse("8931") == mcp.Address.parse(":8931") == mcp.Address("127.0.0.1", 8931)
