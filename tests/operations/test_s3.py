"""Several drivers on one S3 warehouse. tests/operations/test_cluster.py runs every job on one."""

import contextlib
import subprocess
import sys
import threading
from dataclasses import replace
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pytest

from taxolake import TaxolakeError, Warehouse, maintain, runs
from taxolake.lake.model_store import ModelStore
from taxolake.lake.tables import ALL_TABLES
from taxolake.lake.tables.catalog import TRAINING_TEXTS
from tests.operations import processes
from tests.operations.conftest import BUCKET, KEY, REGION, SECRET
from tests.operations.samples import rows

pytestmark = pytest.mark.slow

WRITER = """
import sys
import numpy as np, pyarrow as pa
from taxolake import Warehouse
from taxolake.lake.model_store import ModelContents, ModelStore
from taxolake.lake.tables.catalog import TRAINING_TEXTS

lake, writer = Warehouse(sys.argv[1]), int(sys.argv[2])
print("ready", flush=True)
input()
for turn in range(5):
    number = 5 * writer + turn
    lake.slice(TRAINING_TEXTS, artifact="shared").append(pa.table({"text_hash": [number]}))
    contents = ModelContents({"number": number}, {"array": np.full(3, number)})
    ModelStore(lake).save("shop", contents, method="linear", trained_on="shop", summary={}, live=True)
"""


def test_the_server_listens_on_loopback_and_honours_conditional_puts(s3):
    assert processes.listening_addresses(s3.process) == {"127.0.0.1"}
    curl = ["curl", "--silent", "--noproxy", "*", "--aws-sigv4", f"aws:amz:{REGION}:s3", "--user", f"{KEY}:{SECRET}"]
    curl += ["--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD", f"{s3.endpoint}/{BUCKET}/once"]
    put = [*curl, "--request", "PUT", "--header", "If-None-Match: *", "--write-out", "%{http_code}", "--data"]
    assert [processes.output_of([*put, body])[-3:] for body in ("first", "second")] == ["200", "412"]
    assert processes.output_of(curl) == "first"


def test_racing_drivers_neither_lose_nor_double_a_commit(s3):
    lake = s3.new_lake()
    options = {"env": processes.environment(**s3.variables), "stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with contextlib.ExitStack() as stack:
        commands = ([sys.executable, "-c", WRITER, lake.settings.warehouse, writer] for writer in range(4))
        writers = [stack.enter_context(processes.started(command, **options)) for command in commands]
        assert [writer.stdout.readline() for writer in writers] == [b"ready\n"] * 4
        for writer in writers:
            writer.stdin.write(b"\n")
            writer.stdin.flush()
        assert [writer.wait(processes.PATIENCE) for writer in writers] == [0] * 4
    assert sorted(row["text_hash"] for row in rows(lake, TRAINING_TEXTS)) == list(range(20))
    store = ModelStore(lake)
    versions = store.versions("shop")
    assert [(row["version"], row["live"]) for row in versions] == [(n, n == 20) for n in range(1, 21)]
    assert sorted(store.load(version).description["number"] for version in versions) == list(range(20))


@contextlib.contextmanager
def without_conditional_puts(s3, answer=None):
    """The same server behind a proxy that gives `answer` to If-None-Match, or else overwrites in spite of it."""

    class Proxy(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if "If-None-Match" in self.headers and answer:
                return self.send_error(answer)
            with contextlib.closing(HTTPConnection(s3.endpoint.removeprefix("http://"))) as server:
                server.request(self.command, self.path, body, dict(self.headers))
                response = server.getresponse()
                content, overwrites = response.read(), response.status == 412
            self.send_response(200 if overwrites else response.status)
            for name, value in [("ETag", '"0"')] if overwrites else response.getheaders():
                if name != "Transfer-Encoding":
                    self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(b"" if overwrites else content)

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever).start()
        try:
            yield replace(s3, endpoint=f"http://127.0.0.1:{proxy.server_port}")
        finally:
            proxy.shutdown()


@pytest.mark.parametrize(("answer", "message"), [(None, "ignores If-None-Match"), (501, "conditional write.*501")])
def test_a_server_without_conditional_puts_is_read_but_never_written(s3, answer, message):
    safe = s3.new_lake()
    safe.slice(TRAINING_TEXTS, artifact="a").replace(pa.table({"text_hash": [1]}))
    files = [entry.path for entry in safe.location.folder.list(recursive=True)]
    with without_conditional_puts(s3, answer) as unsafe:
        lake = safe.with_settings({"spark.properties": unsafe.properties})
        for write in lambda: maintain(lake), lake.slice(TRAINING_TEXTS, artifact="a").clear:
            with pytest.raises(TaxolakeError, match=message):
                write()
        assert rows(lake, TRAINING_TEXTS) == [{"artifact": "a", "text_hash": 1}]
    assert [entry.path for entry in safe.location.folder.list(recursive=True)] == files


IN_THE_USERS_SESSION = """
import os, sys
import pyarrow as pa
import taxolake
from taxolake.lake.session import start_spark
from taxolake.lake.tables.catalog import TRAINING_TEXTS
from tests.operations.samples import scatter

lake = taxolake.Warehouse(sys.argv[1], progress=False)
own = {"endpoint": os.environ["AWS_ENDPOINT_URL"], "access.key": "own", "secret.key": "own"}
spark = start_spark(lake.settings.spark, metastore=True)
hadoop = spark.sparkContext._jsc.hadoopConfiguration()
for name, value in own.items():
    hadoop.set(f"fs.s3a.{name}", value)

def settings():
    return dict(hadoop.getPropsWithPrefix("fs.s3a.")), spark.sql("set").where("key like 'fs.%'").collect()

before, target = settings(), lake.slice(TRAINING_TEXTS, artifact="a")
target.replace(pa.table({"text_hash": range(40)}))
scatter(target, 40)  # so many that tasks list them
print(taxolake.maintain(lake)["files_merged"])
print(taxolake.sql(lake, "select sum(text_hash) from training_texts").first()[0])
print(taxolake.register(lake)["added"])
print(settings() == before)
"""


def test_jobs_work_in_a_session_with_other_keys_and_leave_its_hadoop_settings_as_they_were(s3, tmp_path):
    variables = processes.environment(
        **s3.variables, PYTHONPATH=processes.ROOT, SPARK_SUBMIT_OPTS=processes.QUICK_COMPILER
    )
    command = [sys.executable, "-c", IN_THE_USERS_SESSION, s3.new_lake().settings.warehouse]
    printed = processes.output_of(command, env=variables, cwd=tmp_path)
    assert printed.split() == ["40", "780", str(len(ALL_TABLES)), "True"]


def test_a_wrong_key_is_a_plain_error_that_keeps_the_secret(s3):
    properties = s3.properties | {"spark.hadoop.fs.s3a.secret.key": "wrong-secret"}
    lake = Warehouse(f"s3a://{BUCKET}/warehouse", settings={"spark.properties": properties})
    with pytest.raises(TaxolakeError, match=BUCKET) as refusal:
        runs(lake)
    assert "wrong-secret" not in str(refusal.value)
