"""What every command shares: the common options, printing, and errors without a stack trace.

A command's module imports its job inside the function, so that `--help` never loads Spark or NumPy.
"""

import functools
import inspect
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from taxolake.cli.interrupt import exit_on_interrupt
from taxolake.errors import TaxolakeError

Show = Callable[[Any, bool], None]
"""Prints a command's result; the flag is `--json`."""


def _common(name: str, kind: Any, default: Any, *names: str, **details: Any) -> inspect.Parameter:
    option = typer.Option(*names, show_default=False, rich_help_panel="Common options", **details)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, option])


COMMON_OPTIONS = [
    _common(
        "warehouse", str | None, None, help="Path or URI of the tables (default: TAXOLAKE_WAREHOUSE, ./warehouse)."
    ),
    _common("config", Path | None, None, help="A TOML file of settings."),
    _common("assignments", list[str] | None, None, "--set", metavar="NAME=VALUE", help="One setting. Repeatable."),
    _common("as_json", bool, False, "--json", help="Print one JSON value."),
]


def new_app(description: str) -> typer.Typer:
    return typer.Typer(help=description, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def show_result(result: Any, as_json: bool) -> None:
    """JSON, or names and values with a table for each list of rows."""
    if as_json:
        print(json.dumps(result, default=str, ensure_ascii=False))
    else:
        from taxolake.cli.printing import print_result

        print_result(result)


def command(app: typer.Typer, name: str, show: Show = show_result) -> Callable[[Callable[..., Any]], Any]:
    """Register a function whose first parameter is the warehouse (annotated in quotes) and whose result is printed."""

    def register(function: Callable[..., Any]) -> Any:
        @functools.wraps(function)
        def run(
            warehouse: str | None, config: Path | None, assignments: list[str] | None, as_json: bool, **arguments: Any
        ) -> None:
            with _exit_on_error(), exit_on_interrupt():
                from taxolake.lake.failures import plain_errors
                from taxolake.lake.session import is_submitted
                from taxolake.lake.warehouse import Warehouse

                # spark-submit merges standard error into standard output, where progress would spoil the JSON.
                progress = not (as_json and is_submitted())
                settings = dict(map(_assignment, assignments or []))
                with plain_errors():
                    lake = Warehouse(warehouse, config=config, settings=settings, progress=progress)
                    show(function(lake, **arguments), as_json)

        parameters = [*list(inspect.signature(function).parameters.values())[1:], *COMMON_OPTIONS]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(name)(run)
        return function

    return register


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise TaxolakeError(f"--set takes NAME=VALUE, such as linear.passes=4, not {text!r}.")
    try:
        return name.strip(), json.loads(value)
    except ValueError:
        return name.strip(), value


@contextmanager
def _exit_on_error() -> Iterator[None]:
    try:
        yield
    except TaxolakeError as error:
        if os.environ.get("TAXOLAKE_DEBUG"):
            raise
        if not isinstance(error.__cause__, BrokenPipeError):  # as in `taxolake sql ... | head`
            print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(1) from None
