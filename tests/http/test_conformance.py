"""The protocol's own test suite."""

import asyncio
import json
import re
import urllib.parse

from tests.clients.node import node_env
from tests.http.server import TOKEN

APPLICABLE = {
    "server-initialize",
    "ping",
    "tools-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
}
# The others need the suite's own example tools, or prompts, resources, completion or logging.
NOT_OFFERED = "There is no tool 'test_|Tool 'json_schema_2020_12_tool' not found|Method not found"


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
        argv = ("conformance", "server", "--url", url, "--suite", "all", "-o", "reports")
        done = await asyncio.to_thread(host.run, *argv, env=node_env(host), check=False)

    passed = set()
    for report in tmp_path.glob("reports/*/checks.json"):
        scenario = re.fullmatch(r"server-(.+)-\d{4}-\d\d-\d\dT.*", report.parent.name)[1]
        checks = [check for check in json.loads(report.read_text()) if check["status"] != "INFO"]
        for check in checks:
            assert check["status"] != "FAILURE" or re.search(NOT_OFFERED, check["errorMessage"]), check
        if {check["status"] for check in checks} == {"SUCCESS"}:
            passed.add(scenario)
    assert passed == APPLICABLE, done.stdout + done.stderr
