"""The function and the check that every tool runs, with the entry points that each tool asks for."""

import json
import os
from http.client import HTTPConnection
from typing import Any


def answer(question: str) -> str:
    connection = HTTPConnection(os.environ["ECHO_URL"].removeprefix("http://"))
    body = json.dumps({"model": "quick", "messages": [{"role": "user", "content": question}]})
    connection.request("POST", "/v1/chat/completions", body, {"content-type": "application/json"})
    reply = json.load(connection.getresponse())
    connection.close()
    return str(reply["choices"][0]["message"]["content"])


def is_right(output: str, expected: str) -> bool:
    return expected in output


def check(result: dict[str, Any]) -> bool:
    return is_right(result["answer"], result["expected"])


def call_api(prompt: str, options: Any, context: Any) -> dict[str, str]:
    return {"output": answer(prompt)}


def get_assert(output: str, context: dict[str, Any]) -> bool:
    return is_right(output, context["vars"]["expected"])
