"""From bytes to a typed table and its profile, with one cell parser for training and prediction."""

from service.tables.first import (
    Labels,
    ingest,
    parse_cell,
    parse_csv,
    parse_records,
    read_batches,
    read_labels,
    read_table,
)
from service.tables.schema import MAX_CLASSES, Column, ColumnProfile, ColumnType, Profile, ReadOptions, TableLimits

__all__ = [
    "MAX_CLASSES",
    "Column",
    "ColumnProfile",
    "ColumnType",
    "Labels",
    "Profile",
    "ReadOptions",
    "TableLimits",
    "ingest",
    "parse_cell",
    "parse_csv",
    "parse_records",
    "read_batches",
    "read_labels",
    "read_table",
]
