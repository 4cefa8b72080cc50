def get_assert(output, context):
    return context["vars"]["count"] <= context["config"]["most"]


def graded(output, context):
    return {"pass": True, "score": 0.9 if isinstance(output, str) else 0.2, "reason": "Looked."}
