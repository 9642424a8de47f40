"""The argument and options of every command that takes DATA."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

DataArgument = Annotated[
    list[str],
    typer.Argument(metavar="DATA...", help="A data set's name, a Delta table's path, or files.", show_default=False),
]
ModelOption = Annotated[str, typer.Option("--model", help="A model's name, or name@version.", show_default=False)]
EncodingOption = Annotated[str, typer.Option(help="The files' text encoding.", rich_help_panel="Reading files")]


def _option(name: str, kind: Any, flag: str, description: str) -> inspect.Parameter:
    option = typer.Option(flag, help=description, show_default=False, rich_help_panel="Reading files")
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )


_OPTIONS = [
    _option(
        "text_columns",
        list[str],
        "--text-column",
        "A column of text, by name or, without a header, by number. Repeatable.",
    ),
    _option("label_columns", list[str], "--label-column", "The column of labels. Repeat it for one column a level."),
    _option("id_column", str, "--id-column", "The column of ids. Without one, a row's id is its position."),
    _option("group_column", str, "--group-column", "The column that variants of one product share."),
    _option("label_separator", str, "--label-separator", "What stands between several labels in one cell, such as |."),
    _option("taxonomy", str, "--taxonomy", "A file of the categories: an edge list or a list of paths."),
    _option("encoding", str, "--encoding", "The files' text encoding (default: utf-8)."),
]


def reads_catalogs(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adds the options of `CatalogOptions` to a command that ends in `**options`, which gets those that were given."""
    names = {option.name for option in _OPTIONS}

    @functools.wraps(function)
    def run(*args: Any, **arguments: Any) -> Any:
        return function(*args, **{name: value for name, value in arguments.items() if value or name not in names})

    own = list(inspect.signature(function).parameters.values())[:-1]
    run.__signature__ = inspect.Signature([*own, *_OPTIONS])  # type: ignore[attr-defined]
    return run
