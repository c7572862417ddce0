from contextlib import nullcontext
from functools import partial
from itertools import count

import pyarrow as pa
import pytest

from service.tables import DatasetRows, ReadOptions, StoredDataset, TableLimits, ingest
from service.tables.formats.delimited import splitter as delimited


class Read(StoredDataset):
    @property
    def cells(self):
        return self.table.to_pydict()

    @property
    def columns(self):
        return [column.column() for column in self.profile.columns]

    def under(self, columns, **how):
        """The cells under a model's schema, and the warnings."""
        rows = DatasetRows(self, columns, **how)
        return pa.concat_tables(batch.table for batch in rows).to_pydict(), " ".join(rows.warnings)

    @property
    def warnings(self):
        return " ".join(self.profile.warnings)


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Ingests a file's content. Keyword arguments are reading options."""
    folder, numbers = tmp_path_factory.mktemp("tables"), count()

    def read(content, name="table", limits=None, **options):
        number = next(numbers)
        source, path = folder / str(number), folder / f"{number}.arrow"
        source.write_bytes(content.encode() if isinstance(content, str) else content)
        profile = ingest(source, name, path, ReadOptions(**options), limits or TableLimits())
        return Read(path, profile, partial(nullcontext, source))

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a file of some kilobytes arrive in several parts, as a large one does."""
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1024)
