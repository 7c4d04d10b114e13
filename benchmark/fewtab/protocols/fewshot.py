"""The few-shot transfer protocol."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import ClassVar, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from fewtab.config.counts import RowCount
from fewtab.core.method import Source
from fewtab.core.table import Column, Index, Table, Target
from fewtab.datasets.dataset import Dataset, is_categorical
from fewtab.datasets.leaks.overlap import usable_rows
from fewtab.protocols.base import Protocol, Split, SplitData, SplitOptions, TooSmall
from fewtab.protocols.preprocessing import Encoding, encode, key_of_constants, learn
from fewtab.protocols.sampling import (
    at_most,
    draw,
    held_for_test,
    hold_out,
    of_repeat,
    sample,
    scored_sizes,
    strata,
)
from fewtab.protocols.shifts import shifts
from fewtab.protocols.standardising import Scale, scale_of_values
from fewtab.protocols.support_sets import Scaling, SupportSplit
from fewtab.utils.errors import InputError, Unsupported, unknown
from fewtab.utils.hashing import digest, shuffled, uniform

log = logging.getLogger(__name__)

POOL_FRACTION = 0.2
#: When the pool has half of the rows, `--score-on validation` scores this share of the pool.
SCORED_POOL_FRACTION = 0.4
#: A tuning trial is scored on the validation rows, by its mean over this many support sets.
SUPPORT_SETS_PER_TRIAL = 5
#: A random support set is drawn at most this often, in search of one that has every class.
MAX_DRAWS = 1000


class FewShot(Protocol):
    """Few-shot transfer: TabToken's section 5.2 and Appendix D."""

    support_sets: ClassVar[bool] = True

    shots: RowCount = 5
    #: A `balanced` support set has `shots` rows of each class. A `random` one has that many in all,
    #: and is drawn again until it has every class.
    draw: Literal["balanced", "random"] = "balanced"
    #: With 0 the columns stay in file order. Any other number is the seed of a shuffle, and
    #: `random` shuffles them again in each repeat.
    partition: NonNegativeInt | Literal["random"] = 0
    overlap: Literal["none", "low", "medium", "high"] = "medium"
    #: Another dataset to pre-train on. Columns of the same name are shared.
    upstream: str | None = None
    #: The columns to pre-train on. By default they are the dataset's first columns, or all the
    #: columns of another upstream dataset.
    upstream_columns: Literal["all"] | tuple[str, ...] | None = None
    downstream_columns: Literal["all", "last"] = "last"
    #: `all` makes half of the rows the pool and the rest test rows. It needs `upstream`.
    downstream_rows: Literal["all", "pool"] = "pool"
    pool_fraction: float = Field(default=POOL_FRACTION, gt=0, lt=1)
    upstream_fraction: float = Field(default=1.0, gt=0, le=1)
    #: Gaussian noise on upstream numbers, as a fraction of each column's standard deviation.
    upstream_noise: float = Field(default=0.0, ge=0, allow_inf_nan=False)
    #: `shuffled` permutes the upstream and validation labels at random.
    upstream_labels: Literal["true", "shuffled"] = "true"
    #: The same as `--group-duplicates`. By default, equal rows stay together if chance cannot
    #: explain them.
    group_duplicates: bool | None = None
    #: Which rows standardise the downstream numbers. With `pool`, a shared column keeps its
    #: upstream scale and any other column is scaled by the pool. With `support`, each run is scaled
    #: by its own support set.
    scaling: Scaling = "pool"

    @model_validator(mode="after")
    def _every_parameter_counts(self) -> Self:
        if self.downstream_rows == "all" and self.pool_fraction != POOL_FRACTION:
            raise ValueError('pool_fraction has no effect with downstream_rows = "all"')
        if self.overlap == "none" and self.downstream_columns == "all":
            raise ValueError('downstream_columns = "all" has no effect with overlap = "none"')
        return self

    @property
    def label(self) -> str:
        return f"{self.shots} random rows" if self.draw == "random" else f"{self.shots}-shot"

    @property
    def upstream_dataset(self) -> str | None:
        return self.upstream

    def with_options(self, shots: int | None, upstream: str | None) -> Self:
        changes: dict[str, object] = {"shots": shots or self.shots}
        if upstream:
            changes |= {"upstream": upstream, "upstream_columns": None}
            changes |= {"downstream_columns": "all", "downstream_rows": "all"}
        return self.model_copy(update=changes)

    def split(self, dataset: Dataset, repeat: int) -> Split:
        return self.limited_split(dataset, repeat, SplitOptions())

    def limited_split(self, dataset: Dataset, repeat: int, options: SplitOptions) -> Split:
        test_limit, upstream_limit, upstream = options
        protocol = self
        if dataset.upstream and not self.upstream:
            if self.overlap != "medium" or self.pool_fraction != POOL_FRACTION:
                raise InputError(
                    f"{dataset.name} is a pair, so overlap and pool_fraction are fixed."
                )
            upstream = dataset.upstream
            changes = {"partition": 0, "upstream_columns": self.upstream_columns}
            protocol = self.with_options(None, upstream.name).model_copy(update=changes)
        return FewShotSplit(dataset, protocol, test_limit, upstream, upstream_limit, repeat)


