"""Everything that an operator can set. Each field is also the environment variable RAREFY_<NAME>."""

import ipaddress
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

import joblib
import psutil
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MB = 2**20

# For each shared part: the form of its address, an example, the library that it needs, and the extra that installs it.
SHARED_PARTS = {
    "database_url": (
        r"postgres(ql)?(\+psycopg)?://([^@/]*@)?(\[.+\]|[^@:/]*)(:\d+)?/[^@]+",
        "postgresql://user:password@host:5432/database, with any @ or / in the password as %40 or %2F",
        "psycopg",
        "postgres",
    ),
    "storage_url": (r"s3://[\w.-]+(/[\w.=-]+)*/?", "s3://bucket/prefix", "obstore", "s3"),
    "dask_scheduler": (r"(tcp|tls)://[^/]+:\d+", "tcp://host:8786 or tls://host:8786", "distributed", "dask"),
}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Settings(BaseSettings):
    """docs/configuration.md describes each field, and a test keeps the two in step."""

    model_config = SettingsConfigDict(env_prefix="RAREFY_", env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=1, le=65535)
    http_workers: int = Field(1, ge=1, le=256)
    data_dir: Path = Path("rarefy-data")
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    require_key: bool = False
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()

    workers: PositiveInt = Field(default_factory=lambda: max(2, joblib.cpu_count() // 4))
    threads: PositiveInt = Field(default_factory=joblib.cpu_count)
    job_timeout_seconds: PositiveFloat = 6 * 3600
    job_memory_mb: PositiveInt = Field(default_factory=lambda: psutil.virtual_memory().total // 2 // MB)
    max_crashes: PositiveInt = 3
    lease_seconds: float = Field(5, ge=1)
    sweep_seconds: float = Field(300, ge=1)
    model_cache_mb: PositiveInt = 1024

    database_url: SecretStr | None = None
    storage_url: str | None = None
    storage_cache_mb: PositiveInt = 10_240
    dask_scheduler: str | None = None

    max_queued_jobs: PositiveInt = 1000
    max_upload_mb: PositiveInt = 4096
    max_unpacked_mb: PositiveInt = 16_384
    max_table_rows: PositiveInt = 100_000_000
    max_table_columns: PositiveInt = 20_000
    max_predict_mb: PositiveInt = 256
    max_predict_rows: PositiveInt = 1_000_000

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_origins(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("cors_origins")
    @classmethod
    def _spell_origins_as_browsers_do(cls, origins: tuple[str, ...]) -> tuple[str, ...]:
        origins = tuple(origin.rstrip("/").lower() for origin in origins)
        if not all(re.fullmatch(r"https?://[^/*]+", origin) for origin in origins):
            raise ValueError("name each origin in full and without a path, such as https://app.example.com")
        return origins

    @field_validator(*SHARED_PARTS)
    @classmethod
    def _check_shared_part(cls, value: SecretStr | str | None, info: ValidationInfo) -> SecretStr | str | None:
        if value is not None:
            form, example, library, extra = SHARED_PARTS[str(info.field_name)]
            if not re.fullmatch(form, value if isinstance(value, str) else value.get_secret_value()):
                raise ValueError(f"write it as {example}")
            if find_spec(library) is None:
                raise ValueError(f"this needs {library}; install Rarefy with its extra, as in pip install '.[{extra}]'")
        return value

    @property
    def is_embedded(self) -> bool:
        """Whether the data folder holds everything."""
        return self.database_url is None and self.storage_url is None

    @property
    def storage(self) -> str:
        """Where the stored files are."""
        return self.storage_url.rstrip("/") if self.storage_url else str(self.data_dir.resolve())

    @property
    def needs_key(self) -> bool:
        return self.require_key or not is_loopback(self.host)
