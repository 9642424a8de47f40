"""The daily loop: `review`, `correct`, `models`, `promote` and `rollback`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import taxolake
from taxolake.cli.apps import app
from taxolake.cli.command import command
from taxolake.cli.data_options import DataArgument, EncodingOption, ModelOption, reads_catalogs

if TYPE_CHECKING:
    from taxolake.lake.warehouse import Warehouse

ModelArgument = Annotated[str, typer.Argument(help="The model's name.", show_default=False)]


@command(app, "review")
@reads_catalogs
def review(
    lake: "Warehouse",
    data: DataArgument,
    model: ModelOption,
    output: Annotated[str | None, typer.Option(help="Also write a .csv file to fill in and give to `correct`.")] = None,
    limit: Annotated[int, typer.Option(help="The most rows to list.")] = 500,
    labels: Annotated[bool, typer.Option("--labels", help="List rows whose own label is probably wrong.")] = False,
    graph: Annotated[str | None, typer.Option(help="Take ambiguous words from this graph alone.")] = None,
    **options: Any,
) -> Any:
    """List the rows that most need a person, into the table `review_queue`."""
    return taxolake.review(lake, data, model=model, output=output, limit=limit, labels=labels, graph=graph, **options)


@command(app, "correct")
def correct(
    lake: "Warehouse",
    file: Annotated[
        str, typer.Argument(help="A file of `review`, with its `decision` column filled in.", show_default=False)
    ],
    model: ModelOption,
    new_categories: Annotated[
        bool, typer.Option("--new-categories", help="Allow categories that the model lacks.")
    ] = False,
    encoding: EncodingOption = "utf-8",
) -> Any:
    """Apply people's decisions. They override predictions now, and join the next training."""
    return taxolake.correct(lake, file, model=model, new_categories=new_categories, encoding=encoding)


@command(app, "models")
def models(lake: "Warehouse", model: Annotated[str | None, typer.Argument(help="Only this model.")] = None) -> Any:
    """List the versions of the classifiers."""
    return taxolake.models(lake, model)


@command(app, "promote")
@reads_catalogs
def promote(
    lake: "Warehouse",
    model: ModelArgument,
    version: Annotated[str, typer.Argument(help="A number, or `latest`.", show_default=False)],
    data: Annotated[
        list[str] | None, typer.Option(help="Labelled rows to compare on, instead of held-out ones.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Promote even a worse version.")] = False,
    if_better: Annotated[
        bool, typer.Option("--if-better", help="A worse version is no error: the live one stays.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only compare, and show what would move.")] = False,
    **options: Any,
) -> Any:
    """Make a version live, unless it is worse on rows that neither version trained on."""
    return taxolake.promote(
        lake, model, version, data=data, force=force, if_better=if_better, dry_run=dry_run, **options
    )


@command(app, "rollback")
def rollback(
    lake: "Warehouse",
    model: ModelArgument,
    to: Annotated[
        int | None, typer.Option(help="Go back to this version. Without it, a second rollback goes no further.")
    ] = None,
) -> Any:
    """Go back to the version that was live before, and repair the published predictions."""
    return taxolake.rollback(lake, model, to=to)
