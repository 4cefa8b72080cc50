"""Trials of datasets in gzip and in Parquet that unpack hugely."""

import gzip
import struct
from collections.abc import Iterator

from memory import MIB
from trial import Trial

# A value in Thrift's compact protocol is its type and its bytes.
Thrift = tuple[int, bytes]
BYTE_ARRAY, GZIP, RLE = 6, 2, 3


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def i32(number: int) -> Thrift:
    return 5, varint(2 * number)


def i64(number: int) -> Thrift:
    return 6, varint(2 * number)


def text(value: bytes) -> Thrift:
    return 8, varint(len(value)) + value


def listed(*items: Thrift) -> Thrift:
    return 9, bytes([len(items) << 4 | items[0][0]]) + b"".join(content for _, content in items)


def record(fields: dict[int, Thrift]) -> Thrift:
    steps = zip([0, *fields], fields.items(), strict=False)
    return 12, b"".join(
        bytes([(field - last) << 4 | kind]) + content for last, (field, (kind, content)) in steps
    ) + b"\0"


def parquet(rows: int, cell_mebibytes: float) -> bytes:
    """A column `input`, with a page for each row."""
    size = round(cell_mebibytes * MIB)
    packed = gzip.compress(struct.pack("<I", size) + b"a" * size, 1)
    values = record({1: i32(1), 2: i32(0), 3: i32(RLE), 4: i32(RLE)})
    pages = (record({1: i32(0), 2: i32(size + 4), 3: i32(len(packed)), 5: values})[1] + packed) * rows
    column = {1: i32(BYTE_ARRAY), 2: listed(i32(0)), 3: listed(text(b"input")), 4: i32(GZIP), 5: i64(rows)}
    column |= {6: i64(rows * size), 7: i64(len(pages)), 9: i64(4)}
    group = record({1: listed(record({2: i64(4), 3: record(column)})), 2: i64(rows * size), 3: i64(rows)})
    schema = record({4: text(b"cases"), 5: i32(1)}), record({1: i32(BYTE_ARRAY), 3: i32(0), 4: text(b"input")})
    footer = record({1: i32(1), 2: listed(*schema), 3: i64(rows), 4: listed(group)})[1]
    return b"PAR1" + pages + footer + struct.pack("<I", len(footer)) + b"PAR1"


def trials(scale: float) -> Iterator[Trial]:
    def dataset(name: str, words: str, file: str, content: bytes) -> Trial:
        return Trial(name, words, {"dataset": file}, {file: content})

    header, letters = gzip.compress(b"input\n"), b"a" * (MIB // 2)
    rows = dataset(
        "gzip of endless rows", "MAX_UNPACKED_BYTES", "a.csv.gz", header + gzip.compress(letters + b"\n") * 9999
    )
    rows.settings = {"EVALGATE_MAX_UNPACKED_BYTES": str(round(1024 * MIB * scale))}
    yield rows
    yield dataset("gzip of an endless cell", "MAX_CELL_BYTES", "a.csv.gz", header + gzip.compress(letters) * 9999)
    endless_text = gzip.compress(b'[{"input": "') + gzip.compress(letters) * 9999
    yield dataset("gzip of an endless JSON text", "MAX_CELL_BYTES", "a.json.gz", endless_text)
    yield dataset("Parquet that unpacks hugely", "MAX_UNPACKED_BYTES", "a.parquet", parquet(9999, 0.5))
    yield dataset("Parquet with a huge cell", "MAX_CELL_BYTES", "a.parquet", parquet(1, 600))
