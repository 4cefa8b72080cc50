"""A shop's order agent. It follows rules, so that the example needs no model."""

import re
from typing import Any

ORDERS = {"101": "waiting", "102": "in the oven", "103": "collected"}
CANCELLABLE = ["waiting", "in the oven", "collected"]


def answer(question: str, context: dict[str, Any]) -> dict[str, Any]:
    mocks = {mock["name"]: mock["result"] for mock in context.get("toolMocks", [])}
    order = "".join(re.findall(r"\d", question))
    calls = []

    def use(tool: str, real_result: str) -> str:
        calls.append({"name": tool, "arguments": {"order": order}, "result": mocks.get(tool, real_result)})
        return str(calls[-1]["result"])

    state = use("find_order", ORDERS.get(order, "unknown"))
    if "cancel" not in question.lower():
        return {"answer": f"Order {order} is {state}.", "toolCalls": calls}
    if state not in CANCELLABLE:
        return {"answer": f"Order {order} is {state}, so it is too late to cancel.", "toolCalls": calls}
    use("cancel_order", "done")
    return {"answer": f"Order {order} is cancelled.", "toolCalls": calls}
