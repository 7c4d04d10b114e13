"""What a profile sets out to run, which results store so that a report can tell what is missing."""

from typing import Literal, Self

from pydantic import BaseModel

from fewtab.config.experiment import Profile, SettingCounts


class Limit(BaseModel):
    """The limits that a profile sets for one method."""

    repeats: int | None = None
    skip: tuple[str, ...] | Literal["all"] = ()


class Scope(BaseModel):
    """The profile's own counts, whatever the command line asked for."""

    repeats: int = 1
    dataset_repeats: dict[str, int] = {}
    methods: dict[str, Limit] = {}
    setting_counts: tuple[SettingCounts, ...] = ()

    @classmethod
    def of(cls, profile: Profile) -> Self:
        return cls(
            repeats=profile.repeats or 1,
            dataset_repeats=profile.dataset_repeats,
            setting_counts=profile.setting_counts,
            methods={
                name: Limit(repeats=counts.repeats, skip=counts.skip)
                for name, counts in profile.counts.items()
            },
        )

    def repeats_of(self, dataset: str, method: str, setting: str = "") -> int:
        """Count the repeats that the profile plans for a cell, which is 0 if it skips the cell.

        >>> scope = Scope(repeats=10, dataset_repeats={"big": 3}, methods={"m": {"skip": ["odd"]}})
        >>> [scope.repeats_of(dataset, "m[width=8]") for dataset in ("small", "big", "odd")]
        [10, 3, 0]
        """
        limit = self.methods.get(method) or self.methods.get(method.partition("[")[0]) or Limit()
        if limit.skip == "all" or dataset in limit.skip:
            return 0
        parts = [one for one in self.setting_counts if one.covers(setting, dataset, method)]
        if any(one.skip for one in parts):
            return 0
        repeats = min(
            [limit.repeats or self.repeats, *(one.repeats for one in parts if one.repeats)]
        )
        return min(repeats, self.dataset_repeats.get(dataset, repeats))

    def subsets_of(self, dataset: str, method: str, setting: str) -> int:
        """Count the support sets that `setting_counts` plans for a cell, or else return 0."""
        parts = (one for one in self.setting_counts if one.covers(setting, dataset, method))
        return [0, *(one.subsets for one in parts if one.subsets)][-1]
