import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from service.errors import Damaged
from service.store.blobs.blob_store import KEY, new_key
from service.store.blobs.file_cache import FileCache


class Remote:
    """Six files of 100 bytes, behind a cache with room for four."""

    def __init__(self, folder):
        self.cache, self.contents, self.downloads = FileCache(folder, 400), {}, []
        for number in range(6):
            (folder / "file").write_bytes(bytes([number]) * 100)
            self.contents[new_key("dataset", folder / "file")] = bytes([number]) * 100
        self.keys = list(self.contents)

    def fetch(self, number):
        def download(path):
            self.downloads.append(number)
            time.sleep(0.02)
            path.write_bytes(self.contents[self.keys[number]])

        return self.cache.fetch(self.keys[number], download)

    def read(self, number):
        with self.fetch(number) as path:
            return path.read_bytes()

    def held(self):
        return {self.keys.index(path.name) for path in self.cache.folder.iterdir() if KEY.fullmatch(path.name)}


@pytest.fixture
def remote(tmp_path):
    return Remote(tmp_path)


def test_a_file_that_many_want_at_once_is_downloaded_once(remote):
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(remote.read, [1] * 12)) == {b"\1" * 100}
    assert remote.downloads == [1]


def test_the_least_recently_used_files_go(remote):
    for number in (0, 1, 2, 3, 0, 4):
        remote.read(number)
        time.sleep(0.02)  # file times are coarse
    assert remote.held() == {0, 2, 3, 4}


def test_a_file_stays_while_its_reader_may_need_it(remote):
    with remote.fetch(0):
        for number in (1, 2, 3, 4, 5):
            remote.read(number)
        assert remote.held() == {0, 3, 4, 5}
    remote.read(1)
    assert remote.held() == {1, 3, 4, 5}


def test_a_reader_that_fails_lets_go_of_its_file(remote):
    with pytest.raises(FileNotFoundError), remote.fetch(0):
        raise FileNotFoundError
    for number in (1, 2, 3, 4):
        remote.read(number)
    assert remote.held() == {1, 2, 3, 4}


def test_a_damaged_copy_is_downloaded_again(remote):
    with remote.fetch(1) as path:
        path.write_bytes(b"torn")
    assert remote.read(1) == b"\1" * 100


def test_a_damaged_download_is_refused_and_not_kept(remote):
    remote.contents[remote.keys[0]] = b"torn"
    with pytest.raises(Damaged, match="checksum"):
        remote.read(0)
    assert remote.held() == set()
