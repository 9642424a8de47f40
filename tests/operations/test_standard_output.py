import json

import pytest

from tests.operations import processes

pytestmark = pytest.mark.slow
FULL_CODE_CACHE = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=3m -XX:-UseCodeCacheFlushing"


@pytest.mark.parametrize("command", [["taxolake", "sql"], processes.spark_submit("sql.py")], ids=["command", "submit"])
def test_the_jvms_warnings_stay_out_of_the_json(command, tmp_path):
    variables = processes.environment(_JAVA_OPTIONS=FULL_CODE_CACHE)
    done = processes.run([*command, "select 1 as one", "--json"], cwd=tmp_path, env=variables)
    assert "CodeCache is full" in done.stderr
    assert json.loads(done.stdout) == [{"one": 1}]
