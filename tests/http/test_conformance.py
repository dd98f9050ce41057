"""The protocol's own test suite. Its other scenarios need its fixture tools, or features that are not offered."""

import asyncio
import json
import urllib.parse

from tests.clients.node import node_env
from tests.http.server import TOKEN

SCENARIOS = (
    "server-initialize",
    "ping",
    "tools-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
)


async def test_conformance(host, serve, tmp_path):
    port = urllib.parse.urlsplit(serve().url).port

    async def copy(reader, writer, change):
        try:
            while data := await reader.read(1 << 16):
                writer.write(change(data))
        except ConnectionError:
            pass
        writer.close()

    def sign(data):
        return data.replace(b" HTTP/1.1\r\n", f" HTTP/1.1\r\nAuthorization: Bearer {TOKEN}\r\n".encode())

    async def forward(reader, writer):
        """The suite cannot send a token, so this adds the header, and changes no other byte."""
        replies, requests = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, requests, sign), copy(replies, writer, bytes))

    async with await asyncio.start_server(forward, "127.0.0.1", 0) as proxy:
        url = f"http://127.0.0.1:{proxy.sockets[0].getsockname()[1]}/mcp"
        for scenario in SCENARIOS:
            argv = ("conformance", "server", "--url", url, "--scenario", scenario, "-o", scenario)
            await asyncio.to_thread(host.run, *argv, env=node_env(host))
            (report,) = tmp_path.glob(f"{scenario}/*/checks.json")
            checks = [check for check in json.loads(report.read_text()) if check["status"] != "INFO"]
            assert {check["status"] for check in checks} == {"SUCCESS"}, checks
