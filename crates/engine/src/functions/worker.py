"""Serves the functions of one Python file to Evalgate: a JSON request on each line in, and its reply on a line out."""

import contextlib
import contextvars
import dataclasses
import datetime
import importlib.util
import inspect
import io
import json
import os
import sys
import threading
import traceback
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Any

MOST_CALLS = 1024
LONGEST_LOG = 16_000

# The protocol takes the real pipes for itself, so that nothing the user's code prints or reads can reach them.
requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sending, starting_loop = threading.Lock(), threading.Lock()
current_log: "contextvars.ContextVar[io.StringIO]" = contextvars.ContextVar("log")
loops: "list[Any]" = []


class Log(io.TextIOWrapper):
    """What is printed during a call goes to that call's log, and anything else to standard error."""

    def write(self, text: str) -> int:
        log = current_log.get(None)
        if log is None:
            return super().write(text)
        log.write(text[: max(0, LONGEST_LOG - log.tell())])
        return len(text)


def as_plain_value(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (os.PathLike, datetime.date)):
        return str(value)
    # These are the methods of Pydantic's models and of NumPy's values.
    for method in ("model_dump", "tolist"):
        if hasattr(value, method):
            return getattr(value, method)()
    raise TypeError(f"the function returned a {type(value).__name__}, which cannot be written as JSON")


def send(reply: "dict[str, Any]") -> None:
    line = f"evalgate {json.dumps(reply, default=as_plain_value, allow_nan=False)}\n".encode()
    with sending:
        replies.write(line)
        replies.flush()


def describe(error: BaseException) -> "dict[str, str]":
    frames = [it for it in traceback.extract_tb(error.__traceback__) if not it.filename.startswith("<")]
    summary = traceback.format_exception_only(type(error), error)
    return {"summary": summary[-1].strip(), "trace": "".join(traceback.format_list(frames) + summary[:-1])}


def load(file: Path) -> ModuleType:
    """A file in a package is loaded as a part of it, so that its relative imports work."""
    root, names = file.parent, [file.stem]
    while (root / "__init__.py").exists():
        root, names = root.parent, [root.name, *names]
    sys.path[:0] = [str(root), str(file.parent)]
    # Bytecode is told from its source by the second and the size, which a quick edit can leave as they were.
    sys.dont_write_bytecode = True
    spec = importlib.util.spec_from_file_location(".".join(names), file)
    if spec is None or spec.loader is None:
        raise ImportError(f"{file} cannot be loaded")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def finish(awaitable: Any) -> Any:
    """All calls share one event loop, as the clients that they share demand."""
    import asyncio

    with starting_loop:
        if not loops:
            loops.append(asyncio.new_event_loop())
            threading.Thread(target=loops[0].run_forever, daemon=True).start()

    async def outcome() -> "tuple[Any, BaseException | None]":
        try:
            return await awaitable, None
        except BaseException as error:  # A `SystemExit` would otherwise end the loop for every call.
            return None, error

    value, error = asyncio.run_coroutine_threadsafe(outcome(), loops[0]).result()
    if error:
        raise error
    return value


@contextlib.contextmanager
def within_trace(traceparent: "str | None") -> "Iterator[None]":
    with contextlib.ExitStack() as leaving:
        if traceparent and "opentelemetry.trace" in sys.modules:
            context, propagate = (importlib.import_module(f"opentelemetry.{it}") for it in ("context", "propagate"))
            leaving.callback(context.detach, context.attach(propagate.extract({"traceparent": traceparent})))
        yield


def takes(function: Any, arguments: "list[Any]") -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except (TypeError, ValueError):
        return False
    return True


def refuse_mistaken_check(function: Any, arguments: "list[Any]") -> None:
    """`"secret" not in answer` would look among the keys of the result, and pass every answer."""
    with contextlib.suppress(ValueError, StopIteration):
        name = next(iter(inspect.signature(function).parameters))
        if isinstance(arguments[0], dict) and name in ("answer", "output", "response", "text"):
            raise TypeError(f'a check gets the whole result; rename `{name}` to `result`, and read result["answer"]')


def call(module: ModuleType, request: "dict[str, Any]") -> None:
    log = io.StringIO()
    current_log.set(log)
    send({"id": request["id"], "started": True})
    try:
        function, arguments = getattr(module, request["name"]), request["arguments"]
        refuse_mistaken_check(function, arguments)
        with within_trace(request["traceparent"]):
            value = function(*(arguments if takes(function, arguments) else arguments[:1]))
            value = finish(value) if inspect.isawaitable(value) else value
        send({"id": request["id"], "value": value, "log": log.getvalue()})
    except BaseException as error:
        send({"id": request["id"], "error": describe(error), "log": log.getvalue()})


def main() -> None:
    sys.stdout = sys.stderr = Log(os.fdopen(2, "wb"), "utf-8", "backslashreplace", line_buffering=True)
    try:
        module = load(Path(sys.argv.pop()).resolve())
    except BaseException as error:
        return send({"id": 0, "error": describe(error)})
    send({"id": 0, "value": [name for name, value in vars(module).items() if callable(value)]})
    pool = ThreadPoolExecutor(MOST_CALLS)
    for line in requests:
        pool.submit(call, module, json.loads(line))


main()
# A thread of the user's must not keep the process alive once Evalgate has gone.
os._exit(0)
