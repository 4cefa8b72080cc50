"""A shop's help desk. It follows rules, so that the example needs no model."""

ANSWERS = {"deliver": "We deliver within five miles.", "open": "We open at 8 AM."}


def answer(question: str) -> str:
    found = [text for word, text in ANSWERS.items() if word in question.lower()]
    return found[0] if found else "Please ask at the counter."
