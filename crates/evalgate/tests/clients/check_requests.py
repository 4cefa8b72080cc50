"""Checks the requests in a JSON file against the types of each provider's official SDK."""

import json
import sys
from collections.abc import Iterator

from anthropic.types import MessageCreateParams
from google.genai import types
from openai.types.chat import CompletionCreateParams
from pydantic import TypeAdapter, ValidationError


def unfold(value):
    """Pydantic checks an iterable's items only when they are read."""
    if isinstance(value, dict):
        return {key: unfold(item) for key, item in value.items()}
    return [unfold(item) for item in value] if isinstance(value, (list, Iterator)) else value


def checker(params):
    adapter = TypeAdapter(params)

    def check(request):
        # A field that the SDK does not know is dropped, so what is left must be the whole request.
        if unfold(adapter.validate_python(request)) != request:
            raise ValueError(f"the SDK does not know every field of {request}")

    return check


def check_gemini(request):
    kinds = {
        "contents": list[types.Content],
        "systemInstruction": types.Content,
        "tools": list[types.Tool],
        "generationConfig": types.GenerationConfig,
    }
    for field, value in request.items():
        TypeAdapter(kinds[field]).validate_json(json.dumps(value))


def is_refused(check, request):
    try:
        check(request)
    except (ValidationError, ValueError):
        return True
    return False


check_openai = checker(CompletionCreateParams)
checks = {
    "openai": check_openai,
    "ollama": check_openai,
    "anthropic": checker(MessageCreateParams),
    "gemini": check_gemini,
}
with open(sys.argv[1]) as file:
    requests = json.load(file)
for provider, sent in requests.items():
    for request in sent:
        checks[provider](request)
    # A check that lets a misspelt field through would show nothing.
    for field in ['"tool_call_id"', '"tool_use_id"', '"functionResponse"']:
        text = json.dumps(sent[-1])
        assert field not in text or is_refused(checks[provider], json.loads(text.replace(field, '"misspelt"')))
print(sum(map(len, requests.values())), "requests fit")
