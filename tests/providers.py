"""A server on loopback that speaks the APIs of OpenAI, Anthropic and Gemini, and holds requests to their rules."""

import contextlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import jsonschema

SIGNATURE = "c2lnbmVkIGJ5IHRoZSBwcm92aWRlcg=="
DROP = object()
"""In a script: close the connection without an answer."""


class Raw(NamedTuple):
    status: int
    body: object
    headers: tuple = ()


class Says(NamedTuple):
    """Calls, as pairs of a tool and its arguments."""

    calls: list
    cut_off: bool = False


class Seen(NamedTuple):
    """A request, in the same terms for every API."""

    model: str
    calls: list
    results: list
    """Pairs of a call's id and what it gave."""
    signatures: list
    tools: dict
    body: dict


def as_text(arguments):
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


class OpenAI:
    def error(self, status, message, code=None):
        kind = "server_error" if status >= 500 else code if code == "insufficient_quota" else "invalid_request_error"
        return Raw(status, {"error": {"message": message, "type": kind, "param": None, "code": code}})

    def rate_limited(self):
        return self.error(429, "Rate limit reached for requests.", "rate_limit_exceeded")

    def out_of_quota(self):
        return self.error(429, "You exceeded your current quota.", "insufficient_quota")

    def too_long(self):
        return self.error(400, "Your input exceeds the context window of this model.", "context_length_exceeded")

    def no_such_model(self, name):
        return self.error(404, f"The model `{name}` does not exist.", "model_not_found")


class Chat(OpenAI):
    signs = False

    def read(self, path, body):
        calls = [call for message in body["messages"] for call in message.get("tool_calls") or ()]
        for call in calls:
            json.loads(call["function"]["arguments"])  # Servers that apply a chat template parse them.
        results = [(each["tool_call_id"], each["content"]) for each in body["messages"] if each["role"] == "tool"]
        tools = {each["function"]["name"]: openai_schema(each["function"]) for each in body["tools"]}
        return Seen(body["model"], [call["id"] for call in calls], results, [], tools, body)

    def write(self, seen, number, calls, cut_off):
        made = [
            {"id": f"call_{id}", "type": "function", "function": {"name": name, "arguments": as_text(arguments)}}
            for id, name, arguments in calls
        ]
        message = {"role": "assistant", "content": None, "tool_calls": made}
        return {
            "id": f"chatcmpl-{number}",
            "object": "chat.completion",
            "created": 1,
            "model": seen.model,
            "choices": [{"index": 0, "message": message, "finish_reason": "length" if cut_off else "tool_calls"}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 7, "total_tokens": 107},
        }


class Responses(OpenAI):
    signs = True

    def read(self, path, body):
        def items(kind):
            return [each for each in body["input"] if each.get("type") == kind]

        calls = [each["call_id"] for each in items("function_call")]
        results = [(each["call_id"], each["output"]) for each in items("function_call_output")]
        tools = {each["name"]: openai_schema(each) for each in body["tools"]}
        return Seen(body["model"], calls, results, [e["encrypted_content"] for e in items("reasoning")], tools, body)

    def write(self, seen, number, calls, cut_off):
        output = [{"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": SIGNATURE}]
        for id, name, arguments in calls:
            call = {"id": f"fc_{id}", "call_id": f"call_{id}", "name": name, "arguments": as_text(arguments)}
            output.append({"type": "function_call", "status": "incomplete" if cut_off else "completed", **call})
        return {
            "id": f"resp_{number}",
            "object": "response",
            "created_at": 1,
            "model": seen.model,
            "status": "incomplete" if cut_off else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if cut_off else None,
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "required",
            "tools": [],
            "usage": {
                "input_tokens": 100,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens": 7,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": 107,
            },
        }


class Anthropic:
    signs = True

    def error(self, status, message):
        kinds = {400: "invalid_request", 401: "authentication", 402: "billing", 404: "not_found", 429: "rate_limit"}
        kind = (kinds | {529: "overloaded"}).get(status, "api")
        return Raw(status, {"type": "error", "error": {"type": f"{kind}_error", "message": message}})

    def rate_limited(self):
        return self.error(429, "This request would exceed your organization's rate limit.")

    def out_of_quota(self):
        return self.error(402, "Your credit balance is too low to access the Anthropic API.")

    def too_long(self):
        return self.error(400, "prompt is too long: 200251 tokens > 200000 maximum")

    def no_such_model(self, name):
        return self.error(404, f"model: {name}")

    def read(self, path, body):
        def blocks(kind, messages=body["messages"]):
            return [block for message in messages for block in message["content"] if block["type"] == kind]

        for asked, answered in zip(body["messages"][1::2], body["messages"][2::2], strict=True):
            ids = [each["tool_use_id"] for each in blocks("tool_result", [answered])]
            assert ids == [each["id"] for each in blocks("tool_use", [asked])], "results must follow their calls"
        assert all(isinstance(each["input"], dict) for each in blocks("tool_use"))
        if body.get("thinking", {}).get("type") == "enabled":
            assert body["tool_choice"]["type"] == "auto", "thinking may not be enabled when a tool is forced"
        calls, signatures = [e["id"] for e in blocks("tool_use")], [e["signature"] for e in blocks("thinking")]
        results = [(each["tool_use_id"], each["content"]) for each in blocks("tool_result")]
        tools = {each["name"]: each["input_schema"] for each in body["tools"]}
        return Seen(body["model"], calls, results, signatures, tools, body)

    def write(self, seen, number, calls, cut_off):
        content = [{"type": "thinking", "thinking": "Let me look.", "signature": SIGNATURE}]
        content += [
            {"type": "tool_use", "id": f"toolu_{id}", "name": name, "input": given} for id, name, given in calls
        ]
        message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": seen.model}
        stop = {"stop_reason": "max_tokens" if cut_off else "tool_use", "stop_sequence": None}
        usage = {"input_tokens": 100, "output_tokens": 7}
        if not seen.body.get("stream"):
            return message | stop | {"content": content, "usage": usage}
        events = [("message_start", {"message": message | {"content": [], "usage": usage | {"output_tokens": 1}}})]
        for index, block in enumerate(content):
            if block["type"] == "thinking":
                opening = block | {"thinking": "", "signature": ""}
                deltas = [{"type": f"{name}_delta", name: block[name]} for name in ("thinking", "signature")]
            else:
                opening = block | {"input": {}}
                deltas = [{"type": "input_json_delta", "partial_json": as_text(block["input"])}]
            events.append(("content_block_start", {"index": index, "content_block": opening}))
            events += [("content_block_delta", {"index": index, "delta": delta}) for delta in deltas]
            events.append(("content_block_stop", {"index": index}))
        events += [("message_delta", {"delta": stop, "usage": {"output_tokens": 7}}), ("message_stop", {})]
        return "".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n" for kind, data in events)


