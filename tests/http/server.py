"""`sandboxd mcp --http` on a free loopback port, and a client that shows what is on the wire."""

import json
import re
import subprocess

import httpx2

from tests.rig.client import Result
from tests.rig.host import SANDBOXD

TOKEN = "a-token-for-the-tests"
MODERN = "2026-07-28"
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


class Server:
    def __init__(self, host, flags, env, verify=True):
        argv = [SANDBOXD, "mcp", "--http", "127.0.0.1:0", *map(str, flags)]
        self.process = subprocess.Popen(
            argv, env=host.env | env, cwd=host.cwd, stderr=subprocess.PIPE, text=True
        )
        line = self.process.stderr.readline()
        announced = re.fullmatch(r"Serving MCP at (\S+)\n", line)
        assert announced, line + self.process.stderr.read()
        self.url = announced[1]
        self.http = httpx2.Client(trust_env=False, timeout=60, verify=verify)
        self.token = TOKEN

    def post(self, method, params, headers=None, query=None):
        """`headers` adds to the usual ones, and None as a value removes one."""
        headers = self.headers() | (headers or {})
        number = {} if method.startswith("notifications/") else {"id": 1}
        return self.http.post(
            self.url,
            json={"jsonrpc": "2.0", **number, "method": method, "params": params},
            headers={name: value for name, value in headers.items() if value is not None},
            params=query,
        )

    def headers(self):
        return {"Authorization": f"Bearer {self.token}", "Accept": "application/json, text/event-stream"}

    def post_stateless(self, tool, arguments, meta=None, headers=None, query=None):
        envelope = {
            "protocolVersion": MODERN,
            "clientCapabilities": {},
            "clientInfo": HELLO["clientInfo"],
        }
        meta = {f"io.modelcontextprotocol/{key}": value for key, value in envelope.items()} | (meta or {})
        mirrored = {"MCP-Protocol-Version": MODERN, "Mcp-Method": "tools/call", "Mcp-Name": tool}
        params = {"name": tool, "arguments": arguments, "_meta": meta}
        return self.post("tools/call", params, mirrored | (headers or {}), query)

    def call(self, tool, /, _meta=None, _query=None, **arguments):
        return result_of(self.post_stateless(tool, arguments, _meta, query=_query))

    def stop(self):
        """What it wrote after its address."""
        self.http.close()
        self.process.terminate()
        return self.process.communicate(timeout=30)[1]


class Session:
    def __init__(self, server):
        self._server = server
        self._headers = {"Mcp-Session-Id": server.post("initialize", HELLO).headers["mcp-session-id"]}
        server.post("notifications/initialized", {}, self._headers)

    def call(self, tool, /, _meta=None, **arguments):
        params = {"name": tool, "arguments": arguments, "_meta": _meta or {}}
        return result_of(self._server.post("tools/call", params, self._headers))

    def end(self):
        headers = self._server.headers() | self._headers
        self._server.http.delete(self._server.url, headers=headers).raise_for_status()


def result_of(response):
    events = re.findall(r"^data: (.+)", response.text, re.MULTILINE)
    return Result(json.loads(events[-1] if events else response.text), len(response.content))
