"""The command line: arguments in, results out, no logic."""

import io
import pkgutil
import sys
from importlib import import_module

import typer

from taxolake.cli.apps import app
from taxolake.cli.interrupt import exit_on_interrupt


def build_app() -> typer.Typer:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return app


def main(*command: str) -> None:
    """Run the process's arguments, after `command`: a script in jobs/ calls `main("train")`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # results hold users' text, whatever the locale
    with exit_on_interrupt():
        commands = build_app()
    commands([*command, *sys.argv[1:]], prog_name="taxolake")