def divide_rows(
    dataset: Dataset,
    protocol: FewShot,
    repeat: int,
    test_limit: int | None,
    on_validation: bool = False,
) -> tuple[dict[str, Index], int]:
    """Return the rows of each part, and the number of test rows that the limit left unused.

    With `on_validation`, the part `test` holds the validation rows, and the real test rows are in
    no part.
    """
    divide = partial(hold_out, dataset)
    if on_validation:
        rows, purpose = divide_rows(dataset, protocol, repeat, None)[0], of_repeat(repeat)
        if protocol.downstream_rows == "all":
            scored, rows["pool"] = divide(
                rows["pool"], SCORED_POOL_FRACTION, "validation", *purpose
            )
        else:
            scored = rows["validation"]
            rows["validation"], rows["upstream"] = divide(
                rows["upstream"], 0.2, "validation", "inner", *purpose
            )
        rows["test"] = at_most(dataset, scored, test_limit, *purpose)
        return rows, len(scored) - len(rows["test"])
    if protocol.downstream_rows == "all":
        if not protocol.upstream:
            raise InputError('downstream_rows = "all" needs another dataset as `upstream`.')
        test, pool, unused = held_for_test(dataset, repeat, test_limit, 0.5)
        return {"upstream": pool[:0], "validation": pool[:0], "pool": pool, "test": test}, unused
    test, rest, unused = held_for_test(dataset, repeat, test_limit)
    validation, training = divide(rest, 0.2, "validation", *of_repeat(repeat))
    pool, upstream = divide(training, protocol.pool_fraction, "pool", *of_repeat(repeat))
    return {"upstream": upstream, "validation": validation, "pool": pool, "test": test}, unused


