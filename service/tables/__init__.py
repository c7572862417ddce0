"""A file's cells are read, a schema is inferred from them once, and from then on cells are decoded under it."""

from service.tables.arrow_file import Labels, StoredDataset, read_labels, read_table
from service.tables.dataset_rows import DatasetRows
from service.tables.formats.delimited.dialect import allow_long_cells
from service.tables.inference.reader import ingest
from service.tables.request_rows import Decoded, parse_csv, parse_records
from service.tables.schema import (
    MAX_CLASSES,
    NO_OPTIONS,
    CellOptions,
    Column,
    ColumnProfile,
    ColumnType,
    Profile,
    ReadOptions,
    TableLimits,
    TextOptions,
)
from service.tables.warmup import warm_up_tables

__all__ = [
    "MAX_CLASSES",
    "NO_OPTIONS",
    "CellOptions",
    "Column",
    "ColumnProfile",
    "ColumnType",
    "DatasetRows",
    "Decoded",
    "Labels",
    "Profile",
    "ReadOptions",
    "StoredDataset",
    "TableLimits",
    "TextOptions",
    "allow_long_cells",
    "ingest",
    "parse_csv",
    "parse_records",
    "read_labels",
    "read_table",
    "warm_up_tables",
]
