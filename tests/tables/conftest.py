from dataclasses import dataclass
from itertools import count
from pathlib import Path

import pytest

from service.tables import Profile, ReadOptions, TableLimits, ingest, read_table
from service.tables.formats import delimited


@dataclass
class Read:
    path: Path
    profile: Profile

    @property
    def table(self):
        return read_table(self.path, [column.name for column in self.profile.columns])

    @property
    def cells(self):
        return self.table.to_pydict()

    @property
    def columns(self):
        return [column.column() for column in self.profile.columns]

    @property
    def warnings(self):
        return " ".join(self.profile.warnings)


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Ingests a file's content. Keyword arguments are reading options."""
    folder, numbers = tmp_path_factory.mktemp("tables"), count()

    def read(content, name="table", limits=None, **options):
        source, path = folder / "source", folder / f"{next(numbers)}.arrow"
        source.write_bytes(content.encode() if isinstance(content, str) else content)
        return Read(path, ingest(source, name, path, ReadOptions(**options), limits or TableLimits()))

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    """Makes a file of some kilobytes arrive in several parts, as a large one does."""
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1024)
