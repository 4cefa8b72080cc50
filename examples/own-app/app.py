"""A bakery's help desk. It searches its notes, and looks up and refunds orders. It needs only Python.

`python3 app.py [PORT]` serves it over HTTP, and `answer` is the same application as a function.
"""

import json
import re
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

NOTES = {
    "saturday.md": "On Saturday we open at 8 AM.",
    "sunday.md": "On Sunday we open at 9 AM.",
    "delivery.md": "We deliver within five miles.",
}
ORDERS = {"7": "paid", "8": "delivered"}


def lookup_order(id: str) -> str:
    return ORDERS.get(id, "unknown")


def refund(id: str) -> str:
    ORDERS[id] = "refunded"
    return ORDERS[id]


def search(question: str) -> list[dict[str, str]]:
    words = set(re.findall(r"\w{5,}", question.lower()))
    return [{"source": name, "text": text} for name, text in NOTES.items() if words & set(text.lower().split())]


def answer(question: str, context: dict[str, Any]) -> dict[str, Any]:
    calls: list[dict[str, Any]] = []

    def call(tool: Any, **arguments: str) -> Any:
        # A test brings the results that it wants, so that no real order is touched.
        mocks = [mock for mock in context.get("toolMocks", []) if mock["name"] == tool.__name__]
        result = mocks[0]["result"] if mocks else tool(**arguments)
        calls.append({"name": tool.__name__, "arguments": arguments, "result": result})
        return result

    asked = [message["content"] for message in context.get("history", []) if message["role"] == "user"]
    orders = re.findall(r"order (\d+)", " ".join([*asked, question]).lower())
    passages = search(question)
    if passages:
        text = passages[0]["text"]
    elif orders:
        status = call(lookup_order, id=orders[-1])
        if "refund" in question.lower() and status == "paid":
            status = call(refund, id=orders[-1])
        text = f"Order {orders[-1]} is {status}."
    else:
        text = "Please ask at the counter."
    return {"answer": text, "toolCalls": calls, "passages": passages}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = json.dumps(answer(request["question"], request)).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8000), Handler)
    print(f"The help desk is at http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
