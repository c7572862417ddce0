import pytest

from benchmarks.harness import running
from service.errors import Conflict, Damaged, NotFound
from service.store import backup
from service.store.datasets import delete_dataset
from tests.helpers import QUICK, RISKY, rarefy, store_dataset


def test_a_backup_of_a_running_server_restores_to_the_same_service(server, payments, fraud_model, tmp_path):
    assert rarefy("backup", tmp_path / "backup", "--data-dir", server.data_dir).returncode == 0
    assert rarefy("restore", tmp_path / "backup", "--data-dir", tmp_path / "restored").returncode == 0
    with running(tmp_path / "restored") as restored:
        assert restored.predict(fraud_model, [RISKY]) == server.predict(fraud_model, [RISKY])
        assert restored.get("/v1/datasets") == server.get("/v1/datasets")
        assert restored.train(payments, "fraud", **QUICK)


def test_a_delete_during_a_backup_leaves_it_consistent(store, settings, tmp_path, monkeypatch):
    kept, doomed = store_dataset(store), [store_dataset(store)]
    snapshot = backup._snapshot

    def snapshot_then_delete(*folders):
        named = snapshot(*folders)
        if doomed:
            delete_dataset(store, doomed.pop().id)
        return named

    monkeypatch.setattr(backup, "_snapshot", snapshot_then_delete)
    assert backup.copy_data(settings.data_dir, tmp_path / "copy") == 1
    assert [path.name for path in (tmp_path / "copy" / "blobs").iterdir()] == [kept.blob]


def test_a_damaged_file_is_named_and_no_half_copy_remains(store, settings, tmp_path):
    key = store_dataset(store).blob
    with store.blobs.fetch(key) as path:
        path.write_bytes(b"rot")
    with pytest.raises(Damaged, match=key):
        backup.copy_data(settings.data_dir, tmp_path / "copy")
    assert list((tmp_path / "copy").iterdir()) == []


def test_a_copy_never_overwrites_and_needs_a_real_source(store, settings, tmp_path):
    with pytest.raises(Conflict, match="not empty"):
        backup.copy_data(settings.data_dir, settings.data_dir)
    with pytest.raises(NotFound, match="no Rarefy data"):
        backup.copy_data(tmp_path / "typo", tmp_path / "copy")
