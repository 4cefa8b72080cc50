"""The part that shows how the time to read a PDF grows with its pages."""

import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from growth import MOST_CPU
from measuring import Bench, Round, figures_heading, folder_with_cases, measure, tenfold_rows

PAGES = 2_000
SUITE = """\
flow: {knowledge: docs, steps: [{retrieve: {}}, {reply: {text: "{{ passages[0].text }}"}}]}
dataset: [{input: lastword, expected: lastword}]
evaluators: [{type: contains}]
"""


def pdf(pages: int) -> bytes:
    """Each page has 50 lines of text. The last one ends with the word that the suite looks for."""
    chance, words = random.Random(1), [f"w{number}" for number in range(5_000)]
    kids = " ".join(f"{4 + 2 * page} 0 R" for page in range(pages))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {pages}/MediaBox[0 0 612 792]/Kids[{kids}]>>".encode(),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for page in range(pages):
        lines = [" ".join(chance.choices(words, k=12)) for _ in range(50)] + ["lastword"] * (page == pages - 1)
        shown = "".join(f"({line}) Tj 0 -14 Td\n" for line in lines)
        drawing = zlib.compress(f"BT /F 11 Tf 50 750 Td\n{shown}ET".encode())
        objects.append(b"<</Type/Page/Parent 2 0 R/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>" % (5 + 2 * page))
        objects.append(b"<</Filter/FlateDecode/Length %d>>\nstream\n%s\nendstream" % (len(drawing), drawing))
    file, table = bytearray(b"%PDF-1.4\n"), bytearray(b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1))
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    return bytes(file + table) + b"trailer\n<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % (
        len(objects) + 1,
        len(file),
    )


@contextmanager
def searched(bench: Bench, pages: int) -> Iterator[Round]:
    with folder_with_cases(0) as folder:
        (folder / "suite.yaml").write_text(SUITE)
        (folder / "docs").mkdir()
        (folder / "docs/book.pdf").write_bytes(pdf(pages))
        yield lambda: measure([bench.evalgate, "run", "suite.yaml"], folder)


def reading(bench: Bench) -> None:
    figures_heading()
    with searched(bench, PAGES // 10) as at_a_tenth, searched(bench, PAGES) as at_size:
        small, large = tenfold_rows(bench, "Searching a PDF of {} pages", PAGES, at_a_tenth, at_size)
    ratio = large.cpu / small.cpu
    measured = f"Searching a PDF of {PAGES:,} pages, against a tenth: CPU"
    bench.target(measured, f"at most {MOST_CPU}×", f"{ratio:.1f}×", ratio <= MOST_CPU)
