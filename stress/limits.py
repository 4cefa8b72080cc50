#!/usr/bin/env python3
"""Goes far past each limit while the process may have only 512 MiB, and checks that it is refused by name. Linux only."""

import argparse
import itertools
import json
import os
import resource
import subprocess
import tempfile
import time
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import agent_limits
import memory
import packed
import span_limits
from cluster import scratch_cluster
from provider import Provider
from trial import Trial

MIB = 1 << 20
CAP = 512 * MIB
SHEETS = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def workbook(rows: Iterable[bytes], shared: bytes = b"a") -> bytes:
    def relation(kind: str, target: str) -> str:
        return f'<Relationships><Relationship Id="r1" Type="{RELATIONS}/{kind}" Target="{target}"/></Relationships>'

    with tempfile.TemporaryFile() as file:
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("_rels/.rels", relation("officeDocument", "xl/workbook.xml"))
            archive.writestr("xl/_rels/workbook.xml.rels", relation("worksheet", "worksheets/sheet1.xml"))
            sheet = '<sheets><sheet name="Cases" sheetId="1" r:id="r1"/></sheets>'
            archive.writestr("xl/workbook.xml", f'<workbook {SHEETS} xmlns:r="{RELATIONS}">{sheet}</workbook>')
            archive.writestr("xl/sharedStrings.xml", f"<sst {SHEETS}><si><t>".encode() + shared + b"</t></si></sst>")
            with archive.open("xl/worksheets/sheet1.xml", "w") as part:
                part.write(f"<worksheet {SHEETS}><sheetData>".encode())
                part.writelines(rows)
                part.write(b"</sheetData></worksheet>")
        file.seek(0)
        return file.read()


def pdf_that_unpacks_to(mebibytes: int) -> bytes:
    packer = zlib.compressobj(1)
    drawing = b"".join(packer.compress(b" " * MIB) for _ in range(mebibytes)) + packer.flush()
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 9 9]/Contents 4 0 R>>",
        b"<</Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (len(drawing), drawing),
    ]
    file, table = b"%PDF-1.4\n", b"xref\n0 5\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    return file + table + b"trailer\n<</Size 5/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % len(file)


def trials() -> Iterator[Trial]:
    def dataset(name: str, words: str, file: str, content: bytes) -> Trial:
        return Trial(name, words, {"dataset": file}, {file: content})

    def steps(*all: object) -> dict[str, object]:
        return {"flow": {"steps": all}}

    def template(name: str, text: str) -> Trial:
        return Trial(name, "template", steps({"reply": {"text": text}}))

    cell = b'<c t="s"><v>0</v></c>'
    yield dataset("a workbook that unpacks hugely", "MAX_WORKBOOK_BYTES", "a.xlsx", workbook([b" " * MIB] * 600))
    wide = workbook([b"<row>" + cell * 16_000 + b"</row>"], b"a" * MIB)
    yield dataset("a workbook that repeats one text across a row", "MAX_CELL_BYTES", "a.xlsx", wide)
    yield dataset("a cell that never ends", "MAX_CELL_BYTES", "a.csv", b'input\n"' + b"a" * 90 * MIB)
    yield dataset("a row that never ends", "MAX_CELL_BYTES", "a.csv", b"input\na" + b"," * 90 * MIB)
    yield dataset(
        "deep JSON", "MAX_NESTING", "a.json", b'[{"input": "a", "vars": {"a": ' + b"[" * MIB + b"]" * MIB + b"}}]"
    )
    yield dataset(
        "wide JSON", "MAX_CELL_BYTES", "a.jsonl", b'{"input": "a", "vars": {"a": [' + b"0," * 40 * MIB + b"0]}}"
    )
    yield Trial("deep YAML", "MAX_NESTING", "flow: " + "[" * 200 + "]" * 200)
    yield Trial("deeper YAML", "suite.yaml:1", "flow: " + "[" * MIB)
    aliases = "".join(f"a{level + 1}: &a{level + 1} [{f'*a{level}, ' * 9}]\n" for level in range(12))
    yield Trial("YAML aliases that multiply", "not valid YAML", "a0: &a0 [x]\n" + aliases)
    yield Trial("YAML aliases of a long text", "not valid YAML", f"a: &a {'x' * MIB}\nb: [{'*a, ' * 5000}]")
    yield Trial("too many steps", "MAX_STEPS", steps(*[{"reply": {"text": "a"}}] * 201))
    yield template(
        "a template that never ends", "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    )
    yield template("a template that calls itself", "{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}")
    doubling = (
        "{% set it = namespace(text=input) %}{% for a in range(60) %}{% set it.text = it.text ~ it.text %}{% endfor %}"
    )
    yield template("a template that doubles a text", doubling)
    yield template("a template that makes a long list", "{{ ([input] * 99999999) | list | length }}")
    asking = steps({"generate": {"model": "fake/m"}})
    yield Trial("an endless reply", "MAX_ANSWER_BYTES", asking, fault="endless")
    yield Trial("a reply that never comes", "timeoutSeconds", asking | {"timeoutSeconds": 1}, fault="hang")
    yield Trial("a program that never stops printing", "MAX_ANSWER_BYTES", steps({"command": {"run": ["yes"]}}))
    searching = {"flow": {"knowledge": "docs", "steps": [{"retrieve": {}}, {"reply": {"text": "a"}}]}}
    yield Trial("a PDF that unpacks hugely", "MAX_WORKBOOK_BYTES", searching, {"docs/a.pdf": pdf_that_unpacks_to(1024)})
    yield dataset("too many cases", "MAX_CASES", "a.csv", b"input,expected\n" + b"a,a\n" * 1_000_001)


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))


