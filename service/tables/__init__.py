"""From bytes to a typed table and its profile, with one cell parser for training and prediction."""

from service.tables.bodies import csv_warnings, parse_csv, parse_records
from service.tables.cells import parse_cell
from service.tables.reader import ingest
from service.tables.schema import MAX_CLASSES, Column, ColumnProfile, ColumnType, Profile, ReadOptions, TableLimits
from service.tables.stored import Labels, read_batches, read_labels, read_table

__all__ = [
    "MAX_CLASSES",
    "Column",
    "ColumnProfile",
    "ColumnType",
    "Labels",
    "Profile",
    "ReadOptions",
    "TableLimits",
    "csv_warnings",
    "ingest",
    "parse_cell",
    "parse_csv",
    "parse_records",
    "read_batches",
    "read_labels",
    "read_table",
]
