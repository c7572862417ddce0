"""From bytes to a typed table and its profile, with one cell parser for training and prediction."""

from service.tables.arrow_file import Labels, read_batches, read_labels, read_table
from service.tables.csv_body import parse_csv
from service.tables.decoding.cells import parse_cell
from service.tables.formats.dialect import allow_long_cells
from service.tables.inference.reader import ingest
from service.tables.json_body import parse_records
from service.tables.schema import MAX_CLASSES, Column, ColumnProfile, ColumnType, Profile, ReadOptions, TableLimits
from service.tables.warmup import warm_up_tables

__all__ = [
    "MAX_CLASSES",
    "Column",
    "ColumnProfile",
    "ColumnType",
    "Labels",
    "Profile",
    "ReadOptions",
    "TableLimits",
    "allow_long_cells",
    "ingest",
    "parse_cell",
    "parse_csv",
    "parse_records",
    "read_batches",
    "read_labels",
    "read_table",
    "warm_up_tables",
]
