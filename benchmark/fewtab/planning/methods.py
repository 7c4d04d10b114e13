"""The methods of a plan, with the experiment's and the profile's parameters applied."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from fewtab.config.description import ProfileName
from fewtab.config.experiment import Counts, Experiment
from fewtab.config.figures import Curve
from fewtab.config.options import Request
from fewtab.planning.settings import ResolvedSetting
from fewtab.plugins import loading, registry, specs
from fewtab.plugins.inputs import Inputs
from fewtab.plugins.registry import Loaded
from fewtab.plugins.specs import Spec
from fewtab.plugins.watching.places import Present
from fewtab.utils.errors import InputError, Unavailable, unknown
from fewtab.utils.privacy import without_paths


@dataclass(frozen=True)
class ResolvedMethod:
    name: str
    spec: Spec
    counts: Counts
    #: None if the method cannot run here. `unavailable` then says why.
    loaded: Loaded | None = None
    unavailable: str = ""
    #: How its parameters differ from those of the `paper` profile.
    departures: tuple[str, ...] = ()
    #: The search space for tuning.
    space: dict[str, Any] = field(default_factory=dict)
    #: False for a reference row that only the experiment adds.
    asked: bool = True

    def changes(self, record: Inputs) -> Inputs:
        """Return the present state of each input that is no longer as it was recorded."""
        return self._present.changes(record) if record else {}

    @cached_property
    def _present(self) -> Present:
        subject = self.loaded and self.loaded.subject
        return Present(subject.home if subject else Path.cwd())

    @property
    def is_reference(self) -> bool:
        return self.loaded is not None and self.loaded.method.trains_on != "train"

    def skips(self, dataset: str) -> bool:
        return self.counts.skip == "all" or dataset in self.counts.skip


def for_setting(
    experiment: Experiment, setting: ResolvedSetting, request: Request, home: Path
) -> list[ResolvedMethod]:
    """Resolve the methods of a setting. The experiment's plugin paths are relative to `home`."""
    profile, listed = request.profile, () if request.methods else setting.listed.methods
    references = experiment.references if setting.protocol.support_sets else ()
    resolved = [_resolve(text, experiment, profile, Path(), True) for text in request.methods]
    resolved += [_resolve(text, experiment, profile, home, False) for text in listed]
    for text in references:
        resolved.append(replace(_resolve(text, experiment, profile, home, False), asked=False))
    methods: dict[str, ResolvedMethod] = {}
    for method in resolved:
        if (first := methods.setdefault(method.name, method)).spec.target != method.spec.target:
            raise InputError(
                f"{first.spec.target} and {method.spec.target} would both be "
                f"stored as {method.name}. Rename one."
            )
        if first.spec.parameters != method.spec.parameters:
            raise InputError(
                f"Two methods with different parameters would be stored as {method.name}."
            )
    return list(methods.values())


def refuse_unknown_names(
    experiment: Experiment, settings: list[ResolvedSetting], named: tuple[str, ...]
) -> None:
    """Raise if the experiment refers to an unknown method.

    Otherwise a misspelt name would leave its parameters or comparisons silently unused.
    """
    texts = [*named, *experiment.methods, *experiment.references]
    texts += [text for setting in experiment.settings for text in setting.methods]
    listed = [specs.parse(text) for text in texts]
    known = {*registry.installed(), *(name for spec in listed for name in (spec.base, spec.name))}
    used = [*experiment.labels, *experiment.parameters, *experiment.spaces]
    for profile in experiment.profiles.values():
        used += [*profile.parameters, *profile.spaces, *profile.counts]
    for curve in (figure for figure in experiment.figures if isinstance(figure, Curve)):
        used += [name for names in curve.series.values() for name in names]
    used += [setting.compare_to for setting in experiment.settings if setting.compare_to]
    used += [name for claim in experiment.claims for name in (*claim.better, *claim.worse)]
    used += [name for published in experiment.published for name in published.figures]
    for name in (*used, *experiment.named()["methods"]):
        if name not in known:
            raise unknown("method", name, known)
    for setting in settings:
        names = [specs.parse(text).name for text in setting.listed.methods]
        if names and (baseline := setting.listed.compare_to) and baseline not in names:
            raise unknown(f"method of {setting.name}", baseline, names)


def _resolve(
    text: str, experiment: Experiment, profile: ProfileName, folder: Path, named: bool
) -> ResolvedMethod:
    """Load a method and apply its parameters.

    If it cannot run, raise if the user `named` it, and otherwise mark it as unavailable.
    """
    typed = specs.parse(text)
    spec = _completed(typed, experiment, profile, folder)
    limits = experiment.profile(profile).counts
    counts = limits.get(typed.name) or limits.get(typed.base) or Counts()
    counts = counts.model_copy(update={"skip": ()}) if named else counts
    space = space_of(typed, experiment, profile)
    try:
        loaded = registry.available(spec)
    except Unavailable as error:
        if named:
            raise
        return ResolvedMethod(typed.name, spec, counts, None, without_paths(str(error)), (), space)

    for name, values in space.items():
        for value in values if isinstance(values, list) else (values["low"], values["high"]):
            registry.build(loaded.definition, spec.with_parameters({name: value}))
    published = registry.build(loaded.definition, _completed(typed, experiment, "paper", folder))
    paper = published.model_dump() | space_of(typed, experiment, "paper")
    untuned = {} if experiment.profile(profile).tune else space_of(typed, experiment, "paper")
    departures = tuple(
        without_paths(f"{name} {_worded(value)}, not {_worded(paper.get(name))}")
        for name, value in (loaded.method.model_dump() | space).items()
        if value != paper.get(name) and name not in untuned
    ) + (("no tuning",) if untuned else ())
    return ResolvedMethod(typed.name, spec, counts, loaded, "", departures, space)


def _worded(value: object) -> str:
    match value:
        case {"low": low, "high": high, "log": log}:
            return f"{low} to {high} on a log scale" if log else f"{low} to {high}"
    return str(value)


def _completed(typed: Spec, experiment: Experiment, profile: ProfileName, folder: Path) -> Spec:
    """Fill in a spec's parameters.

    The profile's override the experiment's, and the spec's own override both.
    """
    parameters: dict[str, object] = {}
    for layer in (experiment.parameters, experiment.profile(profile).parameters):
        parameters |= layer.get(typed.base, {}) | layer.get(typed.name, {})
    return Spec(loading.anchored(typed.target, folder), parameters | typed.parameters)


def space_of(typed: Spec, experiment: Experiment, profile: ProfileName) -> dict[str, Any]:
    """Return a method's search space, without the parameters that its spec sets."""
    space: dict[str, Any] = {}
    for layer in (experiment.spaces, experiment.profile(profile).spaces):
        space |= layer.get(typed.base, {}) | layer.get(typed.name, {})
    return {
        name: values if isinstance(values, list) else values.model_dump()
        for name, values in space.items()
        if name not in typed.parameters and experiment.profile(profile).tune
    }
