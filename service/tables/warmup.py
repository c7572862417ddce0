"""Compiles or loads the kernels ahead of the first file. It starts no thread, so a forkserver may call it."""

import pyarrow as pa

from service.tables.inference.distinct_counts import DistinctCounter
from service.tables.request_rows import parse_csv
from service.tables.schema import Column


def warm_up_tables() -> None:
    body = "a,b\n1,é\n".encode()  # the accent makes chardet load its tables
    parse_csv(body, [Column(name="a", type="number"), Column(name="b", type="category")])
    counter = DistinctCounter()
    counter.add_texts(pa.array(["x"]))
    counter.count()
