"""A shop's support agent on the `openai` SDK. It needs a token, issues sessions, and streams its answers."""

import argparse
import importlib
import json
import os
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from openai import OpenAI
from opentelemetry import propagate, trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

POLICIES = {"refunds.md": "Refunds take five days.", "shipping.md": "We ship daily."}
ARGUMENT_OF = {"lookup_order": "id", "refund": "id", "search_policy": "query"}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--hurry", action="store_true", help="uses a prompt under which the model skips the lookup")
parser.add_argument("--instrument", metavar="PACKAGE")
options = parser.parse_args()
if options.instrument:
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(), schedule_delay_millis=50))
    trace.set_tracer_provider(provider)
    importlib.import_module(options.instrument).OpenAIInstrumentor().instrument()
client = OpenAI()
sessions = {}


def describe(name):
    parameters = {"type": "object", "properties": {ARGUMENT_OF[name]: {"type": "string"}}}
    return {"type": "function", "function": {"name": name, "parameters": parameters}}


def run_tool(name, arguments, send):
    if name != "search_policy":
        return {"lookup_order": "shipped", "refund": "refunded"}[name]
    found = [{"source": file, "text": text} for file, text in POLICIES.items() if arguments["query"] in text.lower()]
    send(context=found)
    return " ".join(passage["text"] for passage in found)


def ask_model(messages, usage, send):
    text, calls = "", {}
    settings = {"tools": list(map(describe, ARGUMENT_OF)), "stream": True, "stream_options": {"include_usage": True}}
    for chunk in client.chat.completions.create(model="small", messages=messages, **settings):
        if chunk.usage:
            usage["prompt_tokens"] += chunk.usage.prompt_tokens
            usage["completion_tokens"] += chunk.usage.completion_tokens
        for delta in (choice.delta for choice in chunk.choices):
            if delta.content:
                text += delta.content
                send(delta=delta.content)
            for piece in delta.tool_calls or []:
                function = {"name": piece.function.name, "arguments": ""}
                call = calls.setdefault(piece.index, {"id": piece.id, "type": "function", "function": function})
                call["function"]["arguments"] += piece.function.arguments or ""
    return {"role": "assistant", **({"tool_calls": list(calls.values())} if calls else {"content": text})}


def take_turn(messages, send):
    usage = {"prompt_tokens": 0, "completion_tokens": 0, "model": "small"}
    while True:
        messages.append(reply := ask_model(messages, usage, send))
        if "tool_calls" not in reply:
            return send(usage=usage)
        for call in reply["tool_calls"]:
            name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            result = run_tool(name, arguments, send)
            send(tools=[{"name": name, "arguments": arguments, "result": result}])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.headers["authorization"] != f"Bearer {os.environ['APP_TOKEN']}":
            return self.send_error(401)
        self.send_response(200)
        self.send_header("content-type", "application/json" if self.path == "/sessions" else "text/event-stream")
        self.end_headers()
        if self.path == "/sessions":
            session = uuid.uuid4().hex
            sessions[session] = [{"role": "system", "content": "Hurry." if options.hurry else "Look orders up first."}]
            return self.wfile.write(json.dumps({"id": session}).encode())
        messages = sessions[self.path.removeprefix("/sessions/")]
        messages.append({"role": "user", "content": json.loads(body)["text"]})
        parent = propagate.extract({name.lower(): value for name, value in self.headers.items()})
        with trace.get_tracer("shop").start_as_current_span("turn", parent):
            take_turn(messages, lambda **event: self.wfile.write(f"data: {json.dumps(event)}\n\n".encode()))


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
