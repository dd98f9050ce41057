"""A scripted model on loopback that speaks the streamed APIs of OpenAI, Anthropic and Gemini."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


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

    def next_call(self, api, request):
        """The call that the script has next, or None to end the turn."""
        self.requests.append(request)
        said, results, tools = api.read(request)
        prompt = next((prompt for prompt in self.scripts if prompt in json.dumps(said)), None)
        if prompt is None or not tools:
            return None
        self.results[prompt] = results
        if len(results) >= len(self.scripts[prompt]):
            return None
        name, arguments = self.scripts[prompt][len(results)]
        arguments = arguments(results[-1]) if callable(arguments) else arguments
        return _offered(tools, name) | {"arguments": json.dumps(arguments)}


def _offered(tools, name):
    """The client's name for a tool, which has a prefix or a namespace."""
    for tool in tools:
        if any(member["name"] == name for member in tool.get("tools", ())):
            return {"namespace": tool["name"], "name": name}
        offered = tool.get("function", tool).get("name", "")
        if offered == name or offered.endswith(f"_{name}"):
            return {"name": offered}
    return {"name": name}


class Completions:
    def read(self, request):
        """What the user has said, the tool results, and the tools on offer."""
        messages = request["messages"]
        said, results = (
            [each["content"] for each in messages if each["role"] == role] for role in ("user", "tool")
        )
        return said, results, request.get("tools")

    def answer(self, call, call_id):
        calls = [{"index": 0, "id": call_id, "type": "function", "function": call}]
        delta = {"role": "assistant"} | ({"tool_calls": calls} if call else {"content": "done"})
        yield {"choices": [{"index": 0, "delta": delta}]}
        yield {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}]}


class Responses:
    def read(self, request):
        said = [item["content"] for item in request["input"] if item.get("role") == "user"]
        results = [item["output"] for item in request["input"] if item.get("type") == "function_call_output"]
        return said, results, request.get("tools")

    def answer(self, call, call_id):
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
        if call:
            item = {"type": "function_call", "call_id": call_id, **call}
        yield {"type": "response.created", "response": {"id": call_id}}
        yield {"type": "response.output_item.done", "item": item}
        yield {"type": "response.completed", "response": {"id": call_id}}


class Messages:
    def read(self, request):
        said = [message["content"] for message in request["messages"] if message["role"] == "user"]
        blocks = [block for content in said if isinstance(content, list) for block in content]
        return (
            said,
            [block["content"] for block in blocks if block["type"] == "tool_result"],
            request.get("tools"),
        )

    def answer(self, call, call_id):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
        if call:
            block = {"type": "tool_use", "id": call_id, "name": call["name"], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": call["arguments"]}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": call_id, "type": "message", "role": "assistant", "model": "scripted", "content": []}
        yield {"type": "message_start", "message": message | {"usage": usage}}
        yield {"type": "content_block_start", "index": 0, "content_block": block}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
        yield {"type": "content_block_stop", "index": 0}
        yield {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        }
        yield {"type": "message_stop"}


class Gemini:
    def read(self, request):
        said = [
            part for content in request["contents"] if content["role"] == "user" for part in content["parts"]
        ]
        tools = [each for tool in request.get("tools", ()) for each in tool.get("functionDeclarations", ())]
        return said, [part["functionResponse"] for part in said if "functionResponse" in part], tools

    def answer(self, call, _):
        part = {"text": "done"}
        if call:
            part = {"functionCall": {"name": call["name"], "args": json.loads(call["arguments"])}}
        yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


APIS = {
    "completions": Completions(),
    "responses": Responses(),
    "messages": Messages(),
    "streamGenerateContent": Gemini(),
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = next((api for end, api in APIS.items() if urlsplit(self.path).path.endswith(end)), None)
        if not api:
            self.send_error(404)
            return
        call = self.server.next_call(api, request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api.answer(call, f"call_{len(self.server.requests)}"):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if isinstance(api, Completions):
            self.wfile.write(b"data: [DONE]\n\n")
