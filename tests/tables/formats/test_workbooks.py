import io
import re
import struct
import subprocess
import sys
import zipfile
from datetime import datetime, time, timedelta

import openpyxl
import pytest
import xlrd
import xlwt
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900

from service.errors import InvalidInput, TooLarge
from service.tables import ReadOptions, TableLimits
from service.tables.formats.workbooks import excel, workbook_xml
from service.tables.formats.workbooks.xlsx_cells import search_extent

SHEET = "xl/worksheets/sheet1.xml"
TABLE = [["a", "b", "c", "d"], *([i, i + 0.5, f"k{i % 3}", i % 2] for i in range(1, 300))]
TABLE_CELLS = {name: list(cells) for name, *cells in zip(*TABLE, strict=True)}
FAR_BLOCK = {f"ZZ{row}": row for row in range(50_000, 50_100)}


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def xlsx(rows, extra=None, epoch=CALENDAR_WINDOWS_1900, **other_sheets):
    """A cell is a value, or a value and its format. `extra` and other sheets give cells by their names."""
    book = openpyxl.Workbook()
    book.epoch, book.active.title = epoch, "Data"
    placed = [(book.active.cell(r, c), cell) for r, row in enumerate(rows, 1) for c, cell in enumerate(row, 1)]
    for name, cells in {"Data": extra or {}, **other_sheets}.items():
        sheet = book[name] if name in book else book.create_sheet(name)
        placed += [(sheet[place], cell) for place, cell in cells.items()]
    for target, cell in placed:
        if isinstance(cell, tuple):
            target.value, target.number_format = cell
        else:
            target.value = cell
    return saved(book)


def xls(rows, extra=()):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for r, c, cell in [*((r, c, cell) for r, row in enumerate(rows) for c, cell in enumerate(row)), *extra]:
        value, code = cell if isinstance(cell, tuple) else (cell, "General")
        sheet.write(r, c, value, xlwt.easyxf(num_format_str=code) if code != "General" else xlwt.Style.default_style)
    return saved(book)


def zipped(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def ods(*rows):
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    body = "".join(r if r.startswith("<table:table-row") else f"<table:table-row>{r}</table:table-row>" for r in rows)
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        }
    )


def ods_cell(shown, kind="string", value=None, repeats=1):
    stored = "" if value is None else f'office:{"time-" * (kind == "time")}value="{value}"'
    return (
        f'<table:table-cell office:value-type="{kind}" {stored} table:number-columns-repeated="{repeats}">'
        f"<text:p>{shown}</text:p></table:table-cell>"
    )


def rewritten(content, change, member=SHEET):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    changed = change(members[member].decode())
    assert changed.encode() != members[member]
    return zipped(members | {member: changed})


@pytest.fixture
def raw(tmp_path):
    """The cells of each column before they are typed."""

    def raw(content):
        (tmp_path / "book").write_bytes(content)
        table = excel.read_excel(tmp_path / "book", ReadOptions(header=True), TableLimits())
        parts = [load() for load in table.parts()]
        return {n: [c for part in parts for c in part.cells(i).to_pylist()] for i, n in enumerate(table.header)}

    return raw


