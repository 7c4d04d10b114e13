"""What a profile sets out to run, which results store so that a report can tell what is missing."""

from typing import Literal, Self

from pydantic import BaseModel

from fewtab.config.experiment import Profile


class Limit(BaseModel):
    """One method's."""

    repeats: int | None = None
    skip: tuple[str, ...] | Literal["all"] = ()


class Scope(BaseModel):
    """The profile's own counts, whatever the command line asked for."""

    repeats: int = 1
    dataset_repeats: dict[str, int] = {}
    methods: dict[str, Limit] = {}

    @classmethod
    def of(cls, profile: Profile) -> Self:
        return cls(
            repeats=profile.repeats or 1,
            dataset_repeats=profile.dataset_repeats,
            methods={
                name: Limit(repeats=counts.repeats, skip=counts.skip)
                for name, counts in profile.counts.items()
            },
        )

    def repeats_of(self, dataset: str, method: str) -> int:
        """0 where the profile leaves the cell out.

        >>> scope = Scope(repeats=10, dataset_repeats={"big": 3}, methods={"m": {"skip": ["odd"]}})
        >>> [scope.repeats_of(dataset, "m[width=8]") for dataset in ("small", "big", "odd")]
        [10, 3, 0]
        """
        limit = self.methods.get(method) or self.methods.get(method.partition("[")[0]) or Limit()
        if limit.skip == "all" or dataset in limit.skip:
            return 0
        repeats = limit.repeats or self.repeats
        return min(repeats, self.dataset_repeats.get(dataset, repeats))
