"""Which format a file is in. Its content decides; its name only explains a file whose content is not what it says."""

import re
from pathlib import Path, PurePosixPath

from service.errors import InvalidInput
from service.tables.formats.arff.arff_file import read_arff
from service.tables.formats.columnar.arrow_ipc import read_arrow
from service.tables.formats.columnar.parquet import read_parquet
from service.tables.formats.delimited.splitter import read_delimited
from service.tables.formats.json_records import read_json
from service.tables.formats.raw import RawTable
from service.tables.formats.text import Text
from service.tables.formats.workbooks.excel import read_excel
from service.tables.schema import ReadOptions, TableLimits

_BINARY = {b"PAR1": "parquet", b"PK\3\4": "excel", b"\xd0\xcf\x11\xe0": "excel"}
_FOREIGN = {
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|table|\?xml)": "HTML or XML",
    rb"SQLite format 3": "a database",
    rb"FEA1\0{4}": "in version 1 of Feather",
    rb"\xff{4}(?s:..)\0\0": "an Arrow stream",
    rb"\x80[\x02-\x05]": "a pickle",
    rb"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|(?s:.{257})ustar[\0 ]": "an archive other than zip, gzip, bzip2 or xz",
}
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[\[\]{])')
_ARFF = re.compile(r"(?:[ \t]*+(?:%[^\r\n]*+)?[\r\n])*+\s*@(relation|attribute)\s", re.I)


def open_table(path: Path, name: str, options: ReadOptions, limits: TableLimits) -> RawTable:
    text = Text(lambda: path.open("rb"), options.encoding)
    match options.format or _recognise(path, name, text):
        case "parquet":
            return read_parquet(path, limits)
        case "arrow":
            return read_arrow(path, limits)
        case "excel":
            return read_excel(path, options, limits)
        case "json":
            return read_json(text, limits)
        case "arff":
            return read_arff(text, options, limits)
    return read_delimited(text, options, limits)


def _recognise(path: Path, name: str, text: Text) -> str:
    with path.open("rb") as file:
        start = file.read(512)
    if start[:4] in _BINARY and (
        start[:4] != b"PAR1" or (not start[4:5].isalnum() and start[4:5] not in (b",", b";", b"_"))
    ):
        return _BINARY[start[:4]]
    if start.startswith(b"ARROW1\0\0"):
        return "arrow"
    for pattern, kind in _FOREIGN.items():
        if re.match(pattern, start):
            raise InvalidInput(f"The file is {kind}; save the table as CSV, Excel, Parquet, Arrow, JSON or ARFF.")
    head = text.head(2**16)
    suffixes = set(PurePosixPath(name.lower()).suffixes)
    if _JSON.match(head) or (
        suffixes & {".json", ".jsonl", ".ndjson"} and head.lstrip().startswith(("[", "{", "/", "`"))
    ):
        return "json"
    return "arff" if _ARFF.match(head) or (".arff" in suffixes and head.lstrip().startswith("%")) else "csv"
