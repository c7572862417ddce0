import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from service.settings import Settings
from tests.helpers import rarefy


def test_the_docs_list_exactly_the_settings_that_exist():
    page = (Path(__file__).parent.parent / "docs" / "configuration.md").read_text()
    assert set(re.findall(r"^\| `RAREFY_(\w+)`", page, re.MULTILINE)) == {
        name.upper() for name in Settings.model_fields
    }


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "server.example", "localhost.example"])
def test_any_address_but_loopback_needs_keys(host):
    assert Settings(host=host, require_key=False).needs_key


def test_the_default_address_is_loopback_and_needs_none():
    assert (Settings().host, Settings().needs_key) == ("127.0.0.1", False)


def test_origins_are_read_as_people_type_them(monkeypatch):
    monkeypatch.setenv("RAREFY_CORS_ORIGINS", "https://A.example/, http://localhost:3000")
    assert Settings().cors_origins == ("https://a.example", "http://localhost:3000")


def test_a_wrong_setting_is_named_without_a_traceback(tmp_path):
    run = rarefy("keys", "list", "--data-dir", tmp_path, env=os.environ | {"RAREFY_CORS_ORIGINS": "*"})
    assert run.returncode == 1
    assert run.stderr.startswith("Error: RAREFY_CORS_ORIGINS")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://me:secret@127.0.0.1/rarefy"),
        ("DATABASE_URL", "postgresql://me:secret@x@127.0.0.1/rarefy"),
        ("STORAGE_URL", "bucket/prefix"),
        ("DASK_SCHEDULER", "127.0.0.1"),
    ],
)
def test_a_wrong_address_gets_an_example_and_its_password_is_not_shown(tmp_path, name, value):
    run = rarefy("keys", "list", "--data-dir", tmp_path, env=os.environ | {f"RAREFY_{name}": value})
    assert run.stderr.startswith(f"Error: RAREFY_{name}: write it as")
    assert "secret" not in run.stderr


def test_the_default_service_loads_no_extra():
    script = "import sys, service.api.server.serve, service.jobs.handlers; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert not {"distributed", "obstore", "optuna", "psycopg"} & set(loaded.split())


def test_the_command_starts_without_loading_the_service():
    loaded = subprocess.check_output([sys.executable, "-c", "import sys, service.cli; print(*sys.modules)"], text=True)
    assert not {"numpy", "pydantic", "sqlalchemy", "fastapi"} & set(loaded.split())
