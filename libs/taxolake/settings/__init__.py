"""Typed settings, checked before Spark starts: defaults, then TAXOLAKE_* variables, then a file, then overrides."""

import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from taxolake.errors import TaxolakeError
from taxolake.settings.classify import HeldOutSettings, LinearSettings, MultiLabelSettings
from taxolake.settings.graph import GraphSettings
from taxolake.settings.methods import PaperSettings
from taxolake.settings.runtime import SparkSettings


class Settings(BaseSettings, PaperSettings):
    model_config = SettingsConfigDict(
        env_prefix="TAXOLAKE_", env_nested_delimiter="__", extra="forbid", frozen=True, use_attribute_docstrings=True
    )

    warehouse: str = Field("warehouse", min_length=1)
    """Folder or `s3a://` URI of the Delta tables."""
    seed: int = Field(0, ge=0, lt=2**31)
    """Seed of every random choice."""
    max_rejected_share: float = Field(0.05, ge=0, le=1)
    """An ingest fails, and publishes no rows, when it must reject more than this share of them."""
    spark: SparkSettings = SparkSettings()
    linear: LinearSettings = LinearSettings()
    held_out: HeldOutSettings = HeldOutSettings()
    multi_label: MultiLabelSettings = MultiLabelSettings()
    graph: GraphSettings = GraphSettings()


def load_settings(config: str | PathLike[str] | None = None, overrides: Mapping[str, Any] | None = None) -> Settings:
    """Settings from a TOML file and from overrides with dotted names, such as `{"spark.cores": 1}`."""
    try:
        values = tomllib.loads(Path(config).read_text(encoding="utf-8-sig")) if config else {}
    except (OSError, ValueError) as error:
        raise TaxolakeError(f"Can't read the settings file {config}: {error}") from error
    for name, value in (overrides or {}).items():
        *sections, key = name.split(".", 2 if name.startswith("spark.properties.") else -1)
        target = values
        for section in sections:
            target = target.setdefault(section, {})
            if not isinstance(target, dict):
                raise TaxolakeError(f"Bad settings: {name}: no such setting. See docs/settings.md.")
        target[key] = value
    try:
        return Settings(**values)
    except SettingsError as error:
        raise TaxolakeError(f"Bad settings in the environment: {error}") from error
    except ValidationError as error:
        plain = {"extra_forbidden": "no such setting"}
        faults = (f"{'.'.join(map(str, one['loc']))}: {plain.get(one['type'], one['msg'])}" for one in error.errors())
        raise TaxolakeError(f"Bad settings: {'; '.join(faults)}. See docs/settings.md.") from error
