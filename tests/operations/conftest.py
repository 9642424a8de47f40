import json
import os
import shutil
import uuid
from dataclasses import dataclass

import pytest
from pyarrow import fs

from taxolake import Warehouse
from tests.operations import processes
from tests.operations.samples import write_inputs

KEY, SECRET, REGION, BUCKET = "test-key", "test-secret", "us-east-1", "lake"


@dataclass(frozen=True)
class S3:
    endpoint: str
    process: object

    @property
    def variables(self):
        names = "AWS_ENDPOINT_URL", "AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"
        return dict(zip(names, (self.endpoint, REGION, KEY, SECRET), strict=True))

    @property
    def properties(self):
        names = "endpoint", "endpoint.region", "access.key", "secret.key"
        return {
            f"spark.hadoop.fs.s3a.{name}": value for name, value in zip(names, self.variables.values(), strict=True)
        }

    def new_lake(self):
        uri = f"s3a://{BUCKET}/{uuid.uuid4().hex}"
        return Warehouse(uri, settings={"spark.properties": self.properties}, progress=False)


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    return write_inputs(tmp_path_factory.mktemp("inputs"))


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """A SeaweedFS server with one bucket."""
    weed = shutil.which("weed", path=os.pathsep.join([str(processes.ROOT / ".venv-s3" / "bin"), os.environ["PATH"]]))
    processes.require(weed, "needs SeaweedFS: run `make s3-server`")
    folder = tmp_path_factory.mktemp("s3")
    user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "users.json").write_text(json.dumps({"identities": [user]}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, processes.free_ports(len(names)), strict=True))
    options = ports | {
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "dir": ".",
        "master.telemetry": "false",
        "master.peers": "none",
        "master.volumeSizeLimitMB": 256,
        "volume.max": 30,
        "volume.minFreeSpace": "100MiB",
        "filer.localSocket": "filer.sock",
        "s3.localSocket": "s3.sock",
        "s3.config": "users.json",
        "s3.port.iceberg": 0,
    }
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"

    def takes_writes():
        try:
            client.create_dir(BUCKET)
            with client.open_output_stream(f"{BUCKET}/ready") as file:
                return file.write(b"ready")
        except OSError:
            return False

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.delenv("AWS_SESSION_TOKEN", raising=False)
        client = fs.S3FileSystem(
            endpoint_override=endpoint, region=REGION, access_key=KEY, secret_key=SECRET, allow_bucket_creation=True
        )
        command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
        with processes.server(
            command, folder / "log", takes_writes, cwd=folder, env=processes.environment()
        ) as process:
            yield S3(endpoint, process)
