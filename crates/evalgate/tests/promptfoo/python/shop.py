import json


def total(order):
    with open("prices.json") as prices:
        return json.load(prices)[order["bread"]] * order["count"]


def call_api(prompt, options, context):
    output = f"{prompt}: {total(context['vars'])} {options['config']['currency']}"
    return {"output": output, "tokenUsage": {"prompt": 3, "completion": 2, "total": 5}}


async def as_order(prompt, options, context):
    return {"output": {"total": total(context["vars"]), "note": "é"}}
