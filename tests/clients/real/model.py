"""A scripted model on loopback that speaks OpenAI's chat completions and responses, both streamed."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Model(ThreadingHTTPServer):
    """`scripts` maps a prompt to its steps. A step is a tool's name and its arguments, or a function that makes
    the arguments from the previous result."""

    def __init__(self, scripts):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts = scripts
        self.results = {}
        """By prompt, the tool results that the client has sent."""
        self.requests = []
        self._thread = threading.Thread(target=self.serve_forever)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self._thread.join()
        self.server_close()

    def next_call(self, request):
        """The call that the script has next, or None to end the turn."""
        self.requests.append(request)
        items = request.get("messages") or request["input"]
        said = json.dumps([item["content"] for item in items if item.get("role") == "user"])
        prompt = next((prompt for prompt in self.scripts if prompt in said), None)
        if prompt is None or not request.get("tools"):
            return None
        results = self.results[prompt] = [
            item.get("output", item.get("content"))
            for item in items
            if item.get("role") == "tool" or item.get("type") == "function_call_output"
        ]
        if len(results) >= len(self.scripts[prompt]):
            return None
        name, arguments = self.scripts[prompt][len(results)]
        arguments = arguments(results[-1]) if callable(arguments) else arguments
        return _offered(request["tools"], name) | {"arguments": json.dumps(arguments)}


def _offered(tools, name):
    """The client's name for a tool, which has a prefix or a namespace."""
    for tool in tools:
        if any(member["name"] == name for member in tool.get("tools", ())):
            return {"namespace": tool["name"], "name": name}
        offered = tool.get("function", tool).get("name", "")
        if offered == name or offered.endswith(f"_{name}"):
            return {"name": offered}
    return {"name": name}


def _completion(call, call_id):
    calls = [{"index": 0, "id": call_id, "type": "function", "function": call}]
    delta = {"role": "assistant"} | ({"tool_calls": calls} if call else {"content": "done"})
    yield json.dumps({"choices": [{"index": 0, "delta": delta}]})
    yield json.dumps(
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}]}
    )
    yield "[DONE]"


def _response(call, call_id):
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
    if call:
        item = {"type": "function_call", "call_id": call_id, **call}
    yield json.dumps({"type": "response.created", "response": {"id": call_id}})
    yield json.dumps({"type": "response.output_item.done", "item": item})
    yield json.dumps({"type": "response.completed", "response": {"id": call_id}})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        call = self.server.next_call(request)
        events = _completion if "messages" in request else _response
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events(call, f"call_{len(self.server.requests)}"):
            self.wfile.write(f"data: {event}\n\n".encode())
