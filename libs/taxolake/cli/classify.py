"""`ingest catalog`, `train`, `predict` and `evaluate`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import taxolake
from taxolake.cli.apps import app, ingest_app
from taxolake.cli.command import command
from taxolake.cli.data_options import DataArgument, ModelOption, reads_catalogs

if TYPE_CHECKING:
    from taxolake.lake.warehouse import Warehouse


@command(ingest_app, "catalog")
@reads_catalogs
def ingest_catalog(
    lake: "Warehouse",
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="CSV, TSV, JSON Lines, Parquet or Delta; or folders.")
    ],
    name: Annotated[str, typer.Option(help="The data set's name.", show_default=False)],
    append: Annotated[
        bool, typer.Option("--append", help="Add to the data set, updating rows with the same id.")
    ] = False,
    as_of: Annotated[
        str | None, typer.Option(metavar="TIME", help="When the files were true. Rows of a later time stay.")
    ] = None,
    **options: Any,
) -> Any:
    """Read titles or documents, with or without labels, into a data set."""
    return taxolake.ingest_catalog(lake, files, name=name, append=append, as_of=as_of, **options)


@command(app, "train")
@reads_catalogs
def train(
    lake: "Warehouse",
    data: DataArgument,
    model: Annotated[str, typer.Option(help="The model's name.", show_default=False)],
    method: Annotated[str, typer.Option(help="See docs/methods.md.")] = "linear",
    promote: Annotated[bool, typer.Option("--promote", help="Make the new version live without comparing it.")] = False,
    encoder: Annotated[
        str | None, typer.Option(help="Add a pretrained sentence encoder: a hub name or a folder.")
    ] = None,
    multi_label: Annotated[
        bool | None,
        typer.Option("--multi-label/--single-label", help="Several labels a row, or one. By default the rows decide."),
    ] = None,
    **options: Any,
) -> Any:
    """Train a new version of a model. The first version is live."""
    return taxolake.train(
        lake, data, model=model, method=method, promote=promote, encoder=encoder, multi_label=multi_label, **options
    )


@command(app, "predict")
@reads_catalogs
def predict(
    lake: "Warehouse",
    data: DataArgument,
    model: ModelOption,
    output: Annotated[
        str | None, typer.Option(help="Also write a .tsv, .csv, .jsonl or .parquet file, in input order.")
    ] = None,
    top_k: Annotated[int, typer.Option(help="Candidates to keep for each row.")] = 1,
    precision: Annotated[
        str | None,
        typer.Option(
            metavar="SHARE|none",
            help="Accept only what is right this often, such as 0.95. The data set remembers it until `none`.",
        ),
    ] = None,
    **options: Any,
) -> Any:
    """Categorise rows, into `predictions` if the version is live. Only new or changed rows are scored."""
    return taxolake.predict(lake, data, model=model, output=output, top_k=top_k, precision=precision, **options)


@command(app, "evaluate")
@reads_catalogs
def evaluate(lake: "Warehouse", data: DataArgument, model: ModelOption, **options: Any) -> Any:
    """Score a model on labelled rows. The table `metrics` also gets each category's figures."""
    return taxolake.evaluate(lake, data, model=model, **options)
