"""Evalgate loads this as a file of functions. Each passes its calls on to the `Host` that started the run."""

import json
import os
import threading
from collections.abc import Callable
from multiprocessing.connection import Client
from typing import Any

HOST = json.loads(os.environ["EVALGATE_RELAY"])
this_thread = threading.local()


def relay_to(name: str) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        if not hasattr(this_thread, "connection"):
            this_thread.connection = Client(HOST["address"], authkey=HOST["key"].encode())
        this_thread.connection.send_bytes(json.dumps([name, arguments]).encode())
        reply = json.loads(this_thread.connection.recv_bytes())
        if "value" in reply:
            return reply["value"]
        # What is printed becomes the step's log, and the case's error names the exception that was really raised.
        print(reply["trace"])
        raise type(reply["kind"], (Exception,), {"__module__": "builtins"})(reply["message"])

    return call


globals().update({name: relay_to(name) for name in HOST["names"]})
