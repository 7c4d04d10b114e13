"""The few-shot transfer protocol."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from fewtab.core.method import Source
from fewtab.core.table import Column, Index, Table, Target
from fewtab.datasets.dataset import Dataset, is_categorical
from fewtab.protocols.base import Material, Split
from fewtab.protocols.preprocessing import Encoding, encode, learn, scale_of_values
from fewtab.protocols.sampling import draw, held_for_test, hold_out, scored_sizes, strata
from fewtab.protocols.settings import FewShot
from fewtab.protocols.shifts import shifts
from fewtab.utils.errors import InputError, Unsupported, unknown
from fewtab.utils.hashing import digest, shuffled, uniform


class SmallPool(InputError):
    """The pool has too few rows for the shots."""


def divide_rows(dataset: Dataset, setting: FewShot, test_limit: int | None) -> dict[str, Index]:
    if setting.downstream_rows == "all":
        if not setting.upstream:
            raise InputError('downstream_rows = "all" needs another dataset as `upstream`.')
        test, pool = held_for_test(dataset, test_limit, 0.5)
        return {"upstream": pool[:0], "validation": pool[:0], "pool": pool, "test": test}
    test, rest = held_for_test(dataset, test_limit)
    validation, training = hold_out(dataset, rest, 0.2, "validation")
    pool, upstream = hold_out(dataset, training, setting.pool_fraction, "pool")
    return {"upstream": upstream, "validation": validation, "pool": pool, "test": test}


def divide_columns(dataset: Dataset, setting: FewShot) -> tuple[list[str], list[str]]:
    """The first columns, for upstream, and the last, for downstream."""
    names = list(dataset.features.columns)
    if setting.partition:
        names = [names[i] for i in shuffled(np.arange(len(names)), "columns", setting.partition)]
    if setting.overlap == "none":
        if len(names) < 2:
            raise InputError(f"{dataset.name} has one column, which cannot be divided.")
        return names[: len(names) // 2], names[len(names) // 2 :]
    if setting.overlap != "medium" and setting.overlap not in dataset.overlaps:
        raise InputError(f"The paper gives no {setting.overlap} overlap for {dataset.name}.")
    usual = max(2 * len(names) // 3, len(names) // 2 + 1)
    first, last = dataset.overlaps.get(setting.overlap, (usual, usual))
    return names[:first], names if setting.downstream_columns == "all" else names[-last:]


class FewShotSplit(Split):
    def __init__(
        self,
        dataset: Dataset,
        setting: FewShot,
        test_limit: int | None = None,
        other: Dataset | None = None,
        upstream_limit: int | None = None,
    ) -> None:
        """`other` is the dataset that `setting.upstream` names."""
        self.dataset, self.setting, self.source = dataset, setting, other or dataset
        self.rows = divide_rows(dataset, setting, test_limit)
        self.pool = strata(dataset, self.rows["pool"])
        self._refuse_a_small_pool()
        first, self.columns = divide_columns(dataset, setting)

        upstream, self.validation_rows = self.rows["upstream"], self.rows["validation"]
        if other:
            if other.key == dataset.key or (other.family and other.family == dataset.family):
                raise InputError(f"{other.name} upstream would leak test rows of {dataset.name}.")
            everything = np.arange(len(other.y))
            self.validation_rows, upstream = hold_out(other, everything, 0.2, "validation")
        self.upstream_rows, _ = hold_out(
            self.source, upstream, setting.upstream_fraction, "upstream"
        )

        offered = len(self.upstream_rows)
        if upstream_limit is not None and offered > upstream_limit:
            share = upstream_limit / offered
            self.upstream_rows, _ = hold_out(self.source, self.upstream_rows, share, "upstream")

        available = list(self.source.features.columns)
        wanted = setting.upstream_columns or ("all" if other else first)
        self.upstream_columns = available if wanted == "all" else list(wanted)
        for name in set(self.upstream_columns) - set(available):
            raise unknown(f"column of {self.source.name}", name, available)
        self.shared = tuple(name for name in self.columns if name in self.upstream_columns)
        for name in self.shared:
            if is_categorical(dataset.features[name]) != is_categorical(self.source.features[name]):
                raise InputError(
                    f"The shared column {name} is numeric in only one of the tables. "
                    "Name it in --categorical, --numeric or --drop."
                )

        self.upstream_key = digest(
            self.source.key,
            self.upstream_rows,
            self.validation_rows,
            self.upstream_columns,
            setting.upstream_noise,
            setting.upstream_labels,
        )
        supports = [self.support(subset) for subset in range(3)]
        self.key = digest(dataset.key, self.upstream_key, self.columns, self.rows, supports)
        self.sizes = {
            "training rows": len(self.rows["upstream"]) + len(self.rows["pool"]),
            "upstream rows": len(self.upstream_rows),
            "validation rows": len(self.validation_rows),
            "pool rows": len(self.rows["pool"]),
            **scored_sizes(dataset, self.rows["test"], sum(map(len, self.rows.values()))),
            "upstream columns": len(self.upstream_columns),
            "downstream columns": len(self.columns),
            "shared columns": len(self.shared),
            "overlap in %": round(100 * len(self.shared) / len(self.columns)),
        }
        if unused := offered - len(self.upstream_rows):
            self.sizes["unused upstream rows"] = unused

    def support(self, subset: int) -> Index:
        return draw(self.pool, [self.setting.shots] * len(self.pool), "support", subset)

    def upstream(self) -> tuple[Table, Table]:
        train = encode(self.source, self._upstream_encoding, self.upstream_rows)
        validation = encode(self.source, self._upstream_encoding, self.validation_rows)
        if self.setting.upstream_labels == "shuffled":
            train, validation = (
                replace(own, y=own.y[shuffled(np.arange(len(own)), "labels")])
                for own in (train, validation)
            )
        if not self.setting.upstream_noise:
            return train, validation
        deviations = self.setting.upstream_noise * train.numbers.std(axis=0)
        return _noisy(train, deviations, "upstream"), _noisy(validation, deviations, "validation")

    def upstream_layout(self) -> tuple[tuple[Column, ...], Target]:
        empty = encode(self.source, self._upstream_encoding, self.upstream_rows[:0])
        return empty.columns, empty.target

    def shifts(self) -> list[str]:
        """Warnings for the shared columns, and for a numeric target that both tables have."""
        features, known = self.dataset.features, self._upstream_encoding
        if self.source.target == self.dataset.target and not self.source.target.classes:
            name, scale = self.source.target.name, scale_of_values(self.source.y)
            features, known = features.assign(**{name: self.dataset.y}), known | {name: scale}
        return list(shifts(features, known))

    def material(self, source: Source, seed: int, subsets: Sequence[int]) -> Material:
        if source == "train":
            rows = self.rows["pool"]
            supports = [np.searchsorted(rows, self.support(subset)) for subset in subsets]
            return Material([self._pool.take(support) for support in supports], self._test)
        if source == "all-training-rows":
            rows = np.union1d(self.rows["upstream"], self.rows["pool"])
            return Material([encode(self.dataset, self._encoding, rows)], self._test)
        if source == "upstream-labels":
            rows = self.rows["upstream" if len(self.rows["upstream"]) else "pool"]
            return Material([encode(self.dataset, {}, rows)], self._test.select(()))
        if not self.shared:
            raise Unsupported("the tables share no column")
        if self.source.target != self.dataset.target:
            raise Unsupported("the upstream table has another target")
        shared = {
            name: rule for name, rule in self._upstream_encoding.items() if name in self.shared
        }
        test = encode(self.dataset, shared, self.rows["test"])
        return Material([self.upstream()[0].select(shared)], test)

    @cached_property
    def _upstream_encoding(self) -> Encoding:
        return learn(self.source, self.upstream_columns, self.upstream_rows)

    @cached_property
    def _encoding(self) -> Encoding:
        return learn(self.dataset, self.columns, self.rows["pool"], self._upstream_encoding)

    @cached_property
    def _pool(self) -> Table:
        return encode(self.dataset, self._encoding, self.rows["pool"])

    @cached_property
    def _test(self) -> Table:
        return encode(self.dataset, self._encoding, self.rows["test"])

    def _refuse_a_small_pool(self) -> None:
        classes = [f"class {name!r}" for name in self.dataset.target.classes] or ["the target"]
        name, rows = min(zip(classes, self.pool, strict=True), key=lambda pair: len(pair[1]))
        if len(rows) < self.setting.shots:
            raise SmallPool(
                f"{self.dataset.name}: {name} has {len(rows)} rows in the pool, too few for "
                f"{self.setting.shots} shots. Use fewer shots or more data."
            )


def _noisy(table: Table, deviations: np.ndarray, purpose: str) -> Table:
    cells = np.arange(table.numbers.size).reshape(table.numbers.shape)
    radius = np.sqrt(-2 * np.log(uniform(cells, "noise radius", purpose)))  # Box and Muller
    normal = radius * np.cos(2 * np.pi * uniform(cells, "noise angle", purpose))
    return replace(table, numbers=(table.numbers + deviations * normal).astype(np.float32))
