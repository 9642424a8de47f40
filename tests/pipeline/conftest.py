import shutil

import pytest

import taxolake
from tests.daily import CAMPING, RENAMED, SETTINGS, fill_in, ingest_shop, ingest_titles


@pytest.fixture(scope="session")
def two_versions(new_lake, tmp_path_factory):
    """The model `m`. Between its live version 1 and version 2, people decided two rows and CAMPING was renamed.

    Returns the warehouse, the second training's result, and the review file of the data set `reviewed`.
    """
    lake, folder = new_lake(SETTINGS), tmp_path_factory.mktemp("daily")
    ingest_shop(lake, folder)
    taxolake.train(lake, "shop", model="m")
    ingest_titles(lake, folder, "reviewed", "zorbix stove", "kwyjibo kite", "Qwerty Zxcvb", "qwerty  zxcvb")
    taxolake.review(lake, "reviewed", model="m", output=folder / "review.csv")
    decided = fill_in(folder / "review.csv", {"zorbix stove": CAMPING, "kwyjibo kite": "Toys>Kites"})
    taxolake.correct(lake, decided, model="m", new_categories=True)
    ingest_shop(lake, folder, RENAMED)
    return lake, taxolake.train(lake, "shop", model="m"), folder / "review.csv"


@pytest.fixture
def daily(two_versions, new_lake, tmp_path):
    """A copy of that warehouse."""
    return new_lake(SETTINGS, shutil.copytree(two_versions[0].settings.warehouse, tmp_path / "warehouse"))


@pytest.fixture
def sheet(two_versions, tmp_path):
    """A copy of that review file."""
    return shutil.copy(two_versions[2], tmp_path / "review.csv")
