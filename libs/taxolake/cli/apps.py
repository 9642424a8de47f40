"""The command tree. Each module beside this one registers its commands here."""

from taxolake.cli.command import new_app

app = new_app("Sort catalogs into a category hierarchy, and find the ambiguous terms of is-a graphs.")
ingest_app = new_app("Read files into the warehouse.")
graph_app = new_app("Build, measure, query and export an is-a graph.")
polysemy_app = new_app("Find the ambiguous terms of a graph.")
app.add_typer(ingest_app, name="ingest")
app.add_typer(graph_app, name="graph")
app.add_typer(polysemy_app, name="polysemy")
