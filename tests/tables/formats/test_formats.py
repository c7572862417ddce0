import bz2
import gzip
import io
import json
import lzma
import zipfile
from datetime import UTC, datetime
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from service.errors import InvalidInput, TooLarge
from service.tables import ReadOptions, TableLimits, ingest, parse_csv

CELLS = {"amount": [1.234, None, 1e-9], "code": ["007", "New York", "007"], "fraud": [0, 1, 0]}
FRAME = pd.DataFrame(CELLS)
CSV = FRAME.to_csv(index=False).encode()
ROWS = [list(CELLS), *zip(*CELLS.values(), strict=True)]
ATTRIBUTES = "@relation r\n@attribute amount real\n@attribute 'code' {007,'New York'}\n@ATTRIBUTE fraud integer [0,1]\n"


def written(write):
    write(file := io.BytesIO())
    return file.getvalue()


def zipped(files):
    def write(file):
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)

    return written(write)


def xlsx(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return written(book.save)


def xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for r, row in enumerate(rows):
        for c, value in enumerate(row):
            sheet.write(r + 2, c + 1, value)
    return written(book.save)


FILES = {
    "csv": CSV,
    "utf-16": CSV.decode().encode("utf-16"),
    "gzip": gzip.compress(CSV, mtime=0),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(CSV),
    "zip": zipped({"data/": "", "data/t.csv": CSV, "__MACOSX/data/._t.csv": "x"}),
    "parquet": written(FRAME.to_parquet),
    "xlsx": xlsx(About=[["A long description"]] * 9, Data=[["Title"], [], *ROWS]),
    "xls": xls(ROWS),
    "zipped xlsx": zipped({"t.xlsx": xlsx(Data=ROWS)}),
    "json records": FRAME.to_json(orient="records", indent=1).encode(),
    "json lines": FRAME.to_json(orient="records", lines=True).encode(),
    "json columns": FRAME.to_json().encode(),
    "json split": FRAME.to_json(orient="split").encode(),
    "json lists": json.dumps(CELLS).encode(),
    "json rows": json.dumps(ROWS).encode(),
    "json wrapped": json.dumps({"count": 3, "items": FRAME.to_dict("records")}).encode(),
    "arff": f"% note\n{ATTRIBUTES}@data\n1.234,007,0\n% a, b, c\n?,'New York',1\n1e-9,007,0\n".encode(),
    "keel": f"{ATTRIBUTES}@outputs fraud\n@data\n1.234, 007, 0\n<null>, New York,1\n1e-9, 007, 0".encode(),
    "sparse arff": f"{ATTRIBUTES}@data\n{{0 1.234}}\n{{0 ?, 1 'New York', 2 1}}\n{{0 1e-9}}\n".encode(),
}


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_each_format_is_recognised_by_its_content(read, content):
    result = read(content, "misnamed.csv")
    assert result.cells == CELLS
    assert result.profile.find("fraud").values == {"0": 2, "1": 1}


def test_a_sheet_can_be_chosen(read):
    book = xlsx(Big=ROWS, Small=[["a", "b"], [1, datetime(2024, 1, 31, 9, 30)]])
    assert "'Big'" in read(book).warnings
    assert read(book, sheet="small").cells == {"a": [1], "b": [datetime(2024, 1, 31, 9, 30)]}
    with pytest.raises(InvalidInput, match="'Big', 'Small'"):
        read(book, sheet="Other")


def test_real_numbers_in_a_sheet_are_not_mistaken_for_typed_thousands(read):
    assert read(xlsx(Data=[["a", "b"], [1.234, "1.200"], ["2.345,5", "7"]])).cells["a"] == [1.234, 2345.5]


def test_parquet_types_keep_their_meaning(read):
    table = {
        "id": pa.array([2**60, 2**60 + 1]),
        "price": [Decimal("1.10"), Decimal("2.25")],
        "at": pa.array([datetime(2024, 1, 31, 9, tzinfo=UTC), None], pa.timestamp("ns", "Asia/Tokyo")),
        "card": [{"debit": True}, {"debit": False}],
        "ratio": [float("inf"), 0.5],
        "tags": [["a"], []],
    }
    result = read(written(lambda file: pq.write_table(pa.table(table), file)))
    assert result.cells == {
        "id": [str(2**60), str(2**60 + 1)],
        "price": [1.1, 2.25],
        "at": [datetime(2024, 1, 31, 9), None],
        "card.debit": ["true", "false"],
        "ratio": [None, 0.5],
    }
    assert "'tags'" in result.warnings
    assert "'ratio'" in result.warnings


def test_nested_and_late_json_keys_become_columns(read):
    records = [{"a": 1, "card": None}, {"a": 2, "card": {"type": "debit"}, "late": 5}]
    assert read(json.dumps(records)).cells == {"a": [1, 2], "card.type": [None, "debit"], "late": [None, 5]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no rows"),
        (b"a,b\n", "no rows"),
        (b"[]", "no rows"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "an image"),
        (b"<!DOCTYPE html><p>Not found, sorry</p>", "HTML"),
        (bytes(range(1, 128)) * 9, "not a table"),
        (b'[{"a": 1},\n{"a": 2}', "line 2"),
        (FILES["gzip"][:-9], "cut short"),
        (FILES["parquet"][:-9], "cut short"),
        (zipped({"a.csv": CSV, "b.csv": CSV}), "2 files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_no_table_is_refused_with_the_cause(read, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(content)


@pytest.mark.parametrize("name", ["csv", "gzip", "zip", "parquet", "xlsx", "json lines", "arff"])
@pytest.mark.parametrize("limit", [{"rows": 2}, {"columns": 2}, {"unpacked_bytes": 40}], ids=str)
def test_a_table_past_a_limit_is_refused_and_leaves_nothing(tmp_path, name, limit):
    source = tmp_path / "source"
    source.write_bytes(FILES[name])
    with pytest.raises(TooLarge, match=f"limit of {next(iter(limit.values()))} "):
        ingest(source, name, tmp_path / "typed", ReadOptions(), TableLimits(**limit))
    assert list(tmp_path.iterdir()) == [source]


def test_a_small_archive_of_a_huge_file_is_refused(read):
    with pytest.raises(TooLarge, match="unpacked"):
        read(gzip.compress(b"1,2\n" * 2**20, 1) * 1000, limits=TableLimits(unpacked_bytes=2**23))


@st.composite
def damaged_files(draw):
    content = bytearray(FILES[draw(st.sampled_from(sorted(FILES)))])
    insertions = st.binary(max_size=6) | st.sampled_from([b'"', b"'", b"\n", b"\r", b",", b"\0", b"\\", b"{", b"]"])
    for _ in range(draw(st.integers(1, 3))):
        start, new = draw(st.integers(0, len(content))), draw(insertions)
        content[start : start + draw(st.sampled_from([0, len(new), len(new), 9, len(content)]))] = new
    return bytes(content)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(damaged_files())
def test_a_damaged_body_is_scored_or_refused(read, content):
    columns = read(CSV).columns
    try:
        assert parse_csv(content, columns).table.column_names == list(CELLS)
    except InvalidInput as error:
        assert str(error).endswith(".")  # noqa: PT017


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(damaged_files())
def test_a_damaged_upload_gets_no_server_error_and_does_not_hang(server, content):
    reply = server.http.post("/v1/datasets", files={"file": ("table", content)}, timeout=30)
    assert reply.status_code in (201, 413, 422), reply.text
