import pytest

import taxolake
from taxolake import TaxolakeError
from taxolake.pipeline.output_file import check_output
from tests.daily import ingest_titles, write_titles


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in "data/2026", "table/_delta_log", "elsewhere", "data-out":
        (tmp_path / folder).mkdir(parents=True)
    write_titles(tmp_path / "data/a.csv", "mug")
    links = {
        "alias": "data",
        "alias.csv": "data/a.csv",
        "data/linked": "elsewhere",
        "data/loop": "data",
        "data/latest.csv": "latest.csv",
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)


@pytest.mark.parametrize("job", [taxolake.predict, taxolake.review])
@pytest.mark.parametrize(
    ("data", "output"),
    [
        ("data/", "data/out.csv"),
        ("data", "data/2026/new/out.csv"),
        (".", "out.csv"),
        ("table", "table/out.csv"),
        ("alias", "data/out.csv"),
        ("data", "alias/out.csv"),
        ("data", "data-out/../data/out.csv"),
        ("data", "elsewhere/out.csv"),
        ("data", "latest.csv"),
        ("data/a.csv", "alias.csv"),
        ("data/*.csv", "alias/out.csv"),
        ("d*a", "data/out.csv"),
        ("data/**/*.csv", "data/2026/out.csv"),
        (["alias.csv", "table"], "table/out.csv"),
    ],
)
def test_an_output_inside_an_input_is_refused(lake, job, data, output):
    with pytest.raises(TaxolakeError, match=r"inside the input|overwrite the input"):
        job(lake, data, model="m", output=output)


def test_an_output_may_not_replace_the_taxonomy(lake):
    with pytest.raises(TaxolakeError, match="overwrite the input"):
        taxolake.predict(lake, "table", model="m", taxonomy="data/a.csv", output="data/a.csv")


@pytest.mark.parametrize(
    ("data", "output"),
    [
        ("data", "data-out/out.csv"),
        ("data/a.csv", "data/out.csv"),
        ("*.csv", "data-out/out.csv"),
        ("table", "table/o.csv"),
    ],
)
def test_an_output_beside_an_input_or_in_a_folder_that_is_named_like_a_data_set_is_allowed(
    lake, tmp_path, data, output
):
    ingest_titles(lake, tmp_path, "table", "mug")
    assert check_output(lake, output, [".csv"], data, None) is None
