"""A small synchronous MCP client that sees exactly what is on the wire."""

import base64
import concurrent.futures
import contextlib
import itertools
import json
import subprocess
import threading

TIMEOUT = 90


class CallFailed(AssertionError):
    pass


class Result:
    def __init__(self, message, size):
        self.message = message
        self.size = size
        self.result = message.get("result", {})
        self.content = self.result.get("content", [])
        self.texts = [block["text"] for block in self.content if block["type"] == "text"]
        self.text = message["error"]["message"] if "error" in message else "\n".join(self.texts)
        self.is_error = "error" in message or bool(self.result.get("isError"))

    @property
    def images(self):
        return [base64.b64decode(block["data"]) for block in self.content if block["type"] == "image"]

    @property
    def json(self):
        """The first text block that is JSON."""
        for text in self.texts:
            with contextlib.suppress(ValueError):
                return json.loads(text)
        raise AssertionError(f"no JSON in {self.text!r}")

    def __repr__(self):
        return f"<Result {self.text!r:.2000}>"


class Client:
    def __init__(self, argv, env=None, cwd=None, name="test", revision="2025-06-18", stderr=None):
        """Starts a stdio server and shakes hands with it, unless `revision` is None."""
        self.process = subprocess.Popen(
            argv, env=env, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr
        )
        self.workspace = cwd
        self.unsolicited = []
        """Notifications, and errors that answer no request."""
        self.noise = []
        """Lines that were not JSON-RPC."""
        self._ids = itertools.count(1)
        self._pending = {}
        self._ended = False
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        if revision:
            hello = {
                "protocolVersion": revision,
                "capabilities": {},
                "clientInfo": {"name": name, "version": "1"},
            }
            self.hello = self.request("initialize", hello)
            self.notify("notifications/initialized")

    def call(self, tool, /, **arguments):
        result = self.try_call(tool, **arguments)
        if result.is_error:
            raise CallFailed(f"{tool}: {result.text}")
        return result

    def try_call(self, tool, /, **arguments):
        return self.start(tool, **arguments).result(TIMEOUT)

    def start(self, tool, /, _meta=None, **arguments):
        """A future of the result, whose `id` is the request's."""
        return self.send(
            "tools/call", {"name": tool, "arguments": arguments} | ({"_meta": _meta} if _meta else {})
        )

    def cancel(self, future):
        self.notify("notifications/cancelled", {"requestId": future.id})

    def request(self, method, params=None, timeout=TIMEOUT):
        return self.send(method, params).result(timeout)

    def send(self, method, params=None):
        future = self.expect(next(self._ids))
        self._write({"id": future.id, "method": method, "params": params or {}})
        return future

    def expect(self, request_id):
        future = self._pending[request_id] = concurrent.futures.Future()
        future.id = request_id
        if self._ended:
            raise EOFError("the MCP server has exited")
        return future

    def notify(self, method, params=None):
        self._write({"method": method} | ({"params": params} if params else {}))

    def write_raw(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def close(self):
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.close()
        try:
            self.process.wait(0 if self._pending else 5)
        except subprocess.TimeoutExpired:
            self.kill()
        self._reader.join(5)
        self.process.stdout.close()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _write(self, message):
        self.write_raw(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def _read(self):
        for line in self.process.stdout:
            try:
                message = json.loads(line)
                assert message["jsonrpc"] == "2.0"
            except (ValueError, LookupError, TypeError, AssertionError):
                self.noise.append(line)
                continue
            if "method" not in message and (future := self._pending.pop(message.get("id"), None)):
                future.set_result(Result(message, len(line)))
            else:
                self.unsolicited.append(message)
        self._ended = True
        for future in list(self._pending.values()):
            future.set_exception(EOFError("the MCP server exited"))
