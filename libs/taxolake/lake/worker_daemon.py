"""PySpark's daemon for local Spark, tuned for short jobs. It forks a Python worker for each core."""

import importlib
import sys

SHARED_IMPORTS = "pyarrow.dataset", "pandas", "scipy.sparse", "numba", "taxolake.lake.warehouse"


def main() -> None:
    # Spark's archives would be compiled at each start, and their indexes read again for each task.
    for archive in [place for place in sys.path if place.endswith((".zip", ".jar"))]:
        sys.path.remove(archive)
        sys.path_importer_cache.pop(archive, None)
    if sys.platform == "linux":  # macOS's frameworks don't survive a fork
        for name in SHARED_IMPORTS:
            importlib.import_module(name)
    importlib.import_module("pyspark.daemon").manager()


if __name__ == "__main__":
    main()
