"""The command line: arguments in, results out, no logic."""

import pkgutil
import sys
from importlib import import_module

import typer

from taxolake.cli.apps import app


def build_app() -> typer.Typer:
    for module in pkgutil.iter_modules(__path__):
        import_module(f"{__name__}.{module.name}")
    return app


def main(*command: str) -> None:
    """Run the process's arguments, after `command`: a script in jobs/ calls `main("train")`."""
    build_app()([*command, *sys.argv[1:]], prog_name="taxolake")
