"""Replace the body of `answer` with a call to your own application."""

from typing import Any

FACTS = {"open": "We open at 8 AM.", "refund": "Bring your receipt, and we will refund you."}


def answer(question: str, context: dict[str, Any]) -> str:
    """It may be async. To report more, return {"answer": …, "toolCalls": […], "passages": […], "usage": {…}}."""
    return next((fact for topic, fact in FACTS.items() if topic in question.lower()), "I do not know.")
