"""`demo`."""

from typing import TYPE_CHECKING, Any

import taxolake
from taxolake.cli.apps import app
from taxolake.cli.command import command, show_result

if TYPE_CHECKING:
    from taxolake.lake.warehouse import Warehouse

NEXT_STEPS = """
Try next (after `source .venv/bin/activate` in a checkout):
  taxolake review demo-new-products --model demo --output review.csv
  taxolake graph query demo jaguar
  taxolake train your-catalog.csv --model shop
  taxolake predict your-new-products.csv --model shop --output categories.csv"""


def _show(result: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return show_result(result, as_json)
    sections = {
        "New products of a synthetic shop, and the categories that the model gave them": result["predictions"],
        "Its scores on them": result["scores"],
        f'taxolake sql "{result["query"]}"': result["query_rows"],
        "A synthetic is-a graph": result["graph"],
        "Its most ambiguous terms": result["ambiguous_terms"],
    }
    for heading, content in sections.items():
        print(f"\n{heading}\n")
        show_result(content, as_json)
    return print(f"\nOpen {result['report']} in a browser for the full report.\n{NEXT_STEPS}")


@command(app, "demo", _show)
def demo(lake: "Warehouse") -> Any:
    """Run everything on built-in synthetic data."""
    return taxolake.demo(lake)
