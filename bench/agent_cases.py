"""The part that runs an agent, which calls five tools for each case, in Evalgate and in other tools."""

import math

import peers
from measuring import Bench, figures_heading
from running import Tool, in_turns

CASES = 1_000
MODEL_CALLS = 6
IDEAL_SECONDS = math.ceil(CASES / 64) * MODEL_CALLS * 0.2


def beside_peers(bench: Bench) -> None:
    python = peers.python(bench.peers)
    evalgate = Tool("Evalgate", "agents/evalgate.yaml", [bench.evalgate, "run"], MODEL_CALLS)
    pydantic = Tool("pydantic-ai with pydantic-evals", "agents/with_pydantic_ai.py", [python], MODEL_CALLS)
    inspect = Tool("Inspect", "agents/with_inspect.py", [python], MODEL_CALLS)
    figures_heading()
    # A round of either of the others takes minutes.
    tools = [(evalgate, bench.rounds), (pydantic, 1), (inspect, 1)]
    ours, *others = in_turns(bench, "1,000 agent cases", CASES, "quick", tools)
    for (tool, _), theirs, goal in zip(tools[1:], others, [20, 100], strict=True):
        bench.share(f"CPU for 1,000 agent cases, against {tool.name}", ours.cpu, theirs.cpu, goal)
    [slow] = in_turns(bench, "1,000 agent cases at 200 ms a call", CASES, "slow", [(evalgate, 1)])
    over = slow.wall / IDEAL_SECONDS - 1
    measure = f"1,000 agent cases at 200 ms a call, over the ideal {IDEAL_SECONDS:.1f} s"
    bench.target(measure, "at most 5%", f"{over:.1%}", over <= 0.05)
