"""Serves functions of this process to `_relay`, which Evalgate loads in a process of its own.

It calls them as the binary's `worker.py` does. The two cannot import each other, since the binary also works without
this package, so `test_hosting` holds what they have in common equal.
"""

import asyncio
import contextlib
import dataclasses
import datetime
import importlib
import inspect
import json
import os
import secrets
import sys
import threading
import traceback
from collections.abc import Awaitable, Callable, Iterator, Mapping
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Connection, Listener
from pathlib import Path
from typing import Any

RELAY = Path(__file__).with_name("_relay.py")
MOST_CALLS = 1024

starting_loop = threading.Lock()
loops: list[asyncio.AbstractEventLoop] = []


class Host:
    """It listens on a local socket, and takes calls only from a process that has its key."""

    def __init__(self) -> None:
        self.functions: dict[str, Callable[..., Any]] = {}
        self.key = secrets.token_hex(32)
        self.listener = Listener(backlog=MOST_CALLS, authkey=self.key.encode())
        self.is_closing = threading.Event()
        self.accepting = threading.Thread(target=self.accept, daemon=True)

    def __enter__(self) -> "Host":
        self.accepting.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.is_closing.set()
        # Only a connection wakes a thread that waits for one.
        with contextlib.suppress(OSError):
            Client(self.listener.address).close()
        self.accepting.join()
        self.listener.close()

    def add(self, function: Callable[..., Any]) -> str:
        """Returns what a suite writes as `run` to call the function."""
        name = f"function_{len(self.functions)}"
        self.functions[name] = function
        return f"{RELAY}:{name}"

    def variables(self) -> dict[str, str]:
        relay = {"address": self.listener.address, "key": self.key, "names": list(self.functions)}
        return {"EVALGATE_RELAY": json.dumps(relay)}

    def accept(self) -> None:
        while not self.is_closing.is_set():
            with contextlib.suppress(AuthenticationError, EOFError, OSError):
                threading.Thread(target=self.serve, args=[self.listener.accept()], daemon=True).start()

    def serve(self, connection: "Connection[Any, Any]") -> None:
        with connection, contextlib.suppress(EOFError, OSError):
            while True:
                name, arguments = json.loads(connection.recv_bytes())
                connection.send_bytes(reply_of(self.functions[name], arguments).encode())


def reply_of(function: Callable[..., Any], arguments: list[Any]) -> str:
    try:
        refuse_mistaken_check(function, arguments)
        with within_trace(arguments[1].get("traceparent") if len(arguments) > 1 else None):
            value = function(*(arguments if takes(function, arguments) else arguments[:1]))
            return to_json({"value": finish(value) if inspect.isawaitable(value) else value})
    except BaseException as error:
        return to_json({"kind": type(error).__name__, "message": str(error), "trace": traceback.format_exc()})


@contextlib.contextmanager
def within_trace(traceparent: str | None) -> Iterator[None]:
    with contextlib.ExitStack() as leaving:
        if traceparent and "opentelemetry.trace" in sys.modules:
            context, propagate = (importlib.import_module(f"opentelemetry.{it}") for it in ("context", "propagate"))
            leaving.callback(context.detach, context.attach(propagate.extract({"traceparent": traceparent})))
        yield


def refuse_mistaken_check(function: Callable[..., Any], arguments: list[Any]) -> None:
    """`"secret" not in answer` would look among the keys of the result, and pass every answer."""
    with contextlib.suppress(ValueError, StopIteration):
        name = next(iter(inspect.signature(function).parameters))
        if isinstance(arguments[0], dict) and name in ("answer", "output", "response", "text"):
            raise TypeError(f'a check gets the whole result; rename `{name}` to `result`, and read result["answer"]')


def takes(function: Callable[..., Any], arguments: list[Any]) -> bool:
    try:
        inspect.signature(function).bind(*arguments)
    except (TypeError, ValueError):
        return False
    return True


def finish(awaitable: Awaitable[Any]) -> Any:
    """A notebook's own loop is busy waiting for the run. This one outlives a run, as the clients that used it do."""
    with starting_loop:
        if not loops:
            loops.append(asyncio.new_event_loop())
            threading.Thread(target=loops[0].run_forever, daemon=True).start()

    async def outcome() -> tuple[Any, BaseException | None]:
        try:
            return await awaitable, None
        except BaseException as error:  # A `SystemExit` would otherwise end the loop for every call.
            return None, error

    value, error = asyncio.run_coroutine_threadsafe(outcome(), loops[0]).result()
    if error:
        raise error
    return value


def to_json(value: object) -> str:
    return json.dumps(value, default=as_plain_value, allow_nan=False)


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
