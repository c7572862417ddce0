"""Compiles or loads the kernels ahead of the first file. It starts no thread, so a forkserver may call it."""

import pyarrow as pa

from service.tables.csv_rows import parse_csv
from service.tables.distinct import DistinctCounter
from service.tables.schema import Column


def warm_up_tables() -> None:
    parse_csv(b"a,b\n1,x\n", [Column(name="a", type="number"), Column(name="b", type="category")])
    counter = DistinctCounter()
    counter.add_texts(pa.array(["x"]))
    counter.count()
