"""Parquet and Arrow files, which are read by the same code."""

import io
import random
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from service.errors import InvalidInput, TooLarge
from service.tables import ReadOptions, TableLimits
from service.tables.formats.columnar import batches as columnar
from service.tables.formats.columnar import parquet
from service.tables.formats.recognise import open_table


def as_parquet(table, rows=None, **options):
    pq.write_table(pa.table(table), file := io.BytesIO(), row_group_size=rows, **options)
    return file.getvalue()


def as_arrow(table, rows=None, **options):
    table, file = pa.table(table), io.BytesIO()
    with pa.ipc.new_file(file, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows)
    return file.getvalue()


WRITERS = {
    "parquet": as_parquet,
    "arrow": as_arrow,
    "lz4": partial(as_arrow, compression="lz4"),
    "zstd": partial(as_arrow, compression="zstd"),
    "old arrow": partial(as_arrow, use_legacy_format=True, metadata_version=pa.ipc.MetadataVersion.V4),
}
each_writer = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
TIMES = [datetime(1, 1, 1), datetime(9999, 12, 31, 23, 59, 59, 999999), datetime(1969, 12, 31, 23, 59, 59, 5), None]


@pytest.fixture
def loaders(tmp_path):
    def loaders(content):
        (path := tmp_path / "table").write_bytes(content)
        return open_table(path, "table", ReadOptions(), TableLimits()).parts()

    return loaders


@pytest.mark.parametrize("store_schema", [False, True])
def test_int96_times_are_read_as_written(read, store_schema):
    content = as_parquet({"at": TIMES}, use_deprecated_int96_timestamps=True, store_schema=store_schema)
    assert read(content).cells == {"at": TIMES}


@each_writer
def test_each_type_keeps_its_values(read, write):
    table = {
        "at": TIMES,
        "day": [date(1, 1, 1), date(9999, 12, 31), None, None],
        "took": [timedelta(days=2), timedelta(milliseconds=-1500), timedelta(0), None],
        "price": [Decimal("1.234"), Decimal("-0.001"), Decimal("1000.000"), None],
        "tiny": pa.array([Decimal("1e-18"), Decimal(0), Decimal(5), None], pa.decimal256(50, 18)),
        "kind": pa.array(["7", "8", None, "7"]).dictionary_encode(),
        "card": [{"tags": [1], "bank": {"code": "x"}}, None, {"tags": [], "bank": None}, {"bank": {"code": "y"}}],
        "flag": [True, False, None, True],
        "nothing": pa.nulls(4),
    }
    result = read(write(table, rows=3), "misnamed.csv")
    assert result.cells == {
        "at": TIMES,
        "day": [datetime(1, 1, 1), datetime(9999, 12, 31), None, None],
        "took": [172800, -1.5, 0, None],
        "price": [1.234, -0.001, 1000, None],
        "tiny": [1e-18, 0, 5, None],
        "kind": ["7", "8", None, "7"],
        "card.bank.code": ["x", None, None, "y"],
        "flag": ["true", "false", None, "true"],
        "nothing": [None] * 4,
    }
    assert result.warnings == "Column 'card.tags' holds lists or maps and was left out."


@each_writer
def test_times_of_day_reach_the_decoder_as_written(loaders, write):
    clocks = [time(0), time(23, 59, 59, 999999), None]
    [load] = loaders(write({"clock": clocks}))
    assert load().written(0).to_pylist() == clocks


@pytest.mark.parametrize("write", [as_parquet, as_arrow])
def test_extension_types_and_repeated_names_are_read(read, write):
    spans = pa.table(pd.DataFrame({"span": pd.interval_range(0, 2)}))["span"]
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((2, 2)))
    result = read(write(pa.table([tensors, [3, 4], spans, [5, 6]], ["t", "n", "span", "n"])))
    assert result.cells == {"n": [3, 4], "span.left": [0, 1], "span.right": [1, 2], "n_2": [5, 6]}


