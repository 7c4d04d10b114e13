"""The protocols' parameters, as they stand in an experiment file."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveInt


class FewShot(BaseModel):
    """Few-shot transfer: TabToken's section 5.2 and Appendix D."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["fewshot"] = "fewshot"
    shots: PositiveInt = 5
    #: 0 keeps the columns in file order. Any other number seeds a shuffle of them.
    partition: NonNegativeInt = 0
    overlap: Literal["none", "low", "medium", "high"] = "medium"
    #: Another dataset to pre-train on. Columns of the same name are shared.
    upstream: str | None = None
    #: By default the first columns of the dataset itself, or all those of another.
    upstream_columns: Literal["all"] | tuple[str, ...] | None = None
    downstream_columns: Literal["all", "last"] = "last"
    #: With another `upstream`, `all` makes half of the rows the pool and the others test rows.
    downstream_rows: Literal["all", "pool"] = "pool"
    pool_fraction: float = Field(default=0.2, gt=0, lt=1)
    upstream_fraction: float = Field(default=1.0, gt=0, le=1)
    #: Gaussian noise on upstream numbers, as a fraction of each column's standard deviation.
    upstream_noise: NonNegativeFloat = 0.0
    #: `shuffled` deals the upstream and validation labels out at random.
    upstream_labels: Literal["true", "shuffled"] = "true"


class Supervised(BaseModel):
    """Learning from all training rows."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["supervised"] = "supervised"
    #: `gated` is 65/15/20 of all columns. `upstream` is the few-shot protocol's upstream table.
    split: Literal["gated", "upstream"] = "gated"
