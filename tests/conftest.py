import json
import os
from pathlib import Path

import pytest
from typer.testing import CliRunner

from taxolake import Warehouse
from taxolake.cli import build_app

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
# On tiny inputs the JVM's optimising compiler costs more than it gains. Turning it off would shrink the code cache too.
QUICK_COMPILER = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m"
os.environ.setdefault("SPARK_SUBMIT_OPTS", QUICK_COMPILER)
os.environ.setdefault("TAXOLAKE_SPARK__SHARE_CLASSES", "false")  # or making the archive would outlast the tests


@pytest.fixture(scope="session")
def new_lake(tmp_path_factory):
    """Makes empty warehouses. All share one Spark session, which starts when a test first needs it."""

    def make(settings=None, path=None):
        return Warehouse(path or tmp_path_factory.mktemp("warehouse"), settings=settings, progress=False)

    return make


@pytest.fixture
def lake(new_lake):
    return new_lake()


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the public data sets in ../shared/data, which may not be redistributed")
    return SHARED_DATA


@pytest.fixture(scope="session")
def cli():
    """Runs a command in this process with --json. Returns its value, or its error message with `fails=True`."""

    def run(lake, *arguments, fails=False):
        arguments = [*map(str, arguments), "--warehouse", lake.settings.warehouse, "--json"]
        result = CliRunner().invoke(build_app(), arguments, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result.stderr if fails else json.loads(result.stdout)

    return run
