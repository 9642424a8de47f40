"""Settings of the default method, and of what all methods share."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from taxolake.settings.section import Section

NgramSize = Annotated[int, Field(ge=1, le=8)]


class LinearSettings(Section):
    characters: tuple[NgramSize, NgramSize] | None = None
    """The shortest and the longest character n-grams. By default `[3, 4]`, and `[3, 3]` from 200,000 rows on."""
    max_features: int = Field(2**23, ge=1, le=2**30)
    """The most frequent n-grams that are kept."""
    cost: PositiveFloat = 6.0
    """The SVMs' C: higher fits the training rows more closely. A large set gets down to 0.58 times this."""
    multi_label_cost: PositiveFloat = 0.5
    """C on multi-label data."""
    positive_weight: PositiveFloat = 16.0
    """On single-label data, how many times more a category's own rows count than others. C is their geometric mean."""
    passes: PositiveInt = 6
    """Sweeps over the rows of each model."""
    min_weight: NonNegativeFloat = 0.02
    """Weights up to this are dropped, and up to 4.7 times this from a large set. Higher gives a smaller model."""
    beam: int = Field(10, ge=1, le=1000)
    """Paths kept at each level of the search. Multi-label models keep five times as many."""
    rescore: bool = True
    """Whether a scorer of each category against all others ranks the surviving paths."""
    encoder: str | None = None
    """A pretrained sentence encoder, from a model hub or a folder, whose embeddings join the n-grams."""
    node_classifier: str | None = Field(None, pattern=r"^sklearn(\.\w+)+$")
    """A scikit-learn classifier for the parent nodes instead of ours, such as `sklearn.linear_model.SGDClassifier`."""
    node_parameters: dict[str, Any] = Field(default_factory=dict)
    """Its keyword arguments."""

    @model_validator(mode="after")
    def _shortest_first(self) -> Self:
        if self.characters and self.characters[0] > self.characters[1]:
            raise ValueError("characters must be [shortest, longest]")
        return self


class HeldOutSettings(Section):
    share: float = Field(0.05, gt=0, le=0.5)
    """The share of rows kept from training, for calibration, thresholds and promotion."""
    max_rows: PositiveInt = 10_000
    """About the most rows that are held out or cross-validated."""
    min_rows: int = Field(40_000, ge=0)
    """With fewer rows the default method cross-validates instead, then trains on them all."""
    tolerance: float = Field(0.002, ge=0, le=1)
    """How far F1 may lie below the live version's before `promote` calls it worse: retraining alone moves it."""


class MultiLabelSettings(Section):
    enabled: bool | None = None
    """Whether a model gives several labels to a row. By default it does if one row in twenty has several."""
    correction: Literal["child", "parent"] = "child"
    """`child` adds the ancestors of each predicted label; `parent` drops a label unless all of them are predicted."""
    threshold: float | None = Field(None, gt=0, lt=1)
    """A fixed threshold on the method's own probabilities. By default they are calibrated and thresholds are tuned."""

    def applies(self, share_with_several_labels: float) -> bool:
        """A multi-label model is less accurate on rows with one label, which a few rows with more don't repay."""
        return share_with_several_labels >= 1 / 20 if self.enabled is None else self.enabled
