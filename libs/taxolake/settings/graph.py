"""Settings of the graph jobs."""

from pydantic import Field, PositiveInt

from taxolake.settings.methods import SkipGramSettings
from taxolake.settings.section import Section


class GraphSettings(Section):
    partitions: PositiveInt | None = Field(None, le=10_000)
    """Tasks in each step of `graph build` and `graph features`. By default it follows the data's size; the tables are
    the same for any number."""
    max_training_terms: int = Field(32_000, ge=20)
    """The most labelled terms, both classes together, that `polysemy train` samples."""
    word_vectors: SkipGramSettings = SkipGramSettings(min_count=2)
    """The word2vec that `polysemy train` fits on the graph's own terms when it has no `--vectors`."""
