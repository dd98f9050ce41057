"""The official MCP clients, before and after the revision that dropped the handshake."""

import json
import sys

import mcp
import pytest

from sandboxd.tools import catalogue
from tests.clients.node import node_env
from tests.rig.host import ROOT, SANDBOXD

HANDSHAKE, STATELESS = "2025-11-25", "2026-07-28"
CALLS = [
    {
        "name": "launch_app",
        "arguments": {"command": "xterm -T of-a -e sleep 600", "settle": 20},
        "_meta": {"session_id": "a"},
    },
    {"name": "list_windows", "arguments": {}, "_meta": {"session_id": "a"}},
    {"name": "list_windows", "arguments": {}, "_meta": {"session_id": "b"}},
    {"name": "screenshot", "arguments": {}, "_meta": {"session_id": "a"}},
    {"name": "click", "arguments": {"ref": 999}, "_meta": {"session_id": "a"}},
]


def check(host, client, tools, results):
    assert [tool["name"] for tool in tools] == list(catalogue.TOOLS)
    assert [bool(result.get("isError")) for result in results] == [False] * 4 + [True]
    _, in_a, in_b, screenshot, _ = (result["content"] for result in results)
    assert [window["title"] for window in json.loads(in_a[0]["text"])] == ["of-a"]
    assert json.loads(in_b[0]["text"]) == []
    assert "image" in [block["type"] for block in screenshot]
    assert sorted(host.sandboxes()) == [f"{client}:a", f"{client}:b"]


@pytest.mark.parametrize(("mode", "revision"), [("legacy", HANDSHAKE), ("auto", STATELESS)])
async def test_python_sdk(host, mode, revision):
    env = host.env | {"SANDBOXD_LINGER": "90"}
    server = mcp.StdioServerParameters(command=SANDBOXD, args=["mcp"], env=env, cwd=host.cwd)
    identity = mcp.Implementation(name=f"python-{mode}", version="1")
    async with mcp.Client(
        mcp.stdio_client(server, sys.__stderr__), mode=mode, client_info=identity
    ) as client:
        assert client.protocol_version == revision
        results = [
            await client.call_tool(call["name"], call["arguments"], meta=call["_meta"]) for call in CALLS
        ]
        listing = await client.list_tools()
    check(
        host,
        identity.name,
        listing.model_dump()["tools"],
        [result.model_dump(by_alias=True) for result in results],
    )


@pytest.mark.parametrize(("sdk", "revision"), [("1", None), ("2", HANDSHAKE), ("2-auto", STATELESS)])
def test_typescript_sdk(host, sdk, revision):
    env = node_env(host) | {"CALLS": json.dumps(CALLS), "SANDBOXD_LINGER": "90"}
    seen = json.loads(host.run("node", ROOT / "tests/clients/sdk_client.js", sdk, SANDBOXD, env=env).stdout)
    assert seen.get("revision") == revision
    check(host, f"typescript-{sdk}", seen["tools"], seen["results"])


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_the_inspectors_strict_check_finds_nothing(host, era):
    done = host.run(
        *("mcp-inspector", "--cli", SANDBOXD, "mcp", "--method", "tools/list", "--strict"),
        *("--protocol-era", era, "--connect-timeout", "60000"),
        *("-e", f"XDG_RUNTIME_DIR={host.env['XDG_RUNTIME_DIR']}"),
        env=node_env(host),
    )
    assert [tool["name"] for tool in json.loads(done.stdout)["tools"]] == list(catalogue.TOOLS)
    assert done.stderr == ""
