"""How users override what fewtab does to keep a split from leaking."""

from typing import Self

from pydantic import BaseModel, ConfigDict

#: As the value of `group` or `time`, this turns that safeguard off.
NONE = "none"


class Safeguards(BaseModel):
    """The user's choice of safeguards. A field that is None is decided from the table."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    group: str | None = None
    time: str | None = None
    keep: tuple[str, ...] = ()
    group_duplicates: bool | None = None

    def overridden_by(self, other: "Safeguards") -> Self:
        changes = other.model_dump(include=set(Safeguards.model_fields), exclude_defaults=True)
        return self.model_copy(update=changes | {"keep": (*self.keep, *other.keep)})

    @property
    def columns(self) -> list[str]:
        """Every column that these safeguards name."""
        return [*(name for name in (self.group, self.time) if name and name != NONE), *self.keep]

    @property
    def labels(self) -> list[str]:
        """The phrases added to a setting's name, so that these scores get a table of their own."""
        copies = {True: "duplicates grouped", False: "duplicates not grouped", None: ""}
        parts = [
            copies[self.group_duplicates],
            self.group and ("no groups" if self.group == NONE else f"grouped by {self.group}"),
            self.time and ("no time order" if self.time == NONE else f"ordered by {self.time}"),
            self.keep and f"keeping {' and '.join(sorted(set(self.keep)))}",
        ]
        return [str(part) for part in parts if part]
