from typing import Any

from helpdesk import answer

import evalgate


def is_short(case: dict[str, Any]) -> bool:
    return len(case["answer"]) < 80


def test_answers_are_right_and_short() -> None:
    cases = [{"input": "Can you deliver a cake?", "expected": "five miles"}]
    evalgate.evaluate(answer, cases, [{"type": "contains"}, is_short]).assert_passed()
