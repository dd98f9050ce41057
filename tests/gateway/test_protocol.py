"""What any MCP client meets on stdio: revisions, probes, bad frames, cancellation and progress."""

import json
import subprocess

import pytest

from sandboxd.gateway import wire
from tests.rig.client import Client
from tests.rig.desktops import titles
from tests.rig.host import SANDBOXD
from tests.rig.signals import Signals
from tests.rig.waiting import until

MODERN = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
    "io.modelcontextprotocol/clientInfo": {"name": "modern", "version": "1"},
}


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
def test_each_handshake_revision_is_served(host, revision):
    client = host.connect(revision=revision)
    assert client.hello.result["protocolVersion"] == revision
    assert client.hello.result["instructions"]
    assert len(client.request("tools/list").result["tools"]) == 21
    assert client.request("ping").result == {}


def test_the_revision_with_no_handshake_is_served_across_a_daemon_restart(host):
    client = host.connect(revision=None)
    assert "2026-07-28" in client.request("server/discover", {"_meta": MODERN}).result["supportedVersions"]
    listed = client.request("tools/list", {"_meta": MODERN}).result
    assert {"ttlMs", "cacheScope"} <= listed.keys()
    assert client.call("list_windows", _meta=MODERN).result["resultType"] == "complete"
    before = host.sandbox_of(client)
    assert before["Client"] == "modern"
    host.stop_daemon()
    assert client.call("list_windows", _meta=MODERN).texts == ["[]"]
    assert host.sandbox_of(client)["Keeper"] == before["Keeper"]


@pytest.mark.parametrize("patient", [True, False])
def test_a_client_may_fall_back_to_the_handshake_after_discovery(host, patient):
    client = host.connect(revision=None)
    if not patient:
        host.stop_daemon()
    discovery = client.send("server/discover", {"_meta": MODERN})
    if patient:
        discovery.result(30)
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "x", "version": "1"}}
    assert client.request("initialize", hello).result["protocolVersion"] == "2025-06-18"
    client.notify("notifications/initialized")
    assert titles(client) == []
    assert discovery.done()


def test_probes_start_no_desktop(host):
    with Signals(host) as signals:
        for _ in range(10):
            probe = host.connect()
            assert probe.request("tools/list").result["tools"]
            assert probe.try_call("no_such_tool").is_error
            probe.close()
            assert probe.process.returncode == 0
        assert host.scopes() + host.runtime_files() == []
        host.connect("--sandbox", "real").call("list_windows")
        until(lambda: signals.named("SandboxNew"))
        assert len(signals.named("SandboxNew")) == 1


def test_home_and_path_are_enough(host, tmp_path):
    if host.env["XDG_RUNTIME_DIR"].startswith("/run/user/"):
        names = ("HOME", "PATH")
    else:
        # The rig is nested in a real session, whose daemon this would otherwise find.
        names = ("HOME", "PATH", "XDG_RUNTIME_DIR")
    host.stop_daemon()
    client = Client([SANDBOXD, "mcp"], {name: host.env[name] for name in names}, tmp_path)
    host.clients.append(client)
    assert client.call("screenshot").images
    sandbox = host.sandbox_of(client)
    assert (sandbox["Backend"], sandbox["Containment"]) == ("xvfb", "scope+pidns")


def test_requests_piped_in_are_all_answered_before_the_relay_exits(host):
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    call["params"] = {"name": "list_windows", "_meta": MODERN}
    done = host.cli("mcp", input=f"\r\n{json.dumps(call)}\r\n{json.dumps(call | {'id': 2})}")
    assert sorted(json.loads(line)["id"] for line in done.stdout.splitlines()) == [1, 2]


@pytest.mark.parametrize(
    ("frame", "code"),
    [
        (b"not json", -32700),
        (b'{"jsonrpc":"2.0","method":"ping","params":{"x":"\xff\xfe"}}', -32700),
        (b"[" * 100_000, -32700),
        (b"[]", -32600),
        (b"42", -32600),
        (b'{"jsonrpc":"2.0","id":null,"method":"tools/list"}', -32600),
        (b'{"jsonrpc":"2.0","id":1.5,"method":"tools/list"}', -32600),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_malformed_frame_gets_an_error_and_the_connection_goes_on(host, agent, frame, code):
    daemon = host.daemon()
    agent.write_raw(frame + b"\n")
    assert agent.request("ping").result == {}
    assert [message["error"]["code"] for message in agent.unsolicited] == [code]
    assert host.daemon() == daemon


@pytest.mark.parametrize("id_first", [True, False])
def test_an_oversized_request_is_refused_under_its_own_id(agent, id_first):
    call = {
        "method": "tools/call",
        "params": {"name": "type_text", "arguments": {"text": "x" * wire.MAX_LINE}},
    }
    envelope = {"jsonrpc": "2.0", "id": "big"}
    answer = agent.expect("big")
    agent.write_raw(json.dumps(envelope | call if id_first else call | envelope).encode() + b"\n")
    assert "over 8 MiB" in answer.result(30).text
    assert agent.request("ping").result == {}


@pytest.mark.parametrize(
    "params", [{}, {"name": 5}, {"name": "click", "arguments": []}, {"name": "x" * 9999}]
)
def test_bad_parameters_get_a_short_error_and_no_desktop(host, agent, params):
    refused = agent.request("tools/call", params)
    assert refused.message["error"]["code"] == -32602
    assert refused.size < 2000
    assert host.runtime_files() == []


def test_a_long_call_reports_progress_and_can_be_cancelled(agent):
    waiting = agent.start("wait_window", title_contains="never", timeout=60, _meta={"progressToken": "t"})
    (progress, *_) = until(lambda: agent.unsolicited)
    assert (progress["method"], progress["params"]["progressToken"]) == ("notifications/progress", "t")
    agent.cancel(waiting)
    assert titles(agent) == []
    agent.process.stdin.close()
    # The relay leaves only once no request is open.
    assert agent.process.wait(20) == 0


def test_cancelling_the_first_call_leaves_a_desktop_that_the_next_one_uses(host, agent):
    agent.cancel(agent.start("screenshot"))
    assert titles(agent) == []
    assert len(host.sandboxes()) == 1


def test_the_relay_imports_no_library(host):
    done = host.cli("mcp", env={"PYTHONPROFILEIMPORTTIME": "1"}, stdin=subprocess.DEVNULL)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "sandboxd" in imported
    assert not imported & {"asyncio", "click", "json", "mcp", "pydantic"}
