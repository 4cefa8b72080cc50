"""Trials in which a server that may have only 512 MiB must stay up, and answer rightly."""

import http.client
import json
import random
import resource
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cluster import Node, scratch_cluster

MIB = 1 << 20
CAP = 512 * MIB
REPLYING = {"steps": [{"reply": {"text": "{{ input }}"}}]}
SEARCHING = {"knowledge": "docs", "steps": [{"retrieve": {}}, {"reply": {"text": "{{ passages | length }}"}}]}

# A trial takes the server, and the share of its full size at which to run.
ServerTrial = Callable[[Node, float], None]


@contextmanager
def capped_server(binary: Path, scale: float) -> Iterator[Node]:
    """A smaller trial gets a smaller cache, so that it still overflows it."""
    settings = {} if scale == 1 else {"INDEX_MEGABYTES": str(round(256 * scale))}
    with scratch_cluster(binary, on_postgres=False, **settings) as cluster:
        server = cluster.server()
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (CAP, CAP))
        yield server
        server.ok("GET /health")


def peak_mebibytes(server: Node) -> int:
    return int(Path(f"/proc/{server.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


def prose(size: int, seed: int) -> str:
    """Paragraphs of 100 words, drawn from 50,000."""
    chance, words = random.Random(seed), [f"w{number}" for number in range(50_000)]
    return "\n\n".join(" ".join(chance.choices(words, k=100)) for _ in range(size // 680))


def status_of(server: Node, path: str, key: str | None, zeros: int) -> int:
    """Sends `{"extra":[0,0,…]}`. A server that refuses at once may stop reading it."""
    headers = {"content-type": "application/json"} | ({"authorization": f"Bearer {key}"} if key else {})
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=120)) as connection:
        try:
            connection.request("POST", f"/api/v1{path}", b'{"extra":[' + b"0," * zeros + b"0]}", headers)
        except ConnectionError:
            pass
        return connection.getresponse().status


def wide_json(server: Node, _: float) -> None:
    powerless = server.ok("POST /apikey", {"keyName": "powerless"})["apiKey"]
    public = server.create("/chatflows", name="public", flowData=REPLYING, isPublic=True)
    for path, key, zeros, refusal in [
        ("/auth/login", None, 3_950_000, 413),
        (f"/prediction/{public}", None, 3_950_000, 413),
        ("/datasets/set", None, 15_000_000, 401),
        ("/datasets/set", powerless, 15_000_000, 403),
        ("/datasets/set", server.cluster.key, 15_000_000, 413),
    ]:
        status = status_of(server, path, key, zeros)
        assert status == refusal, f"{path} answered {status}, not {refusal}"


def knowledge_edits(server: Node, scale: float) -> None:
    sources = [{"name": f"{number}.md", "text": prose(round(MIB * scale), number)} for number in range(9)]
    base = server.create("/knowledge", name="docs", sources=sources)
    flow = server.create("/chatflows", name="searching", flowData=SEARCHING)
    for number in range(40):
        server.ok(f"PUT /knowledge/{base}", {"add": [{"name": "news.md", "text": f"edition{number}"}]})
        found = server.ok(f"POST /prediction/{flow}", {"question": f"edition{number}"})["text"]
        assert found == "1", f"edit {number} was found in {found} passages"


def multiply(server: Node, table: str, copies: int, changes: dict[str, str]) -> None:
    """Copies the table's last row. `changes` are SQL, in which `n` counts the copies."""
    columns = [name for (name,) in server.cluster.sql(f"SELECT name FROM pragma_table_info('{table}')")]
    values = {"id": f"'{table}-' || n", "created": "created + n"} | changes
    selected = ", ".join(values.get(column, f'"{column}"') for column in columns)
    numbers = f"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {copies})"
    last = f"SELECT * FROM {table} ORDER BY rowid DESC LIMIT 1"
    server.cluster.sql(f"{numbers} INSERT INTO {table} SELECT {selected} FROM numbers, ({last})")


def unpaged_lists(server: Node, scale: float) -> None:
    size, text = round(200_000 * scale), prose(700, 0)
    flow = server.create("/chatflows", name="replying", flowData=REPLYING)
    answer = server.ok(f"POST /prediction/{flow}", {"question": text})["chatMessageId"]
    server.create("/feedback", messageId=answer, rating="THUMBS_DOWN", content=text)
    server.create("/evaluators", name="long", type="contains", value=text)
    server.create("/datasets/set", name="described", description=text[:200])
    lists: list[tuple[str, str, dict[str, str]]] = [
        (f"/chatmessage/{flow}", "messages", {"number": "number + n"}),
        (f"/feedback/{flow}", "feedback", {"message_id": "'messages-' || n"}),
        (f"/flow-versions/{flow}", "versions", {"number": "number + n"}),
        ("/audit", "audit_entries", {"details": f"'{json.dumps({'name': text})}'"}),
        ("/evaluators", "evaluators", {}),
        ("/datasets", "datasets", {}),
    ]
    for path, table, changes in lists:
        multiply(server, table, size, changes)
        [[rows]] = server.cluster.sql(f"SELECT count(*) FROM {table}")
        reply = server.ok(f"GET {path}")
        listed = len(reply["versions"] if isinstance(reply, dict) else reply)
        assert listed == int(rows) > size, f"{path} lists {listed} of {rows}"


TRIALS: dict[str, ServerTrial] = {
    "wide JSON with no key": wide_json,
    "40 edits of a knowledge base": knowledge_edits,
    "lists without paging": unpaged_lists,
}
