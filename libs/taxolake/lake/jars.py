"""The JARs that Spark needs beyond its own: their coordinates, stated here alone, and their cache."""

import hashlib
import os
import shutil
import urllib.request
import zipfile
from dataclasses import dataclass
from http.client import HTTPException
from pathlib import Path

from pyspark.find_spark_home import _find_spark_home

from taxolake.errors import TaxolakeError
from taxolake.settings.runtime import SparkSettings


@dataclass(frozen=True)
class Library:
    probe: str
    """A class that is present when the cluster already has the library."""
    checksums: dict[str, str]
    """SHA-256 by Maven coordinates, for exactly the JARs that our jobs load."""


DELTA = Library(
    "io.delta.sql.DeltaSparkSessionExtension",
    {
        "io.delta:delta-spark_2.12:3.3.3": "4912bf902a1c453aba3bd838ff212dedd357155212f9bb37a6b47d97f2827ebc",
        "io.delta:delta-storage:3.3.3": "45ad193053fd30cebe6d9ab1889873cde39b223a0f210e00ebee8b6642476901",
    },
)
GRAPHFRAMES = Library(
    "org.graphframes.GraphFrame",
    {
        "io.graphframes:graphframes-spark3_2.12:0.11.0": (
            "c55c33315eab1cdfbd9017ed67a659b1c8f2b851818447ea17dd4f605f2a6c91"
        ),
        "io.graphframes:graphframes-graphx-spark3_2.12:0.11.0": (
            "169fe4778aafb1dab84697f46ef85660677192edf8ea657eacc8794566eb4955"
        ),
    },
)
_AWS_CORE = {
    "com.amazonaws:aws-java-sdk-core:1.12.262": "06fed99f929c389e168278c1b111aaf1afb270d07202fbbce92e73d1e4279678"
}
# Without TensorFlow, ONNX, OpenVINO and llama.cpp, which no annotator of ours uses.
SPARK_NLP = Library(
    "com.johnsnowlabs.nlp.DocumentAssembler",
    {
        "com.johnsnowlabs.nlp:spark-nlp_2.12:5.5.3": "f601b0b434ef80d6596bf4a95bfb1b3ba2c1893f40734d6f5af302d1332f584a",
        "com.typesafe:config:1.4.2": "0076c249b4387d8369146528fd5dacb3efba098dc02ecf9ac81debdfc2e12fd5",
        **_AWS_CORE,
    },
)
# The parts of the AWS SDK that hadoop-aws links to: 5 MB that every job sends to every executor, not the bundle's 280.
S3 = Library(
    "org.apache.hadoop.fs.s3a.S3AFileSystem",
    {
        "org.apache.hadoop:hadoop-aws:3.3.4": "53f9ae03c681a30a50aa17524bd9790ab596b28481858e54efd989a826ed3a4a",
        "com.amazonaws:aws-java-sdk-s3:1.12.262": "a0cb7580178bc0d4d3558295a5bb890008478da8a6b3241989c71238b0ed3be5",
        "com.amazonaws:aws-java-sdk-kms:1.12.262": "c00f5ae7b334255f661d85512e7203af9523a04fb65d0c431c2eea2003ed8ae2",
        "com.amazonaws:aws-java-sdk-sts:1.12.262": "659f48d8ebc02025c5042cc4b925f62610e81f334498f1b9e7a271ce20ecbcae",
        "com.amazonaws:aws-java-sdk-dynamodb:1.12.262": (
            "7af4ba06d0d9b3c2ab435089caecd0567810d203aa285f7aa72861f1964d442e"
        ),
        **_AWS_CORE,
    },
)
LIBRARIES = {"delta": DELTA, "graphframes": GRAPHFRAMES, "spark-nlp": SPARK_NLP, "s3": S3}


def fetch(library: Library, settings: SparkSettings) -> list[Path]:
    """The library's JARs on this machine. Only the first call needs the network."""
    return [_fetch_jar(coordinates, checksum, settings) for coordinates, checksum in library.checksums.items()]


def _fetch_jar(coordinates: str, checksum: str, settings: SparkSettings) -> Path:
    group, artifact, version = coordinates.split(":")
    jar = settings.jar_cache.expanduser().absolute() / f"{artifact}-{version}.jar"
    if jar.exists():
        return jar
    partial = jar.with_suffix(f".{os.getpid()}.partial")
    try:
        repository = settings.repository or _sparks_repository()
        url = "/".join([repository.rstrip("/"), *group.split("."), artifact, version, jar.name])
        jar.parent.mkdir(parents=True, exist_ok=True)
        with urllib.request.urlopen(url, timeout=60) as response, partial.open("w+b") as file:
            shutil.copyfileobj(response, file)
            file.seek(0)
            if hashlib.file_digest(file, "sha256").hexdigest() != checksum:
                raise ValueError("its checksum is wrong")
        return partial.replace(jar)
    except (OSError, ValueError, HTTPException) as error:
        partial.unlink(missing_ok=True)
        raise TaxolakeError(
            f"Can't fetch {coordinates} ({error}): set TAXOLAKE_SPARK__REPOSITORY to a Maven mirror that you can "
            f"reach, or copy {jar.name} into {jar.parent}."
        ) from error


def _sparks_repository() -> str:
    """The one that `spark-submit --packages` would use, as the Ivy inside Spark states it."""
    for ivy in Path(_find_spark_home(), "jars").glob("ivy-*.jar"):
        for line in zipfile.Path(ivy, "org/apache/ivy/core/settings/repository.properties").read_text().splitlines():
            if line.startswith("ivy.ibiblio.default.artifact.root"):
                return line.partition("=")[2].strip()
    raise ValueError("this Spark names no default repository")
