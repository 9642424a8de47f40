import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(tmp_path, *arguments, **environment):
    command = [sys.executable, "-c", "from taxolake.cli import main; main()", *map(str, arguments)]
    return subprocess.run(
        command, cwd=tmp_path, env={"PATH": "/usr/bin:/bin"} | environment, capture_output=True, text=True
    )


def test_help_loads_neither_spark_nor_numpy():
    check = (
        "import sys, taxolake.cli as c; c.build_app(); assert not {'pyspark', 'numpy', 'pyarrow'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train", "x", "--model", "m", "--set", "linear.pases=4"], "linear.pases: no such setting"),
        (["train", "x", "--model", "m", "--set", "linear.passes=0"], "linear.passes: Input should be greater than 0"),
        (["train", "x", "--model", "m", "--config", "missing.toml"], "Can't read the settings file"),
        (["train", "x", "--model", "m", "--method", "magic"], "The methods: linear"),
        (["train", "x", "--model", "m"], "neither a file nor a data set"),
        (["predict", "x", "--model", "m"], "has no model 'm'"),
        (["predict", "x", "--model", "m", "--output", "o.xlsx"], "must end in .tsv"),
    ],
)
def test_mistakes_get_one_line(lake, cli, arguments, message):
    error = cli(lake, *arguments, fails=True)
    assert message in error
    assert error.count("\n") == 1


def test_missing_java_gets_one_line(tmp_path):
    result = run(tmp_path, "sql", "select 1", JAVA_HOME=str(tmp_path))
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert "install Java 17" in result.stderr


def test_jars_that_cannot_be_fetched_get_one_line(tmp_path):
    settings = ["--set", f"spark.repository={tmp_path.as_uri()}", "--set", f"spark.jar_cache={tmp_path}"]
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "java").touch(mode=0o755)
    result = run(tmp_path, "sql", "select 1", *settings, JAVA_HOME=str(tmp_path))
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "TAXOLAKE_SPARK__REPOSITORY" in result.stderr


def test_the_generated_docs_are_current():
    for name, text in runpy.run_path(str(ROOT / "docs" / "generate.py"))["pages"]().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == text, "run `make docs`"