def test_arrow_layouts_that_parquet_lacks_are_read(read, monkeypatch):
    monkeypatch.setattr(columnar, "PART_BYTES", 50)
    words = ["a text too long to be inline", None, "b", "b"]
    views = pa.array(words, pa.string_view())
    table = {
        "views": views,
        "coded": pa.DictionaryArray.from_arrays(pa.array([0, None, 2, 2], pa.uint32()), views),
        "runs": pa.RunEndEncodedArray.from_arrays([1, 2, 4], words[:3]),
    }
    result = read(as_arrow(table), format="arrow")
    assert result.cells == dict.fromkeys(table, words)
    assert read(as_arrow(table)).profile.reading.model_dump()["format"] == "arrow"


LONG = [letter * 10_000 for letter in "ab"] * 200
LONG_TEXT_FILES = {
    "dictionary": lambda: as_parquet({"text": LONG}),
    "many groups": lambda: as_parquet({"text": LONG}, rows=7),
    "plain": lambda: as_parquet({"text": LONG}, use_dictionary=False),
    "typed dictionary": lambda: as_parquet({"text": pa.array(LONG).dictionary_encode()}),
    "delta": lambda: as_parquet({"text": sorted(LONG)}, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"),
    "in a struct": lambda: as_parquet({"s": [{"text": text} for text in LONG]}),
    "fixed size": lambda: as_parquet({"text": pa.array(map(str.encode, LONG), pa.binary(10_000))}),
    "arrow": lambda: as_arrow({"text": LONG}),
    "arrow dictionary": lambda: as_arrow({"text": pa.array(LONG).dictionary_encode()}, compression="zstd"),
}


@pytest.mark.parametrize("make", LONG_TEXT_FILES.values(), ids=LONG_TEXT_FILES)
def test_long_text_is_never_in_memory_all_at_once(loaders, monkeypatch, make):
    monkeypatch.setattr(columnar, "PART_BYTES", 100_000)
    monkeypatch.setattr(parquet, "_BATCH_BYTES", 100_000)
    monkeypatch.setattr(parquet, "_SAFE_BYTES", 800_000)
    content, texts, before = make(), [], pa.total_allocated_bytes()
    for load in loaders(content):
        cells = load().cells(0)
        assert len(cells) <= 11
        texts += cells.to_pylist()
        # A page is unpacked whole, and the plain file has only one.
        assert pa.total_allocated_bytes() - before < 1_000_000 + 3 * 10_000 * len(LONG) * (
            make is LONG_TEXT_FILES["plain"]
        )
    assert sorted(texts) == sorted(LONG)


@each_writer
def test_small_batches_are_joined_and_large_ones_cut(loaders, monkeypatch, write):
    monkeypatch.setattr(columnar, "PART_CELLS", 1000)
    for rows in (30, 1700, 2500):
        parts = [load().written(0).to_pylist() for load in loaders(write({"n": range(2500)}, rows=rows))]
        assert [n for part in parts for n in part] == list(range(2500))
        assert len(parts) == 3
        assert max(map(len, parts)) <= 1000


@each_writer
@pytest.mark.parametrize("limit", [{"rows": 399}, {"columns": 1}, {"unpacked_bytes": 3_000_000}], ids=str)
def test_a_part_of_a_table_past_a_limit_is_read(read, write, limit):
    table, limits = pa.table({"text": pa.array(LONG).dictionary_encode(), "n": range(400)}), TableLimits(**limit)
    with pytest.raises(TooLarge, match=r"limit of .* upload a part"):
        read(write(table), limits=limits)
    assert read(write(table.select(["text"])[:3]), limits=limits).cells == {"text": LONG[:3]}


def test_a_packed_arrow_batch_past_the_limit_is_not_unpacked(read, monkeypatch):
    content = as_arrow({"text": LONG}, compression="zstd")
    monkeypatch.delattr(pa.ipc, "open_file")
    with pytest.raises(TooLarge, match="unpacked"):
        read(content, limits=TableLimits(unpacked_bytes=4_000_000))


@each_writer
def test_a_row_that_is_too_long_is_read_once_shortened(read, monkeypatch, write):
    monkeypatch.setattr(columnar, "MAX_ROW_BYTES", 1000)
    with pytest.raises(TooLarge, match="Row 3 is longer than 1,000 bytes; shorten"):
        read(write({"a": ["x", "y", "z" * 600], "b": ["x", "y", "z" * 600]}, rows=2))
    assert read(write({"a": ["x", "y", "z" * 600], "b": ["x", "y", "z"]})).cells["b"] == ["x", "y", "z"]


@pytest.mark.parametrize(
    "error",
    [MemoryError(), pa.ArrowMemoryError(), pa.ArrowCapacityError(), pa.ArrowInvalid("offset overflow while joining")],
    ids=repr,
)
def test_a_lack_of_memory_is_not_called_damage(read, monkeypatch, error):
    measure = columnar._column_bytes

    def column_bytes(cells):
        if len(cells) > 2:
            raise error
        return measure(cells)

    monkeypatch.setattr(columnar, "_column_bytes", column_bytes)
    with pytest.raises(TooLarge, match="fits in memory; write it with smaller record batches"):
        read(as_arrow({"n": [1, 2, 3]}))
    assert read(as_arrow({"n": [1, 2, 3]}, rows=2)).cells == {"n": [1, 2, 3]}


def test_a_type_without_a_spelling_is_not_called_damage(read):
    with pytest.raises(InvalidInput, match="not supported; save the table as CSV"):
        read(as_arrow({"span": pa.array([(1, 2, 3)], pa.month_day_nano_interval())}))
    assert read("span,n\nP1M2D,1\n").cells["span"] == ["P1M2D"]


@each_writer
def test_a_file_that_was_cut_short_is_read_once_written_again(read, write):
    content = write({"n": [1, 2]})
    for size in (8, len(content) // 2, len(content) - 1):
        with pytest.raises(InvalidInput, match="cut short; write it again"):
            read(content[:size])
    assert read(content).cells == {"n": [1, 2]}


@pytest.mark.parametrize(
    ("sound", "damaged"),
    [
        (b"hello", b"he\xff\xfeo"),
        (np.int32([0, 5, 10]).tobytes(), np.int32([0, 2**30, 10]).tobytes()),
        (np.int32([0, 5, 10]).tobytes(), np.int32([0, 5, 9999]).tobytes()),
        (np.int16([1, 0]).tobytes() + bytes(4) + b"\x4d", np.int16([1, 99]).tobytes() + bytes(4) + b"\x4d"),
    ],
    ids=["encoding", "middle offset", "last offset", "index"],
)
def test_arrow_cells_are_validated(read, sound, damaged):
    coded = pa.DictionaryArray.from_arrays(pa.array([1, 0], pa.int16()), ["a", "b"])
    content = as_arrow({"text": ["hello", "world"], "coded": coded, "n": [0x4D, 0]})
    assert content.count(sound) == 1
    with pytest.raises(InvalidInput, match="damaged"):
        read(content.replace(sound, damaged))


@each_writer
def test_random_damage_is_read_or_refused(read, write):
    words = pa.array(["a", None, "a text too long to be inline"])
    table = {"s": [{"n": 1.5, "w": "x"}] * 3, "coded": words.dictionary_encode(), "views": words.cast(pa.string_view())}
    content, rng, refused = write(table | {"at": TIMES[:3], "lists": [[1]] * 3}), random.Random(0), 0
    for _ in range(30):
        damaged = bytearray(content)
        damaged[rng.randrange(8, len(content))] = rng.choice([0, 1, 127, 255, rng.randrange(256)])
        try:
            read(bytes(damaged))
        except (InvalidInput, TooLarge):
            refused += 1
    assert refused


def test_a_foreign_file_is_read_in_each_format_that_its_refusal_names(read):
    table, stream = pa.table({"n": [1, 2], "c": ["a", "b"]}), io.BytesIO()
    with pa.ipc.new_stream(stream, table.schema) as writer:
        writer.write_table(table)
    for content, kind in ((stream.getvalue(), "an Arrow stream"), (b"FEA1" + bytes(20), "version 1 of Feather")):
        with pytest.raises(InvalidInput, match=f"{kind}; save the table as CSV, Excel, Parquet, Arrow, JSON or ARFF"):
            read(content)
    frame = table.to_pandas()
    frame.to_excel(book := io.BytesIO(), index=False)
    frame.to_feather(feather := io.BytesIO())
    arff = "@relation r\n@attribute n real\n@attribute c {a,b}\n@data\n1,a\n2,b"
    for content in (
        frame.to_csv(index=False),
        book.getvalue(),
        as_parquet(table),
        feather.getvalue(),
        frame.to_json(),
        arff,
    ):
        assert read(content).cells == table.to_pydict()
