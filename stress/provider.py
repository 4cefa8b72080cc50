"""An OpenAI-style model on loopback that repeats its prompt, and misbehaves when it is told to."""

import json
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

FAULTS = ["429", "500", "hang", "cut off", "endless"]


def answer_to(prompt: str, system: str) -> str:
    """Every tenth case is answered wrongly, and so is one more under a bad system prompt."""
    return "wrong" if prompt.endswith("0") or (system.startswith("bad") and prompt.endswith("1")) else prompt


def prompt_of(messages: list[dict[str, str]]) -> str:
    return next(message["content"] for message in reversed(messages) if message["role"] == "user")


def choice_for(request: dict[str, Any]) -> dict[str, object]:
    """A model that is offered tools calls the first one before it answers."""
    messages = request["messages"]
    if request.get("tools") and messages[-1]["role"] != "tool":
        function = {"name": request["tools"][0]["function"]["name"], "arguments": "{}"}
        calls = [{"id": "call", "type": "function", "function": function}]
        return {"message": {"role": "assistant", "tool_calls": calls}, "finish_reason": "tool_calls"}
    answer = answer_to(prompt_of(messages), messages[0]["content"])
    return {"message": {"role": "assistant", "content": answer}, "finish_reason": "stop"}


class Provider(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, delay: float) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.delay = f"http://127.0.0.1:{self.server_address[1]}", delay
        self.lock, self.closing = threading.Lock(), threading.Event()
        # By the prompt's first word, or else by the path.
        self.calls: Counter[str] = Counter()
        # The whole answers that it has sent, by model.
        self.answers: Counter[str] = Counter()
        # What the next calls get.
        self.faults: list[str] = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_close(self) -> None:
        self.closing.set()
        self.shutdown()
        super().server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """Callers are killed on purpose, so a broken connection is no news."""


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Provider

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        messages = request.get("messages")
        with self.server.lock:
            self.server.calls[prompt_of(messages).split()[0] if messages else self.path] += 1
            fault = self.server.faults.pop() if messages and self.server.faults else None
        if not messages:
            return self.reply(200, b"{}")
        time.sleep(self.server.delay)
        usage = {"prompt_tokens": 10, "completion_tokens": 5}
        body = json.dumps({"choices": [choice_for(request)], "usage": usage}).encode()
        self.close_connection = fault is not None
        match fault:
            case None:
                with self.server.lock:
                    self.server.answers[request["model"]] += 1
                self.reply(200, body)
            case "429" | "500":
                self.reply(int(fault), b'{"error": {"message": "not now"}}')
            case "hang":
                self.server.closing.wait(60)
            case "cut off":
                self.reply(200, body[:-20], len(body))
            case "endless":
                self.wfile.write(b'HTTP/1.1 200 OK\r\ncontent-type: application/json\r\n\r\n{"choices": "')
                while not self.server.closing.is_set():
                    self.wfile.write(b"a" * 65536)

    def reply(self, status: int, body: bytes, length: int = 0) -> None:
        head = f"HTTP/1.1 {status} -\r\ncontent-type: application/json\r\ncontent-length: {length or len(body)}\r\n"
        head += "connection: close\r\n" if self.close_connection else ""
        self.wfile.write(f"{head}\r\n".encode() + body)
