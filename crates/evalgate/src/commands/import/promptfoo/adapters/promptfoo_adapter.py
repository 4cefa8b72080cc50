"""Lets Evalgate call code that was written for promptfoo. Each line at the end is one function of the suite."""

import asyncio
import importlib.util
import inspect
import json
import os
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

Fields = dict[str, Any]
# A provider prints this, so that an assertion can be given the output as the structure that it was.
STRUCTURED = "[the output is structured]"
settings: Fields = {}


def configure(given: Fields) -> None:
    """The code runs in the folder of promptfoo's config, from where it may open files."""
    settings.update(given)
    os.chdir(Path(__file__).resolve().parent / given["folder"])


def load(spec: Fields, usual_name: str) -> Callable[..., Any]:
    file = Path(spec["file"]).resolve()
    module = next((it for it in list(sys.modules.values()) if getattr(it, "__file__", None) == str(file)), None)
    if module is None:
        found = importlib.util.spec_from_file_location(file.stem, file)
        if found is None or found.loader is None:
            raise ImportError(f"{file} cannot be loaded")
        sys.path.insert(0, str(file.parent))
        module = importlib.util.module_from_spec(found)
        sys.modules.setdefault(file.stem, module)
        found.loader.exec_module(module)
    function: Any = module
    for name in (spec.get("name") or usual_name).split("."):
        function = getattr(function, name)
    return function  # type: ignore[no-any-return]


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    result = function(*arguments)
    return asyncio.run(result) if inspect.iscoroutine(result) else result


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def variables(stored: Fields) -> Fields:
    return dict(stored.get("promptfooVars", {}))


def provider(spec: Fields) -> Callable[[str, Fields], Fields]:
    function = load(spec, "call_api")
    options = {"id": spec["id"], "config": {**spec["config"], "basePath": os.getcwd()}}

    def answer(prompt: str, context: Fields) -> Fields:
        given = variables(context["vars"])
        if settings["hasSessions"]:
            given["sessionId"] = context["sessionId"]
        result = call(function, prompt, options, {"vars": given, "traceparent": context["traceparent"]})
        if result.get("error") or result.get("output") is None:
            raise RuntimeError(result.get("error") or "the provider returned no `output`")
        if not isinstance(result["output"], str):
            print(STRUCTURED)
        tokens = result.get("tokenUsage") or {}
        usage = {"inputTokens": tokens.get("prompt"), "outputTokens": tokens.get("completion")}
        usage = {name: it for name, it in {**usage, "costUsd": result.get("cost")}.items() if it is not None}
        return {"answer": as_text(result["output"]), **({"usage": usage} if usage else {})}

    return answer


def prompt(spec: Fields) -> Callable[[str, Fields], Fields]:
    function = load(spec, "")

    def render(_: str, context: Fields) -> Fields:
        result = call(function, {"vars": variables(context["vars"]), "provider": spec["provider"], "config": {}})
        if isinstance(result, dict) and "prompt" in result:
            if result.get("config"):
                raise ValueError("the prompt's function returned a `config`; put those settings in the suite")
            result = result["prompt"]
        text = as_text(result)
        try:
            *earlier, last = json.loads(text)
            is_chat = last["role"] == "user"
        except (ValueError, TypeError, KeyError):
            return {"text": text, "earlier": [], "last": text}
        if not is_chat or not isinstance(last["content"], str):
            raise ValueError("the prompt's function must return text, or a chat that ends with the user's text")
        text = json.dumps([*earlier, last], ensure_ascii=False, indent=2)
        return {"text": text, "earlier": earlier, "last": last["content"]}

    return render


def output_of(material: Fields) -> Any:
    if settings["isSimulated"]:
        said = [it for it in material["messages"] if it["role"] in ("user", "assistant")]
        return "\n---\n".join(f"{it['role'].title()}: {it.get('content') or ''}" for it in said)
    if material["toolCalls"] and not material["answer"]:
        return [
            {"type": "function", "function": {"name": it["name"], "arguments": as_text(it["arguments"])}}
            for it in material["toolCalls"]
        ]
    is_structured = settings["hasJsonOutput"] or any(STRUCTURED in it.get("log", "") for it in material["steps"])
    return json.loads(material["answer"]) if is_structured else material["answer"]


class Context(dict[str, Any]):
    """An assertion that reads what Evalgate does not have must give an Error, and never a verdict."""

    def get(self, key: str, default: Any = None) -> Any:
        lacking = ("prompt", "provider", "providerResponse", "trace", "metadata", "logProbs", "description", "options")
        return self[key] if key in lacking else super().get(key, default)

    def __missing__(self, key: str) -> Any:
        raise KeyError(f"Evalgate does not give an assertion `context[{key!r}]`")


def compiled(code: str) -> Callable[..., Any]:
    body = code if "\n" in code else f"return {code}"
    names: Fields = {"json": json}
    exec(f"def main(output, context):\n{textwrap.indent(body, '    ')}", names)
    return names["main"]  # type: ignore[no-any-return]


def verdict(result: Any, threshold: float | None) -> Fields:
    if isinstance(result, str):
        result = json.loads(result.lower() if result.lower() in ("true", "false") else result)
    if isinstance(result, bool):
        return {"pass": result}
    if not isinstance(result, dict):
        return {"pass": bool(result > 0 if threshold is None else result >= threshold), "score": result}
    passed = result["pass"] if "pass" in result else result["pass_"]
    if not isinstance(passed, bool):
        raise TypeError(f"an assertion's `pass` must be True or False, not {passed!r}")
    reaches = threshold is None or result["score"] >= threshold
    return {"pass": passed and reaches, "score": result["score"], "reason": result["reason"]}


def assertion(spec: Fields) -> Callable[[Fields], Fields]:
    function = compiled(spec["code"]) if "code" in spec else load(spec, "get_assert")

    def check(material: Fields) -> Fields:
        given = variables(material["vars"])
        context = Context(vars=given, test=Context(vars=given), **{key: spec[key] for key in ["config"] if key in spec})
        return verdict(call(function, output_of(material), context), spec.get("threshold"))

    return check
