"""Holds the usage that is stored to the provider's own count of its answers."""

import itertools
import time

from cluster import Cluster, Node, asking, wait_until
from provider import Provider
from proxy import DatabaseProxy

MODEL = "counted"
CASES = 200
DROPPED_COMMITS = 5
INPUT_TOKENS = 10


def stored(cluster: Cluster, model: str) -> tuple[int, int]:
    """The calls and the input tokens."""
    sums = "coalesce(sum(calls), 0), coalesce(sum(input_tokens), 0)"
    [[calls, tokens]] = cluster.sql(f"SELECT {sums} FROM daily_usage WHERE model = 'fake/{model}'")
    return int(calls), int(tokens)


def never_doubled(cluster: Cluster, provider: Provider) -> str:
    """A process that is killed loses the usage that it had not yet written, so this bound has one side."""
    counted, answered = stored(cluster, "m")[1] // INPUT_TOKENS, provider.answers["m"]
    assert 0 < counted <= answered, f"{answered} answers are stored as {counted}"
    return f"{counted} of {answered}"


def exact(cluster: Cluster, server: Node, provider: Provider, proxy: DatabaseProxy | None) -> int:
    """No process dies here, so every call must be stored once, whatever becomes of the connections."""
    flow = server.create("/chatflows", name=MODEL, flowData=asking(model=MODEL))
    dataset = server.dataset([f"counted {number}" for number in range(CASES)])
    provider.delay = 0.2
    run = server.create("/evaluations", name=MODEL, datasetId=dataset, chatflowId=[flow])
    if proxy:
        # A statement's text is sent only the first time that a connection uses it.
        proxy.reset()
        proxy.drop_commits(DROPPED_COMMITS, mentioning=b"daily_usage")
    numbers = itertools.count()

    def ask() -> bool:
        server.call(f"POST /prediction/{flow}", {"question": f"counted {next(numbers)}"})
        return not proxy or proxy.commits_to_drop == 0

    wait_until(ask, "the proxy has dropped the answers to those commits", 120)
    if proxy:
        proxy.drop_commits(DROPPED_COMMITS)
    wait_until(ask, "the proxy has dropped the answers to other commits", 120)
    wait_until(lambda: cluster.sql(f"SELECT id FROM runs WHERE id = '{run}' AND status = 'completed'"), "it has ended")
    answered = provider.answers[MODEL]
    wait_until(lambda: stored(cluster, MODEL)[0] >= answered, f"all {answered} calls are stored", 30)
    # A batch that would be stored twice is sent again within a second or two.
    time.sleep(3)
    found = stored(cluster, MODEL)
    assert found == (answered, answered * INPUT_TOKENS), f"{answered} calls are stored as {found}"
    return answered