def run(trial: Trial, binary: Path, provider: Provider) -> str:
    """Returns what was said, if the run was refused or ended undecided."""
    suite = {
        "connections": {"fake": {"provider": "openai", "baseUrl": provider.url, "retries": 0}},
        "flow": {"steps": [{"reply": {"text": "a"}}]},
        "dataset": [{"input": "a", "expected": "a"}],
        "evaluators": [{"type": "contains", "value": "a"}],
    }
    text = trial.suite if isinstance(trial.suite, str) else json.dumps(suite | trial.suite)
    provider.faults = [trial.fault] if trial.fault else []
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (trial.files | {"suite.yaml": text.encode()}).items():
            Path(folder, name).parent.mkdir(exist_ok=True)
            Path(folder, name).write_bytes(content)
        command, only_path = [binary, *trial.command], {"PATH": os.environ["PATH"], "TOKIO_WORKER_THREADS": "2"}
        variables = only_path | trial.settings
        ran = subprocess.run(command, cwd=folder, env=variables, preexec_fn=cap, capture_output=True, timeout=300)
    return (ran.stdout + ran.stderr).decode() if ran.returncode in [2, 3] else f"It exited with {ran.returncode}."


def upload(binary: Path) -> str:
    with scratch_cluster(binary, on_postgres=False) as cluster:
        server = cluster.server()
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (CAP, CAP))
        # Sent in pieces with no length, so that the server has to count them.
        command = ["curl", "-s", "-T", "-", "-X", "POST", f"http://127.0.0.1:{server.port}/api/v1/datasets/set"]
        command += ["-H", f"authorization: Bearer {cluster.key}", "-H", "content-type: application/json"]
        with open("/dev/zero", "rb") as endless:
            said = subprocess.run(command, stdin=endless, capture_output=True, timeout=300).stdout.decode()
        server.ok("GET /health")
    return said


def share_knowledge(binary: Path, scale: float) -> None:
    flows = {f"v{number}": memory.SEARCHING for number in range(16)}
    suite = {"flows": flows, "dataset": [{"input": "w1"}], "evaluators": [{"type": "regex", "value": "[1-9]"}]}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "suite.yaml").write_text(json.dumps(suite))
        Path(folder, "docs").mkdir()
        Path(folder, "docs/all.md").write_text("w1 " + memory.prose(round(30 * MIB * scale), 1))
        ran = subprocess.run([binary, "run", "suite.yaml"], cwd=folder, env={}, preexec_fn=cap, capture_output=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def stay_up(binary: Path, scale: float) -> None:
    for name, trial in (memory.TRIALS | span_limits.TRIALS).items():
        started = time.monotonic()
        with memory.capped_server(binary, scale) as server:
            trial(server, scale)
            peak = memory.peak_mebibytes(server)
        print(f"held    {time.monotonic() - started:5.1f} s  {name}, in {peak} MiB", flush=True)
    started = time.monotonic()
    share_knowledge(binary, scale)
    print(f"held    {time.monotonic() - started:5.1f} s  16 variants with one knowledge folder")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("--scale", type=float, default=1, help="shrinks the largest trials, for a debug build")
    options = parser.parse_args()
    binary, faults = options.binary.resolve(), 0

    def report(name: str, words: str, said: str, started: float) -> bool:
        print(f"{'refused' if words in said else 'WRONG':8}{time.monotonic() - started:5.1f} s  {name}", flush=True)
        if words not in said:
            print(said[:600])
        return words not in said

    with Provider(0) as provider:
        for trial in itertools.chain(trials(), agent_limits.trials(), packed.trials(options.scale)):
            started = time.monotonic()
            faults += report(trial.name, trial.words, run(trial, binary, provider), started)
    started = time.monotonic()
    faults += report("an upload that never ends", "MAX_UPLOAD_BYTES", upload(binary), started)
    stay_up(binary, options.scale)
    raise SystemExit(faults > 0)


if __name__ == "__main__":
    main()