SHOWN = [
    (0.95, "0%", "95%"),
    (0.95, "0.0%", "95.0%"),
    (0.07, "0.00%", "7.00%"),
    (0.12345, "0%", "12.345%"),
    (1, "0%", "100%"),
    (12.5, "#,##0%", "1250%"),
    (1e16, "0%", "1000000000000000000%"),
    (0, "0.0%", "0.0%"),
    (1e-9, "0.0#%", "0.0000001%"),
    (-0.05, "0.0%;[Red](0.00%)", "-5.00%"),
    (0, '0.0%;-0.0%;"-"', "0.0%"),
    (0.5, "[<1]0%;0", "50%"),
    (5, "[<1]0%;0", "5"),
    (0.5, '"a;b"0 %', "50%"),
    (95, '0.0"%"', "95"),
    (95, "0\\%", "95"),
    (95, "0_%", "95"),
    (95, "[$%-409]0", "95"),
    ("high", "0%", "high"),
    (True, "0%", "true"),
    (None, "0%", None),
    (0.25, "General", "0.25"),
    (1730, "00000", "01730"),
    (123456, "00000", "123456"),
    (17.5, "00000", "17.5"),
    (17300042, "00000\\-0000", "01730-0042"),
    (1730, "[<=99999]00000;00000-0000", "01730"),
    (17, "#,##0.00", "17"),
    (0, "[h]:mm:ss", "0:00:00"),
    (0.25, "[h]:mm:ss", "6:00:00"),
    (1563 / 1440, "[h]:mm:ss", "26:03:00"),
    (-5 / 1440, "[h]:mm:ss", "-0:05:00"),
    (1.5 / 86400, "[mm]:ss.0", "0:00:01.500000"),
    (0, "h:mm", "00:00:00"),
    (0.25, "h:mm", "06:00:00"),
    (1, "h:mm", "24:00:00"),
    (1563 / 1440, "hh:mm:ss", "26:03:00"),
    (-5 / 1440, "h:mm", "-0:05:00"),
]
SHOWN_ROWS = [["id", "x"], *([i, (value, code)] for i, (value, code, _) in enumerate(SHOWN))]
SHOWN_TEXTS = [text for *_, text in SHOWN]
SPELLINGS = {
    "prefixed": lambda xml: re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x="),
    "indented": lambda xml: re.sub(r"(?=<(c|v|row) |<v>)", "\n  ", xml),
    "single quotes": lambda xml: xml.replace('"', "'"),
    "type first": lambda xml: re.sub(r'( s="\d+")( t="\w+")', r"\2\1", xml),
    "reference last": lambda xml: re.sub(r'<c( r="\w+")([^>/]*)', r"<c\2\1", xml),
    "no references": lambda xml: re.sub(r' r="[A-D]?\d{1,3}"', "", xml),
    "formulas": lambda xml: xml.replace("<v>", "<f>1+1</f><v>"),
    "a comment": lambda xml: xml.replace("</sheetData>", '<!-- <c r="B2" s="1"><v>9</v></c> --></sheetData>'),
    "no dimension": lambda xml: re.sub(r"<dimension[^>]*>", "", xml),
    "wrong dimension": lambda xml: re.sub(r"<dimension[^>]*>", '<dimension ref="A1"/>', xml),
}


class TestFormats:
    @pytest.mark.parametrize("epoch", [CALENDAR_WINDOWS_1900, CALENDAR_MAC_1904], ids=["1900", "1904"])
    def test_a_cell_comes_as_it_is_shown_but_unrounded(self, raw, epoch):
        assert raw(xlsx(SHOWN_ROWS, epoch=epoch))["x"] == SHOWN_TEXTS

    def test_so_does_a_cell_of_an_xls_file(self, raw):
        assert raw(xls(SHOWN_ROWS))["x"] == SHOWN_TEXTS

    @pytest.mark.parametrize("spelling", SPELLINGS)
    def test_the_spelling_of_the_xml_and_the_size_of_blocks_do_not_matter(self, raw, monkeypatch, spelling):
        monkeypatch.setattr(workbook_xml, "BLOCK_BYTES", 97)
        monkeypatch.setattr(excel, "PART_CELLS", 10)
        assert raw(rewritten(xlsx(SHOWN_ROWS), SPELLINGS[spelling]))["x"] == SHOWN_TEXTS

    def test_a_usual_sheet_is_not_parsed(self):
        with zipfile.ZipFile(io.BytesIO(xlsx(TABLE, {"XFD1048576": (None, "0%")}))) as archive:
            assert search_extent(archive.open(SHEET)) == (1200, 300, 4)

    def test_cells_without_a_style_have_the_first_one(self, raw):
        content = rewritten(
            xlsx([["x"], [0.5]]), lambda xml: re.sub(r'(<cellXfs.*?numFmtId=)"0"', r'\1"9"', xml), "xl/styles.xml"
        )
        assert raw(content) == {"x": ["50%"]}

    def test_a_table_need_not_start_at_a1(self, raw):
        cells = {"C4": "p", "D4": "q", "C5": 0.5, "D5": (0.5, "0%"), "C6": (7, "000"), "D6": 7}
        assert raw(xlsx([], cells)) == {"p": ["0.5", "007"], "q": ["50%", "7"]}

    @pytest.mark.parametrize("percentages", [1, 20, 40])
    def test_percentages_are_typed_as_their_stored_values(self, read, percentages):
        shares = [0.12345, *(i / 41 for i in range(1, 40))]
        rows = [[(share, "0.0%" if i < percentages else "General"), i] for i, share in enumerate(shares)]
        result = read(xlsx([["p", "n"], *rows]))
        assert result.cells["p"] == pytest.approx(shares, rel=1e-15)
        assert result.columns[0].shares

    def test_a_formatted_header_says_nothing_of_its_column(self, read):
        result = read(xlsx([["name", (0.5, "0%")], ["x", 12], ["y", 14]]), header=True)
        assert result.cells["50%"] == [12, 14]
        assert not result.columns[1].shares

    def test_padded_codes_keep_their_zeros(self, read):
        assert read(xlsx([["zip"], [(1730, "00000")], [(90210, "00000")]])).cells == {"zip": ["01730", "90210"]}

    def test_errors_and_times_come_as_their_text(self, raw):
        moment = datetime(2024, 1, 31, 9, 30)
        cells = ["#N/A", "#DIV/0!", False, time(9, 5), timedelta(hours=50), (moment, "h:mm")]
        texts = ["#N/A", "#DIV/0!", "false", "09:05:00", "50:00:00", "2024-01-31 09:30:00"]
        assert raw(xlsx([["id", "x"], *enumerate(cells)]))["x"] == texts

    def test_an_error_is_a_gap(self, read):
        assert read(xlsx([["a", "b"], [1, 2], ["#REF!", 3], [4, 5]])).cells["a"] == [1, None, 4]

    def test_an_ods_file(self, raw):
        twice = ods_cell("12,0 %", "percentage", 0.12, repeats=2)
        content = ods(
            ods_cell("a") + ods_cell("b"),
            f'<table:table-row table:number-rows-repeated="2">{twice}</table:table-row>',
            ods_cell("01730", "float", 1730) + ods_cell("12%", "percentage", 0.12345),
            ods_cell("26:03", "time", "PT26H03M00S") + ods_cell("-0:05", "time", "-PT00H05M00S"),
            ods_cell("9:05", "time", "PT09H05M00S") + ods_cell("PT26H03M00S"),
        )
        assert raw(content) == {
            "a": ["12.0%", "12.0%", "01730", "26:03:00", "09:05:00"],
            "b": ["12.0%", "12.0%", "12.345%", "-0:05:00", "PT26H03M00S"],
        }

    def test_an_xls_file_whose_formats_cannot_be_read_keeps_its_values(self, read, monkeypatch):
        def refuse(*_, **__):
            raise xlrd.XLRDError

        monkeypatch.setattr(xlrd, "open_workbook", refuse)
        result = read(xls([["p"], [(0.95, "0%")]]))
        assert result.cells == {"p": [0.95]}
        assert "formats could not be read" in result.warnings

    @pytest.mark.parametrize(
        "change",
        [
            lambda xml: '<!DOCTYPE a [<!ENTITY e "0%">]>' + xml,
            lambda xml: xml.replace("<fonts", "<a>" * 999 + "</a>" * 999 + "<fonts"),
            lambda xml: xml.replace("<fonts", f'<a b="{"x" * 2**21}"/><fonts'),
        ],
        ids=["entities", "depth", "long tag"],
    )
    def test_xml_that_could_fill_the_memory_is_refused(self, read, monkeypatch, change):
        monkeypatch.setattr(workbook_xml, "LONGEST_PIECE_BYTES", 2**19)
        with pytest.raises(InvalidInput, match="damaged"):
            read(rewritten(xlsx(TABLE[:3]), change, "xl/styles.xml"))