class Gemini:
    signs = True

    def read(self, path, body):
        def parts(kind):
            return [part[kind] for content in body["contents"] for part in content["parts"] if kind in part]

        declared = [each for tool in body["tools"] for each in tool["functionDeclarations"]]
        tools = {e["name"]: e.get("parametersJsonSchema") or e["parameters_json_schema"] for e in declared}
        calls = [each["id"] for each in parts("functionCall")]
        results = [(each["id"], each["response"]) for each in parts("functionResponse")]
        return Seen(path.rpartition("/")[2].partition(":")[0], calls, results, parts("thoughtSignature"), tools, body)

    def write(self, seen, number, calls, cut_off):
        parts = [{"functionCall": {"name": name, "args": arguments}} for _, name, arguments in calls]
        parts[0]["thoughtSignature"] = SIGNATURE
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}],
            "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 7, "totalTokenCount": 107},
            "modelVersion": seen.model,
            "responseId": f"response-{number}",
        }


APIS = {"/responses": Responses(), "/chat/completions": Chat(), "/messages": Anthropic(), ":generateContent": Gemini()}


def objects_in(value):
    if isinstance(value, dict):
        yield value
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from objects_in(member)


def openai_schema(function):
    assert all("items" in each for each in objects_in(function["parameters"]) if each.get("type") == "array")
    for each in objects_in(function["parameters"]) if function.get("strict") else ():
        assert not each.keys() & {"oneOf", "allOf", "not", "default"}, f"not permitted in strict mode: {each}"
        if each.get("type") == "object":
            assert each["additionalProperties"] is False
            assert set(each["required"]) == set(each["properties"])
    return function["parameters"]


def require_valid(seen):
    assert [id for id, _ in seen.results] == seen.calls, "each call needs exactly one result"
    assert len(set(seen.calls)) == len(seen.calls), "two calls have one id"
    for schema in seen.tools.values():
        jsonschema.Draft202012Validator.check_schema(schema)
        assert (schema["type"], "properties" in schema) == ("object", True), "a tool's schema must be an object"
        assert not schema.keys() & {"anyOf", "oneOf", "allOf", "enum", "not", "$ref"}, "not permitted at the top level"
        for ref in (each["$ref"] for each in objects_in(schema) if "$ref" in each):
            assert ref == "#" or ref.removeprefix("#/$defs/") in schema["$defs"], f"{ref} leads nowhere"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        with contextlib.suppress(OSError):
            super().handle()
        self.server.connections.discard(self.connection)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if (answer := self.server.answer(self.path.partition("?")[0], self.headers, body)) is DROP:
            self.close_connection = True
            return
        data = as_text(answer.body).encode()
        kind = "text/event-stream" if data.startswith(b"event:") else "application/json"
        self.send_response(answer.status)
        for name, value in ({"Content-Type": kind, "Content-Length": len(data)} | dict(answer.headers)).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    """Answers each request with the next of `script`, which may be a function of the API that was called."""

    daemon_threads = False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.seen, self.headers, self.faults, self.connections = [], [], [], [], set()
        self._thread = threading.Thread(target=self.serve_forever, args=(0.01,))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self._thread.join()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self.server_close()

    def answer(self, path, headers, body):
        try:
            (self.api,) = (api for ending, api in APIS.items() if path.endswith(ending))
            self.seen.append(seen := self.api.read(path, body))
            self.headers.append(str(headers))
            require_valid(seen)
            answer = self.script.pop(0)
            answer = answer(self.api) if callable(answer) else answer
        except Exception as fault:
            self.faults.append(fault)
            return Raw(400, {"error": {"message": repr(fault)}})
        if not isinstance(answer, Says):
            return answer
        number = len(self.seen)
        calls = [(f"{number}x{position}", *call) for position, call in enumerate(answer.calls)]
        return Raw(200, self.api.write(seen, number, calls, answer.cut_off))
