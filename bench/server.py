"""A server on a scratch folder, and calls to its API."""

import json
import os
import shutil
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from measuring import environment

API = "/api/v1"


@dataclass
class Server:
    url: str
    key: str
    process_id: int
    folder: Path

    def send(
        self, path: str, data: bytes | IO[bytes] | None, headers: dict[str, str], method: str | None = None
    ) -> tuple[Any, float]:
        """The reply, and the milliseconds until its last byte."""
        headers = headers | {"Authorization": f"Bearer {self.key}"}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        started = time.perf_counter()
        with opener.open(request) as reply:
            text = reply.read()
        taken = (time.perf_counter() - started) * 1000
        return json.loads(text), taken

    def call(self, path: str, body: object = None, method: str | None = None, root: str = API) -> tuple[Any, float]:
        return self.send(root + path, None if body is None else json.dumps(body).encode(), {}, method)

    def create(self, path: str, **fields: object) -> str:
        return str(self.call(path, fields)[0]["id"])

    def upload(self, cases: Path) -> tuple[Any, float]:
        """Makes a dataset of a file, which is never held in memory here."""
        part = "--boundary\r\nContent-Disposition: form-data; name="
        with tempfile.TemporaryFile() as form, cases.open("rb") as file:
            form.write(f'{part}"name"\r\n\r\ncases\r\n{part}"file"; filename="cases.csv"\r\n\r\n'.encode())
            shutil.copyfileobj(file, form)
            form.write(b"\r\n--boundary--\r\n")
            headers = {"Content-Type": "multipart/form-data; boundary=boundary", "Content-Length": str(form.tell())}
            form.seek(0)
            return self.send(f"{API}/datasets/set", form, headers)

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.process_id}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def megabytes_from_disk(self) -> float:
        """What the process has read so far that was not in the system's file cache."""
        return int(Path(f"/proc/{self.process_id}/io").read_text().split("read_bytes:")[1].split()[0]) / 2**20

    def peak_megabytes(self) -> float:
        return int(Path(f"/proc/{self.process_id}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


@contextmanager
def serve(evalgate: Path, **settings: str) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        command = [str(evalgate), "--data-dir", folder]
        variables = environment(Path(folder)) | {"EVALGATE_LOG": "error"} | settings
        key = subprocess.check_output([*command, "admin", "add-key", "--name", "bench"], text=True, env=variables)
        command += ["serve", "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=variables) as process:
            assert process.stdout is not None
            try:
                yield Server(process.stdout.readline().split()[-1], key.strip(), process.pid, Path(folder))
            finally:
                process.terminate()
