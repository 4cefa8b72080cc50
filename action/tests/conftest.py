"""A mock of GitHub's API on loopback, and a job that runs the action's scripts against it."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

SCRIPTS = Path(__file__).parents[1]


class GitHub(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.comments, self.assets, self.head, self.may_write = [], {}, "c1", True


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        github, url = self.server, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "null")
        has_token = self.headers["authorization"] == "Bearer a-token"
        match [self.command, *url.path.split("/")[1:]]:
            case ["GET", "storage", number] if not has_token:
                return 200, list(github.assets.values())[int(number)]
            case _ if not has_token:
                return 401, {}
            case ["GET", "user"]:
                return 403, {}
            case ["GET", "repos", "makers", "evalgate", "releases", "tags", "v1"]:
                return 200, {"assets": [{"id": number, "name": name} for number, name in enumerate(github.assets)]}
            case ["GET", "repos", "makers", "evalgate", "releases", "assets", number]:
                return 302, f"/storage/{number}".encode()
            case ["GET", "repos", "shop", "bot", "pulls", "7"]:
                return 200, {"head": {"sha": github.head}}
            case ["GET", "repos", "shop", "bot", "issues", "7", "comments"]:
                size, page = (int(parse_qs(url.query)[name][0]) for name in ["per_page", "page"])
                return 200, github.comments[size * (page - 1) : size * page]
            case ["POST" | "PATCH", *_] if not github.may_write:
                return 403, {}
            case ["POST", "repos", "shop", "bot", "issues", "7", "comments"]:
                github.comments.append({"id": len(github.comments), "user": {"login": "github-actions[bot]"}, **body})
                return 201, github.comments[-1]
            case ["PATCH", "repos", "shop", "bot", "issues", "comments", number]:
                github.comments[int(number)].update(body)
                return 200, github.comments[int(number)]
        return 404, {}

    def do_GET(self):
        status, body = self.answer()
        self.send_response(status)
        if status == 302:
            self.send_header("location", body.decode())
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    do_POST = do_PATCH = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def github():
    with GitHub() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def step(github, tmp_path):
    """Runs one script, and returns its process and its outputs. With no `commit`, the event is a push."""
    program = Path(os.environ.get("EVALGATE_BINARY", sys.executable)).parent

    def run(script, commit=None, **variables):
        request = {"number": 7, "head": {"sha": commit}, "base": {"ref": "main", "sha": "b1"}}
        (tmp_path / "event").write_text(json.dumps({"pull_request": request} if commit else {}))
        (tmp_path / "output").write_text("")
        files = {"EVENT_PATH": "event", "OUTPUT": "output", "PATH": "path", "STEP_SUMMARY": "summary"}
        environment = {
            **{f"GITHUB_{name}": str(tmp_path / file) for name, file in files.items()},
            **{"GITHUB_API_URL": f"http://127.0.0.1:{github.server_port}", "GITHUB_REPOSITORY": "shop/bot"},
            **{"GITHUB_REF_NAME": "main", "GITHUB_SHA": "b1", "GITHUB_ACTION_PATH": str(tmp_path / "source")},
            **{"RUNNER_TEMP": str(tmp_path / "temp"), "RUNNER_OS": "Linux", "RUNNER_ARCH": "X64"},
            **{"RELEASE_REPOSITORY": "makers/evalgate", "RELEASE_TAG": "v1", "TOKEN": "a-token"},
            **{"SUITE": "suite.yaml", "FLAGS": "", "FALLBACK_BASELINE": "", "COMMENT": "true"},
            **{"PATH": f"{program}{os.pathsep}{os.environ['PATH']}", **variables},
        }
        command = [sys.executable, "-B", SCRIPTS / script]
        ran = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
        return ran, dict(line.split("=", 1) for line in (tmp_path / "output").read_text().splitlines())

    return run
