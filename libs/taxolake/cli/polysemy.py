"""`taxolake polysemy ...`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from taxolake.cli.apps import polysemy_app
from taxolake.cli.command import command
from taxolake.cli.data_options import EncodingOption
from taxolake.cli.graph import Graph

if TYPE_CHECKING:
    from taxolake.lake.warehouse import Warehouse


@command(polysemy_app, "train")
def train(
    lake: "Warehouse",
    graph: Graph,
    senses: Annotated[
        list[str],
        typer.Option(
            metavar="FILE", help="WordNet's index.noun, a DBpedia file or a term<TAB>senses list. Repeatable."
        ),
    ],
    vectors: Annotated[
        str | None, typer.Option(metavar="FILE", help="GloVe or word2vec text. By default trained on the graph.")
    ] = None,
    classifier: Annotated[
        Literal["kernel", "random", "neural", "adaboost", "boosting"],
        typer.Option(help="All but kernel are the paper's."),
    ] = "kernel",
    features: Annotated[
        Literal["topological", "textual", "all"], typer.Option(help="For the paper's classifiers.")
    ] = "all",
    study: Annotated[
        bool, typer.Option("--study", help="Also compare all classifiers, and weigh each feature.")
    ] = False,
    encoding: EncodingOption = "utf-8",
) -> Any:
    """Learn which terms have several senses, and report the five-fold macro F1 beside a baseline's."""
    from taxolake.pipeline.polysemy_train import train_polysemy

    return train_polysemy(
        lake,
        graph,
        senses=senses,
        vectors=vectors,
        classifier=classifier,
        features=features,
        study=study,
        encoding=encoding,
    )


@command(polysemy_app, "score")
def score(lake: "Warehouse", graph: Graph) -> Any:
    """Write every term's probability of being ambiguous to `polysemy`, and estimate their share."""
    from taxolake.pipeline.polysemy_score import score_polysemy

    return score_polysemy(lake, graph)
