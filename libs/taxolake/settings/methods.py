"""Settings of the papers' methods and of the feature tables. conf/ holds each paper's own values."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from taxolake.settings.section import Section

Split = Literal["words", "spaces"]
Batching = Literal["single-sample", "mini-batch", "stratified", "balanced"]


class BagOfWordsSettings(Section):
    split: Split = "words"
    """`words`: runs of letters and digits. `spaces`: whatever stands between spaces. Both ignore letter case."""
    min_count: PositiveInt = 2
    """Words in fewer texts than this are dropped."""
    frequent_share: float = Field(default=0.01, gt=0, le=1)
    """A word is frequent if this share of the texts has it, averaged over the trees."""
    even_spread: float = Field(default=0.95, gt=0, le=1)
    """A frequent word is dropped if the entropy of its shares in the trees is this part of the greatest possible."""


class SkipGramSettings(Section):
    engine: Literal["taxolake", "spark-nlp"] = "taxolake"
    """`spark-nlp` is Spark NLP's Word2Vec, which is MLlib's: slower, with a hierarchical softmax."""
    dimension: int = Field(default=100, ge=1, le=2000)
    """Length of a word's vector."""
    min_count: PositiveInt = 2
    """Words that occur less often get no vector."""
    window: int = Field(default=5, ge=1, le=100)
    """How far from a word its context reaches."""
    negatives: int = Field(default=5, ge=1, le=100)
    """Noise words for each word."""
    passes: PositiveInt | None = None
    """Passes over the corpus. By default as many as fit in 10 million words, from 2 to 30."""
    learning_rate: float = Field(default=0.1, gt=0, le=0.2)
    """At the start; it falls linearly to zero. `spark-nlp` keeps its own."""


class Word2VecSettings(SkipGramSettings):
    split: Split = "words"
    """As `bag_of_words.split`."""


class StemVectorSettings(SkipGramSettings):
    dimension: int = Field(default=50, ge=1, le=2000)
    """Length of a stem's vector."""


class DocumentSettings(Section):
    stemmer: Literal["porter", "lancaster", "none"] = "porter"
    """Spark NLP's Porter stemmer, NLTK's Lancaster stemmer, or none. Both are for English."""
    remove_stop_words: bool = True
    """Whether to drop Spark's English stop words."""


class NetworkSettings(Section):
    epochs: PositiveInt | None = None
    """Passes over the rows. By default more for a small set than for a large one: see docs/methods.md."""
    batch_size: PositiveInt = 128
    """Rows in a batch."""
    optimizer: Literal["adam", "rmsprop"] = "adam"
    """RMSprop has a momentum of 0.9."""
    learning_rate: PositiveFloat = 0.004
    """The greatest step size."""
    anneal: bool = True
    """Whether the step size warms up and then falls to zero, instead of staying constant."""
    l2: NonNegativeFloat = 0.0
    """Weight of the L2 penalty on the layers."""
    dropout: float = Field(default=0.2, ge=0, lt=1)
    """Share of the inputs that is dropped in training."""
    tune_vectors: bool = True
    """Whether training also adjusts the word vectors."""
    device: Literal["auto", "cpu"] = "auto"
    """`auto` trains on the executor's GPU if it has one."""


class TwoStepSettings(NetworkSettings):
    first_step: Literal["network", "forest"] = "network"
    """What picks the tree in `two-step-forest`."""
    hidden: PositiveInt = 256
    """Width of the hidden layers."""
    hard_tree_slots: PositiveInt = 16
    """`two-step-neural` gives ResNet-50 to a tree whose path code has this many slots or more."""
    resnet_width: PositiveInt = 8
    """Channels of ResNet-50's first layer; the original has 64."""
    network_levels: int = Field(default=2, ge=2)
    """`two-step-hybrid` uses networks down to this level, and forests below it."""


class ForestSettings(Section):
    trees: PositiveInt = 150
    """Trees in each parent node's forest."""
    max_rows_per_tree: PositiveInt = 20_000
    """Caps a tree's bootstrap sample, and with it the tree's size."""


class LevelSettings(NetworkSettings):
    batching: Batching = "mini-batch"
    """How batches are drawn. `stratified` and `balanced` go by the categories of the second level."""
    length_quantile: Annotated[float, Field(gt=0, le=1)] | Literal["mean"] = 0.95
    """Texts are cut to the length that this share of them does not pass, or to their `mean` length."""
    windows: tuple[PositiveInt, ...] = Field(default=(1, 2, 3), min_length=1)
    """Widths of the convolutions, in words."""
    filters: PositiveInt = 100
    """Features from each window."""
    min_hidden: PositiveInt = 128
    """A level's hidden layer has two units for each of its categories, but at least this many."""
    max_hidden: PositiveInt = 300
    """And at most this many."""
    max_pooled: PositiveInt = 32
    """The most filters in a shared pooling layer of `spl`."""


class HrSvmSettings(Section):
    cost: PositiveFloat = 1.0
    """The SVMs' cost of errors."""
    folds: int = Field(default=3, ge=2, le=10)
    """Folds of the cross-validation that tunes each node's threshold."""


class PaperSettings(Section):
    """Each field here is a top-level section of the settings."""

    bag_of_words: BagOfWordsSettings = BagOfWordsSettings()
    word2vec: Word2VecSettings = Word2VecSettings()
    documents: DocumentSettings = DocumentSettings()
    stem_vectors: StemVectorSettings = StemVectorSettings()
    two_step: TwoStepSettings = TwoStepSettings()
    forest: ForestSettings = ForestSettings()
    level: LevelSettings = LevelSettings()
    hr_svm: HrSvmSettings = HrSvmSettings()
