"""Settings of Spark itself."""

from pathlib import Path

from pydantic import Field, PositiveInt

from taxolake.settings.section import Section


class SparkSettings(Section):
    master: str | None = None
    """A cluster's URL. Without one Spark runs on this machine; under spark-submit the submitted master is kept."""
    cores: PositiveInt | None = None
    """Cores of local Spark. By default all that the machine's memory can feed."""
    driver_memory_mb: int | None = Field(None, ge=512)
    """JVM heap of local Spark. By default a quarter of the machine's memory."""
    task_memory_mb: int = Field(2048, ge=1)
    """Memory that one task's Python process may use for its data. Work is split until it fits."""
    broadcast_mb: PositiveInt = 1024
    """A `linear` model larger than this is sent to the executors in shards, and scored a shard at a time."""
    repository: str | None = None
    """Maven repository or mirror that JARs are fetched from, once. By default the one that Spark itself uses."""
    jar_cache: Path = Path("~/.cache/taxolake")
    """Where fetched JARs are kept."""
    share_classes: bool = True
    """Whether local Spark starts from an archive of Java classes in `jar_cache`, which is made once, after a job."""
    properties: dict[str, str | int | bool] = Field(default_factory=dict)
    """Further Spark properties."""
