"""Runs the code of the guide as it stands in its page."""

import shutil
from pathlib import Path

REPOSITORY = Path(__file__).parents[2]


def test_the_guide_prints_what_it_shows(pytester, capsys):
    shutil.copytree(REPOSITORY / "examples/python", "examples/python")
    names, printed, promises = {}, "", 0
    for block in (REPOSITORY / "docs/python.md").read_text(encoding="utf-8").split("```")[1::2]:
        language, text = block.split("\n", 1)
        if language == "python":
            exec(text, names)
            printed = capsys.readouterr().out
        elif language == "sh":
            printed = pytester.runpytest(*text.split()[1:]).stdout.str()
        elif language == "ini":
            assert text == Path("examples/python/pytest.ini").read_text()
        else:
            assert all(line in printed for line in text.splitlines()), printed
            promises += 1
    assert promises == 3
