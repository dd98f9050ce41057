import re

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.http.server import Session
from tests.rig.desktops import Desktop
from tests.rig.host import alive
from tests.rig.waiting import until


def test_sessions_and_conversations(host, serve, agent):
    server = serve()
    first, second = Session(server), Session(server)
    assert not host.sandboxes()
    first.call("clipboard", text="first")
    assert "empty" in second.call("clipboard").text
    assert first.call("clipboard").text == "first"

    # One conversation has one desktop, however its calls arrive.
    first.call("clipboard", text="shared", _meta={"sessionId": "root", "threadId": "a"})
    assert second.call("clipboard", _meta={"sessionId": "root", "threadId": "b"}).text == "shared"
    assert server.call("clipboard", _meta={"session_id": "root"}).text == "shared"
    assert agent.call("clipboard", _meta={"session_id": "root"}).text == "shared"
    assert len(host.sandboxes()) == 3

    first.end()
    until(lambda: len(host.sandboxes()) == 2)
    assert "empty" in second.call("clipboard").text

    (own,) = (Desktop(host, each) for name, each in host.sandboxes().items() if name.startswith("http-"))
    server.process.kill()
    own.assert_ends()
    assert agent.call("clipboard", _meta={"session_id": "root"}).text == "shared"


def handle_in(text):
    return re.search(r'yours is "(desk-\w+)"', text)[1]


async def test_stateless_calls_never_share_a_desktop(host, serve):
    server = serve()
    for guess in ({}, {"sandbox": "default"}, {"sandbox": "desk-" + "0" * 18}, {"sandbox": ["é"]}):
        refusal = server.call("clipboard", text="lost", **guess)
        assert refusal.is_error and "Nothing was done" in refusal.text
    for name in ("", "a\0env:SANDBOXD_SCREEN=300x300", "x" * 300):
        assert "A sandbox's name" in server.call("clipboard", _query={"sandbox": name}).text
    assert not host.sandboxes()

    server.call("clipboard", text="by handle", sandbox=(handle := handle_in(refusal.text)))
    server.call("clipboard", text="by URL", _query={"sandbox": "my desk"})
    assert server.call("clipboard", sandbox=f" {handle.upper()} ").text == "by handle"
    assert host.connect("--sandbox", "my desk").call("clipboard").text == "by URL"

    async with (
        httpx2.AsyncClient(headers=server.headers(), trust_env=False, timeout=60) as http,
        Client(streamable_http_client(server.url, http_client=http)) as client,
    ):
        assert all("sandbox" in tool.input_schema["properties"] for tool in (await client.list_tools()).tools)
        mine = handle_in((await client.call_tool("clipboard")).content[0].text)
        assert "empty" in (await client.call_tool("clipboard", {"sandbox": mine})).content[0].text
        assert (await client.call_tool("screenshot", {"sandbox": mine})).content[0].type == "image"
    assert set(host.sandboxes()) == {handle, mine, "my desk"}


def test_a_lease_outlasts_a_call_and_then_ends(host, serve):
    server = serve("--lease", "2s", "--sandbox", "leased")
    server.call("clipboard", text="kept", _query={"sandbox": "another"})
    steps = [{"op": "sleep", "seconds": 2.5}, {"op": "clipboard"}]
    assert "kept" in server.call("act_sequence", steps=steps).text
    until(lambda: not host.sandboxes())
    assert "previous desktop is gone" in server.call("clipboard").text
    assert list(host.sandboxes()) == ["leased"]


@pytest.mark.parametrize("host", ["embedded"], indirect=True)
def test_desktops_outlive_the_daemon(host, serve):
    session = Session(serve())
    session.call("clipboard", text="before")
    (daemon := host.daemon()).kill()
    until(lambda: not alive(daemon))
    assert session.call("clipboard").text == "before"
