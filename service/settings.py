"""Everything that an operator can set. Each field is also the environment variable RAREFY_<NAME>."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated, Literal

import joblib
import psutil
from pydantic import Field, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MB = 2**20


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

    @property
    def needs_key(self) -> bool:
        return self.require_key or not is_loopback(self.host)
