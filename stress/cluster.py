"""Evalgate's processes and their database, in a scratch folder and on loopback."""

import base64
import http.client
import json
import os
import socket
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(holds: Callable[[], object], what: str, seconds: float = 600) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting until {what}.")
        time.sleep(0.1)


class Node:
    """A server or a worker, which can be started again in the same place."""

    def __init__(self, cluster: "Cluster", arguments: list[str], port: int = 0) -> None:
        self.cluster, self.arguments, self.port = cluster, arguments, port
        cluster.nodes.append(self)
        self.start()

    def start(self) -> None:
        with open(self.cluster.folder / "log", "ab") as log:
            # Python ignores SIGXFSZ. Passing that on makes a write past the size limit fail, as on a full disk.
            self.process = subprocess.Popen(
                [self.cluster.binary, *self.arguments],
                env=self.cluster.settings,
                stdout=subprocess.PIPE,
                stderr=log,
                restore_signals=False,
            )
        assert self.process.stdout
        if not self.process.stdout.readline():
            raise RuntimeError(f"`{' '.join(self.arguments)}` did not start: {self.cluster.log()[-2000:]}")

    def kill(self) -> None:
        self.process.kill()
        self.process.communicate()

    def call(self, route: str, body: object = None) -> tuple[int, Any]:
        """The status is 0 if no whole answer came."""
        method, path = route.split(" ")
        headers = {"authorization": f"Bearer {self.cluster.key}", "content-type": "application/json"}
        try:
            with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
                connection.request(method, path if path.startswith("/v1/") else f"/api/v1{path}", None if body is None else json.dumps(body), headers)
                answer = connection.getresponse()
                return answer.status, json.loads(answer.read())
        except (OSError, http.client.HTTPException):
            return 0, None

    def ok(self, route: str, body: object = None) -> Any:
        status, answer = self.call(route, body)
        assert 200 <= status < 300, f"{route}: {status} {answer}"
        return answer

    def create(self, path: str, **fields: object) -> str:
        return self.ok(f"POST {path}", fields)["id"]

    def connect(self, url: str) -> None:
        self.create("/credentials", name="fake", provider="openai", baseUrl=url)

    def dataset(self, inputs: list[str]) -> str:
        """Each case expects its own input."""
        table = "input,expected\n" + "".join(f"{text},{text}\n" for text in inputs)
        file = f"data:text/csv;base64,{base64.b64encode(table.encode()).decode()},filename:cases.csv"
        return self.create("/datasets/set", name="cases", csvFile=file)


def asking(system: str = "", model: str = "m") -> dict[str, Any]:
    return {"steps": [{"generate": {"model": f"fake/{model}", "system": system or "Repeat it."}}]}


class Cluster:
    def __init__(self, binary: Path, folder: Path, settings: dict[str, str]) -> None:
        self.binary, self.folder, self.key, self.postgres_port = binary, folder, "", free_port()
        self.nodes: list[Node] = []
        self.postgres_url = ""
        common = {"DATA_DIR": str(folder / "store"), "ALLOW_HOSTS": "127.0.0.1", "LOG": "error"}
        self.settings = {f"EVALGATE_{name}": value for name, value in (common | settings).items()}

    def server(self, *flags: str) -> Node:
        port = free_port()
        return Node(self, ["serve", "--port", str(port), *flags], port)

    def worker(self) -> Node:
        return Node(self, ["worker"])

    def postgres(self, action: str) -> str:
        command = [ROOT / ".ci/postgres", action, self.folder / "postgres", str(self.postgres_port)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()

    def sql(self, statement: str) -> list[list[str]]:
        """Straight on the database, so that a check does not have to take the server's word."""
        if url := self.postgres_url:
            ran = subprocess.run(["psql", "-XAtq", "-d", url, "-c", statement], check=True, stdout=subprocess.PIPE)
            return [line.split("|") for line in ran.stdout.decode().splitlines()]
        with closing(sqlite3.connect(self.folder / "store/evalgate.db", timeout=60)) as database, database:
            return [[str(value) for value in row] for row in database.execute(statement)]

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")


@contextmanager
def scratch_cluster(binary: Path, on_postgres: bool, **settings: str) -> Iterator[Cluster]:
    """Settings are named without `EVALGATE_`."""
    with tempfile.TemporaryDirectory(prefix="evalgate-") as folder:
        cluster = Cluster(binary.resolve(), Path(folder), settings)
        (cluster.folder / "postgres").mkdir()
        os.chmod(folder, 0o755)
        if on_postgres:
            cluster.settings["EVALGATE_DATABASE_URL"] = cluster.postgres_url = cluster.postgres("start") + "/postgres"
        try:
            make_key = [cluster.binary, "admin", "add-key", "--name", "stress"]
            cluster.key = subprocess.check_output(make_key, env=cluster.settings, text=True).strip()
            yield cluster
        finally:
            for node in cluster.nodes:
                if node.process.returncode is None:
                    node.kill()
            if on_postgres:
                cluster.postgres("stop")