def divide_columns(dataset: Dataset, protocol: FewShot, repeat: int) -> tuple[list[str], list[str]]:
    """Return the first columns, for upstream, and the last columns, for downstream."""
    names = dataset.columns
    if protocol.partition:
        shuffle = ("random", repeat) if protocol.partition == "random" else (protocol.partition,)
        names = [names[i] for i in shuffled(np.arange(len(names)), "columns", *shuffle)]
    if protocol.overlap == "none":
        if len(names) < 2:
            raise InputError(f"{dataset.name} has one column, which cannot be divided.")
        return names[: len(names) // 2], names[len(names) // 2 :]
    if protocol.overlap != "medium" and protocol.overlap not in dataset.overlaps:
        raise InputError(f"The paper gives no {protocol.overlap} overlap for {dataset.name}.")
    usual = max(2 * len(names) // 3, len(names) // 2 + 1)
    first, last = dataset.overlaps.get(protocol.overlap, (usual, usual))
    return names[:first], names if protocol.downstream_columns == "all" else names[-last:]


class FewShotSplit(SupportSplit):
    def __init__(
        self,
        dataset: Dataset,
        protocol: FewShot,
        test_limit: int | None = None,
        other: Dataset | None = None,
        upstream_limit: int | None = None,
        repeat: int = 0,
        on_validation: bool = False,
    ) -> None:
        """`other` is the dataset that `protocol.upstream` names."""
        self.dataset, self.protocol, self.source = dataset, protocol, other or dataset
        self._repeat = of_repeat(repeat)
        self._given = other, upstream_limit, repeat
        self.rows, unused_test_rows = divide_rows(
            dataset, protocol, repeat, test_limit, on_validation
        )
        self.test, self.pool = self.rows["test"], strata(dataset, self.rows["pool"])
        if protocol.draw == "random":
            self._refuse_a_small_pool(1)
            self.pool = [self.rows["pool"]]
        self._refuse_a_small_pool(protocol.shots)
        self.counts, self.scaling = [protocol.shots] * len(self.pool), protocol.scaling
        first, self.columns = divide_columns(dataset, protocol, repeat)

        upstream, self.validation_rows = self.rows["upstream"], self.rows["validation"]
        self._notes: list[str] = []
        if other:
            if other.key == dataset.key or (other.family and other.family == dataset.family):
                raise InputError(
                    f"Pre-training on {other.name} would leak test rows of {dataset.name}."
                )
            self.upstream_name = other.name
            usable, self._notes = usable_rows(other, dataset, self.test)
            self.validation_rows, upstream = hold_out(
                other, usable, 0.2, "validation", *self._repeat
            )
        self.upstream_rows = self._sample(upstream, protocol.upstream_fraction)

        offered = len(self.upstream_rows)
        if upstream_limit is not None and offered > upstream_limit:
            self.upstream_rows = self._sample(self.upstream_rows, upstream_limit / offered)

        available = list(self.source.features.columns)
        wanted = protocol.upstream_columns or ("all" if other else first)
        self.upstream_columns = [
            name
            for name in (available if wanted == "all" else wanted)
            if name not in self.source.hidden
        ]
        for name in set(self.upstream_columns) - set(available):
            raise unknown(f"column of {self.source.name}", name, available)
        self.shared = tuple(name for name in self.columns if name in self.upstream_columns)
        for name in self.shared:
            if is_categorical(dataset.features[name]) != is_categorical(self.source.features[name]):
                raise InputError(
                    f"The shared column {name} is numeric in only one of the tables. "
                    "Convert it with --match, or name it in --categorical, --numeric or --drop."
                )

        self.upstream_key = digest(
            self.source.key,
            self.upstream_rows,
            self.validation_rows,
            self.upstream_columns,
            protocol.upstream_noise,
            protocol.upstream_labels,
            *key_of_constants(self.source, self.upstream_columns, self.upstream_rows),
        )
        supports = [self.support(subset) for subset in range(3)]
        known = self.shared if self.scaling == "pool" else ()  # they keep their upstream scale
        constants = self._key_of_constants([name for name in self.columns if name not in known])
        self.key = digest(
            dataset.key, self.upstream_key, self.columns, self.rows, supports, *constants
        )
        self.sizes = {
            "training rows": len(self.rows["upstream"]) + len(self.rows["pool"]),
            "upstream rows": len(self.upstream_rows),
            "validation rows": len(self.validation_rows),
            "pool rows": len(self.rows["pool"]),
            **scored_sizes(self.test, unused_test_rows, on_validation),
            "upstream columns": len(self.upstream_columns),
            "downstream columns": len(self.columns),
            "shared columns": len(self.shared),
            "overlap in %": round(100 * len(self.shared) / len(self.columns)),
        }
        if unused := offered - len(self.upstream_rows):
            self.sizes["unused upstream rows"] = unused

    def support(self, subset: int) -> Index:
        classes = len(self.dataset.target.classes)
        if self.protocol.draw == "balanced" or not classes:
            return super().support(subset)
        for attempt in range(MAX_DRAWS):
            rows = draw(self.pool, self.counts, "support", subset, attempt, *self._repeat)
            if len(np.unique(self.dataset.y[rows])) == classes:
                return rows
        raise TooSmall(
            f"{self.dataset.name}: {self.protocol.shots} random rows hardly ever have all "
            f"{classes} classes. Use more shots."
        )

    def on_validation_rows(self, limit: int | None) -> Split:
        return FewShotSplit(self.dataset, self.protocol, limit, *self._given, on_validation=True)

    def tuning_data(self) -> SplitData:
        """Return a few support sets, to be scored on the validation rows' downstream columns."""
        data = self.data("train", 0, range(SUPPORT_SETS_PER_TRIAL))
        return replace(data, test=self._downstream(self.rows["validation"]))

    @property
    def tuning_rows(self) -> int:
        return len(self.rows["validation"])

    def upstream(self) -> tuple[Table, Table]:
        table = partial(encode, self.source, self._upstream_encoding, frame=self.frames)
        train, validation = table(self.upstream_rows), table(self.validation_rows)
        if self.protocol.upstream_labels == "shuffled":
            train, validation = (
                replace(table, y=table.y[shuffled(np.arange(len(table)), "labels", *self._repeat)])
                for table in (train, validation)
            )
        if not self.protocol.upstream_noise:
            return train, validation
        deviations = self.protocol.upstream_noise * train.numbers.std(axis=0)
        return (
            _noisy(train, self._upstream_encoding, deviations, "upstream", *self._repeat),
            _noisy(validation, self._upstream_encoding, deviations, "validation", *self._repeat),
        )

    def upstream_layout(self) -> tuple[tuple[Column, ...], Target]:
        empty = encode(self.source, self._upstream_encoding, self.upstream_rows[:0])
        return empty.columns, empty.target

    def review(self) -> list[str]:
        dataset, upstream, warnings = self.dataset, self.source, [*self._notes]
        log.info("  Shared columns: %s.", ", ".join(self.shared) or "none")
        if min(map(len, self.pool)) < 2 * self.protocol.shots:
            warnings.append(
                f"{dataset.name} has so few rows that its support sets are much alike, "
                "which makes intervals too narrow. Use fewer shots."
            )
        if upstream is not dataset:
            warnings += [f"{dataset.name}: {shift}" for shift in self._shifts()]
            if not self.shared:
                warnings.append(f"{dataset.name} and {upstream.name} share no column's name.")
            if upstream.target.classes != dataset.target.classes:
                log.info("  The targets have different classes, and count as two tasks.")
            elif upstream.target != dataset.target:
                warnings.append(
                    f"The targets {upstream.target.name} of {upstream.name} and "
                    f"{dataset.target.name} of {dataset.name} count as two tasks, since their "
                    "names differ. If they mean the same, give --same-target."
                )
        return warnings

    def _sample(self, rows: Index, fraction: float) -> Index:
        return sample(self.source, rows, fraction, "upstream", *self._repeat)

    def _shifts(self) -> list[str]:
        """Warn where a shared column or numeric target has unlike values in the two tables."""
        features, known = self.dataset.features, self._upstream_encoding
        if self.source.target == self.dataset.target and not self.source.target.classes:
            name, scale = self.source.target.name, scale_of_values(self.source.y)
            features, known = features.assign(**{name: self.dataset.y}), known | {name: scale}
        return list(shifts(features, known, self.source.features))

    def data(
        self, source: Source, seed: int, subsets: Sequence[int], validated: bool = False
    ) -> SplitData:
        if source == "train":
            return self._support_data(subsets)
        table = partial(encode, self.dataset, frame=self.frames)
        if source == "all-training-rows":
            rows = np.union1d(self.rows["upstream"], self.rows["pool"])
            return SplitData([table(self._encoding, rows)], table(self._encoding, self.test))
        if source == "upstream-labels":
            rows = self.rows["upstream" if len(self.rows["upstream"]) else "pool"]
            return SplitData([table({}, rows)], table({}, self.test))
        if not self.shared:
            raise Unsupported("the tables share no column")
        if self.source.target != self.dataset.target:
            raise Unsupported("the upstream table has another target")
        shared = {
            name: rule for name, rule in self._upstream_encoding.items() if name in self.shared
        }
        return SplitData([self.upstream()[0].select(shared)], table(shared, self.test))

    @cached_property
    def _upstream_encoding(self) -> Encoding:
        return learn(self.source, self.upstream_columns, self.upstream_rows)

    @cached_property
    def _encoding(self) -> Encoding:
        return learn(self.dataset, self.columns, self.rows["pool"], self._upstream_encoding)


def _noisy(table: Table, encoding: Encoding, deviations: np.ndarray, *purpose: object) -> Table:
    cells = np.arange(table.numbers.size).reshape(table.numbers.shape)
    radius = np.sqrt(-2 * np.log(uniform(cells, "noise radius", *purpose)))  # Box–Muller
    normal = radius * np.cos(2 * np.pi * uniform(cells, "noise angle", *purpose))
    noise, frame = deviations * normal, table.frame
    if frame is not None:  # the frame needs the noise too, or it would reveal the clean numbers
        units = {n: rule.deviation for n, rule in encoding.items() if isinstance(rule, Scale)}
        frame = frame.copy()
        frame[list(units)] += noise * list(units.values())
    return replace(table, numbers=(table.numbers + noise).astype(np.float32), frame=frame)
