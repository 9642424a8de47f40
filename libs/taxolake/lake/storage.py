"""Where a path or URI lives, told alike to pyarrow, to the Delta log's writer and to Spark."""

import os
from dataclasses import dataclass, field
from urllib.parse import unquote

from pyarrow import fs

from taxolake.errors import TaxolakeError
from taxolake.lake.conditional_put import require_conditional_put
from taxolake.lake.folder import Folder

# Hadoop's name for each S3 setting, and the AWS variable that says the same.
_S3_NAMES = {
    "fs.s3a.endpoint": "AWS_ENDPOINT_URL",
    "fs.s3a.endpoint.region": "AWS_REGION",
    "fs.s3a.access.key": "AWS_ACCESS_KEY_ID",
    "fs.s3a.secret.key": "AWS_SECRET_ACCESS_KEY",
    "fs.s3a.session.token": "AWS_SESSION_TOKEN",
}


@dataclass(frozen=True)
class Location:
    folder: Folder
    delta_options: dict[str, str] = field(default_factory=dict, repr=False)
    hadoop_options: dict[str, str] = field(default_factory=dict, repr=False)
    _probed: set[str] = field(default_factory=set, repr=False, compare=False)

    def require_safe_commits(self) -> None:
        """Refuse an S3 server on which commits can overwrite each other. Amazon's, the default, is known to be safe."""
        if (endpoint := self.delta_options.get("AWS_ENDPOINT_URL")) and endpoint not in self._probed:
            require_conditional_put(self.folder, self.delta_options)
            self._probed.add(endpoint)


def locate(place: str | os.PathLike[str], spark_properties: dict[str, str]) -> Location:
    scheme, separator, path = os.fspath(place).partition("://")
    if not separator or scheme == "file":
        local = unquote(path) if separator else os.path.expanduser(place)
        return Location(Folder(fs.LocalFileSystem(), os.path.abspath(local)))
    if scheme not in ("s3", "s3a"):
        raise TaxolakeError(f"Can't use {place}: give a path, a file:// URI or an s3a:// URI.")
    aws = {
        variable: value
        for name, variable in _S3_NAMES.items()
        if (value := spark_properties.get(f"spark.hadoop.{name}") or os.environ.get(variable))
    }
    if region := os.environ.get("AWS_DEFAULT_REGION"):
        aws.setdefault("AWS_REGION", region)
    hadoop, delta = {}, {"conditional_put": "etag"}  # what makes several drivers safe
    if endpoint := aws.get("AWS_ENDPOINT_URL"):
        if "://" not in endpoint:  # Hadoop takes a bare host name
            plain = spark_properties.get("spark.hadoop.fs.s3a.connection.ssl.enabled", "").lower() == "false"
            endpoint = aws["AWS_ENDPOINT_URL"] = f"{'http' if plain else 'https'}://{endpoint}"
        aws.setdefault("AWS_REGION", "us-east-1")
        hadoop["fs.s3a.path.style.access"] = "true"
        delta["AWS_ALLOW_HTTP"] = str(endpoint.startswith("http://")).lower()
    hadoop |= {name: aws[variable] for name, variable in _S3_NAMES.items() if variable in aws}
    filesystem = fs.S3FileSystem(
        endpoint_override=endpoint,
        region=aws.get("AWS_REGION"),
        access_key=aws.get("AWS_ACCESS_KEY_ID"),
        secret_key=aws.get("AWS_SECRET_ACCESS_KEY"),
        session_token=aws.get("AWS_SESSION_TOKEN"),
    )
    return Location(Folder(filesystem, path.rstrip("/"), "s3a"), aws | delta, hadoop)
