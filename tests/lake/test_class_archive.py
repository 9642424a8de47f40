import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from taxolake.lake import jars


@pytest.mark.slow
def test_the_first_run_leaves_an_archive_that_the_next_starts_from(lake, tmp_path):
    (cache := tmp_path / "my cache").mkdir()
    for jar in jars.fetch(jars.DELTA, lake.settings.spark):
        (cache / jar.name).symlink_to(jar)
    environment = os.environ | {"TAXOLAKE_SPARK__JAR_CACHE": str(cache), "TAXOLAKE_SPARK__SHARE_CLASSES": "true"}

    environment["_JAVA_OPTIONS"] = "-Xlog:class+load:file=loaded.log"

    def loaded_classes():
        command = [Path(sys.executable).with_name("taxolake"), "sql", "select 1 as one", "--json"]
        assert json.loads(subprocess.check_output(command, cwd=tmp_path, env=environment)) == [{"one": 1}]
        return (tmp_path / "loaded.log").read_text()

    loaded_classes()
    deadline = time.monotonic() + 600
    while not list(cache.glob("*.jsa")) or any(entry.is_dir() for entry in cache.iterdir()):
        assert time.monotonic() < deadline
        time.sleep(1)
    assert "SparkContext source: shared objects file (top)" in loaded_classes()
    [archive] = cache.glob("*.jsa")
    archive.unlink()
    archive.write_bytes(b"damaged")
    assert "SparkContext source: file:" in loaded_classes()
