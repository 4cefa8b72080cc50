"""What the action's scripts need of the runner and of GitHub's API."""

import json
import os
import urllib.request
from pathlib import Path
from typing import Any

TIMEOUT_SECONDS = 60


def own_folder() -> Path:
    return Path(os.environ["RUNNER_TEMP"], "evalgate")


def append(file_variable: str, text: str) -> None:
    with open(os.environ[file_variable], "a", encoding="utf-8") as file:
        file.write(f"{text}\n")


def set_output(name: str, value: object) -> None:
    append("GITHUB_OUTPUT", f"{name}={value}")


def pull_request() -> dict[str, Any] | None:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    request: dict[str, Any] | None = event.get("pull_request")
    return request


def fetch(path: str, accept: str, method: str = "GET", body: object = None) -> bytes:
    data = None if body is None else json.dumps(body).encode()
    headers = {"Accept": accept, "Content-Type": "application/json"}
    request = urllib.request.Request(os.environ["GITHUB_API_URL"] + path, data, headers, method=method)
    # A download is redirected to another host, which must not get the token.
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['TOKEN']}")
    with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as reply:
        return bytes(reply.read())


def api(path: str, method: str = "GET", body: object = None) -> Any:
    return json.loads(fetch(path, "application/vnd.github+json", method, body))
