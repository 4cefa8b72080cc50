import ast
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]


def body_of(file, name):
    functions = (node for node in ast.parse((REPOSITORY / file).read_text()).body if isinstance(node, ast.FunctionDef))
    return ast.unparse(next(function for function in functions if function.name == name).body)


@pytest.mark.parametrize("name", ["as_plain_value", "refuse_mistaken_check", "takes", "within_trace"])
def test_a_function_is_called_alike_from_a_file_and_from_this_process(name):
    assert body_of("python/evalgate/_hosting.py", name) == body_of("crates/engine/src/functions/worker.py", name)