class TestFarCells:
    @pytest.mark.parametrize("place", ["XFD1048576", "ZZ50000", "A1048576", "XFD1", "XFD7"])
    def test_a_far_cell_is_left_out_and_named(self, read, place):
        result = read(xlsx(TABLE, {place: (0.5, "0%")}))
        assert result.cells == TABLE_CELLS
        assert [warning.code for warning in result.profile.warnings] == ["far_cells"]
        assert f"cell {place};" in result.warnings

    @pytest.mark.parametrize("spelling", SPELLINGS)
    def test_the_spelling_of_the_xml_does_not_matter(self, read, spelling):
        result = read(rewritten(xlsx(TABLE, {"XFD9": "x", "XFD1048576": (1, "0%")}), SPELLINGS[spelling]))
        assert result.cells == TABLE_CELLS
        assert "cells XFD9, XFD1048576;" in result.warnings

    @pytest.mark.parametrize("cell", [(None, "0%"), "=A1"], ids=["formatted", "formula without a result"])
    def test_a_far_empty_cell_is_nothing(self, read, cell):
        result = read(xlsx(TABLE, {"XFD1048576": cell}))
        assert (result.cells, result.warnings) == (TABLE_CELLS, "")

    def test_a_far_cell_of_an_xls_file(self, read):
        result = read(xls(TABLE, [(4999, 255, "x")]))
        assert result.cells == TABLE_CELLS
        assert "cell IV5000;" in result.warnings

    def test_many_rows_after_a_gap_are_data(self, read):
        later = {f"{column}{row}": 1 for row in range(40_000, 40_050) for column in "ABCD"}
        assert read(xlsx(TABLE, later)).profile.rows == 299 + 50

    def test_a_table_of_mostly_gaps_is_read_whole(self, read):
        rows = [["id", *(f"c{i}" for i in range(120))], *([r, *[None] * (r % 120), 1] for r in range(1200))]
        result = read(xlsx(rows))
        assert (result.profile.rows, len(result.columns)) == (1200, 121)

    def test_the_column_limit_counts_the_table_alone(self, read):
        content = xlsx(TABLE, {"XFD1048576": 1})
        assert read(content, limits=TableLimits(columns=4)).cells == TABLE_CELLS
        with pytest.raises(TooLarge, match="3 columns"):
            read(content, limits=TableLimits(columns=3))

    @pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
    def test_no_sheet_takes_memory_for_its_empty_places(self, tmp_path):
        content = xlsx(TABLE, {"ZZ50000": 1}, Notes={"A1": "x", "ZZ50000": "y"}, Scattered={"A1": "x"} | FAR_BLOCK)
        (tmp_path / "book").write_bytes(content)
        script = f"""
from pathlib import Path
from service.tables import ReadOptions, TableLimits
from service.tables.formats.workbooks.excel import read_excel
print(read_excel(Path({str(tmp_path / "book")!r}), ReadOptions(), TableLimits()).warnings)
print(Path("/proc/self/status").read_text())
"""
        output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
        assert "3 sheets and 'Data'" in output
        assert int(re.search(r"VmHWM:\s*(\d+)", output)[1]) < 400_000  # kB; each sheet would take 1.1 GB


