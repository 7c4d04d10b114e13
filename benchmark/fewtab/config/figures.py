"""The figures that an experiment file can ask for."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from fewtab.plugins.specs import Name
from fewtab.utils.hashing import digest


class Base(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    title: str


class Curve(Base):
    """Scores along `x`. `settings`, and each series' methods, hold one name or one for each x."""

    kind: Literal["curve"]
    axis: str
    x: tuple[str, ...]
    settings: tuple[str, ...]
    #: By default, one series for each method of the first setting.
    series: dict[str, tuple[Name, ...]] = {}

    @model_validator(mode="after")
    def _one_or_one_each(self) -> Self:
        if {len(names) for names in (self.settings, *self.series.values())} - {1, len(self.x)}:
            raise ValueError("settings and each series need one name, or one for each x")
        return self


class Diagnostic(Base):
    """A figure that needs a model or data, and so is drawn from arrays that each run stores."""

    kind: Literal["roc", "tokens", "correlations"]
    setting: str
    #: For tokens: the categorical columns to keep, those that are noise, and those that match.
    columns: tuple[str, ...] = ()
    noise: tuple[str, ...] = ()
    pairs: tuple[tuple[str, str], ...] = ()

    @property
    def settings(self) -> tuple[str, ...]:
        return (self.setting,)

    @property
    def arguments(self) -> dict[str, Any]:
        """What decides the stored arrays."""
        return self.model_dump(mode="json", exclude={"title", "setting"})

    @property
    def key(self) -> str:
        """The name under which a run stores them."""
        return f"{self.kind} {digest(self.arguments)[:6]}"


class Overview(Base):
    """Mean ranks across datasets: a row for each setting, or a panel of them against cost."""

    kind: Literal["ranks", "cost"]
    settings: tuple[str, ...]
    #: Leave out the experiment's `design_datasets`.
    held_out: bool = False
    #: Rank on this, and so leave out the tasks that it does not suit.
    metric: str | None = None


Figure = Annotated[Curve | Diagnostic | Overview, Field(discriminator="kind")]
