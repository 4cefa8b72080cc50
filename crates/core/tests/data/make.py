"""Writes the Parquet files of the tests with pyarrow, and the same table as CSV."""

import datetime
import decimal
from pathlib import Path

import pyarrow
import pyarrow.csv
import pyarrow.parquet

folder = Path(__file__).parent
table = pyarrow.table(
    {
        "Question": ["Is there rye?", 'Żółw, "quoted"\non two lines', "007"],
        "answer": ["yes", None, "3.50"],
        "count": [1, None, 9007199254740993],
        "price": [2.0, 3.5, 0.1],
        "small": pyarrow.array([0.1, None, 7.0], pyarrow.float32()),
        "exact": [decimal.Decimal("3.50"), decimal.Decimal("-0.05"), None],
        "fresh": [True, False, None],
        "day": [datetime.date(2025, 3, 1), None, datetime.date(1969, 12, 31)],
        "tags": pyarrow.array(["bread, rye", "", "bread, rye"]).dictionary_encode(),
    }
)
pyarrow.csv.write_csv(table, folder / "flat.csv")
for codec in ["snappy", "zstd", "gzip", "lz4"]:
    pyarrow.parquet.write_table(table, folder / f"flat-{codec}.parquet", compression=codec, row_group_size=2)

chat = [{"role": "user", "content": "Rye?"}, {"role": "assistant", "content": "Yes."}]
nested = {"messages": [chat], "tags": [["a", "b"]], "item": [{"id": 7, "answers": ["one", "two"]}]}
pyarrow.parquet.write_table(pyarrow.table(nested), folder / "nested.parquet")
pyarrow.parquet.write_table(pyarrow.table({"input": ["a"], "photo": [b"\xff\xd8"]}), folder / "binary.parquet")