def with_password():
    """An xls file with the FilePass record that marks it as encrypted."""
    content = xls(TABLE[:3])
    interface_header = struct.pack("<HHH", 0x00E1, 2, 0x04B0)
    return content.replace(interface_header, struct.pack("<HHH", 0x002F, 2, 1), 1)


class TestAdviceWorks:
    def test_a_password(self, read):
        with pytest.raises(InvalidInput, match="save a copy without it"):
            read(with_password())
        assert read(xls(TABLE[:3])).cells["a"] == [1, 2]

    def test_a_damaged_file(self, read):
        with pytest.raises(InvalidInput, match="save it again as xlsx or CSV"):
            read(rewritten(xlsx(TABLE), lambda xml: xml[:2000]))
        assert read(xlsx(TABLE)).cells == read(as_csv(TABLE)).cells == TABLE_CELLS

    def test_each_listed_sheet_can_be_set(self, read):
        content = xlsx(TABLE, **{"R&D 2024": {"A1": "z", "A2": (7, "000")}})
        assert "set `sheet` for another" in read(content).warnings
        with pytest.raises(InvalidInput, match="set `sheet` to one of") as refusal:
            read(content, sheet="Other")
        names = re.findall(r"'(.*?)'", str(refusal.value))[1:]
        assert [read(content, sheet=name).cells for name in names] == [TABLE_CELLS, {"z": ["007"]}]

    def test_a_far_cell_is_read_once_it_is_moved(self, read):
        assert "move it next to the rest" in read(xlsx(TABLE, {"B90000": 7})).warnings
        assert read(xlsx(TABLE, {"B301": 7})).cells["b"][-1] == 7

    def test_scattered_cells(self, read):
        with pytest.raises(InvalidInput, match=r"as A1, ZZ50000 and ZZ50099, .* delete those .* set `sheet`"):
            read(xlsx(TABLE, FAR_BLOCK))
        assert read(xlsx(TABLE, dict.fromkeys(FAR_BLOCK))).cells == TABLE_CELLS
        copy = {
            f"{column}{r}": cell for r, row in enumerate(TABLE, 1) for column, cell in zip("ABCD", row, strict=True)
        }
        assert read(xlsx(TABLE, FAR_BLOCK, Copy=copy), sheet="Copy").cells == TABLE_CELLS

    def test_a_sheet_that_calamine_will_not_hold(self, read):
        table = [ods_cell("a") + ods_cell("b"), ods_cell("1", "float", 1, repeats=2)]
        gap = '<table:table-row table:number-rows-repeated="1000000"><table:table-cell/></table:table-row>'
        far = '<table:table-cell table:number-columns-repeated="16000"/>' + ods_cell("x")
        with pytest.raises(TooLarge, match="one far cell; copy the table to a new workbook"):
            read(ods(*table, gap, far))
        assert read(ods(*table)).cells == {"a": [1], "b": [1]}

    def test_an_endless_duration(self, read):
        with pytest.raises(InvalidInput, match=r"Row 3 .* format that cell as a number"):
            read(xlsx([["a"], [1], [(1e12, "[h]:mm")]]))
        assert read(xlsx([["a"], [1], [(1e12, "0")]])).cells == {"a": [1, 1e12]}

    def test_an_empty_workbook(self, read):
        with pytest.raises(InvalidInput, match="a header and at least one row"):
            read(xlsx([]))
        assert read(xlsx([["a"], [1]])).cells == {"a": [1]}


def as_csv(rows):
    return "\n".join(",".join(map(str, row)) for row in rows)
