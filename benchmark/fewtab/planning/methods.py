"""The methods of a plan, with the experiment's and the profile's parameters applied."""

from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from fewtab.config.experiment import Counts, Experiment
from fewtab.config.figures import Curve
from fewtab.config.options import profile_named
from fewtab.core.method import Method
from fewtab.planning.freshness import method_dependencies
from fewtab.plugins import registry, specs
from fewtab.plugins.sources import Dependencies
from fewtab.plugins.specs import Spec
from fewtab.utils.errors import InputError, Unavailable, unknown
from fewtab.utils.privacy import without_paths


@dataclass(frozen=True)
class Entrant:
    name: str
    spec: Spec
    method: Method | None = None
    unavailable: str | None = None
    dependencies: Dependencies = field(default_factory=lambda: Dependencies({}, {}))
    #: Where its parameters differ from those of the `paper` profile.
    departures: tuple[str, ...] = ()
    #: What to tune in the supervised protocol.
    space: dict[str, Any] = field(default_factory=dict)
    counts: Counts = field(default_factory=Counts)


def enter(text: str, experiment: Experiment, profile: str, folder: Path, named: bool) -> Entrant:
    """`folder` is where a plugin's file is looked for. A `named` method must be able to run."""
    typed = specs.parse(text)
    spec = _complete(typed, experiment, profile, folder)
    limits = profile_named(experiment, profile).counts
    counts = limits.get(typed.name) or limits.get(typed.base) or Counts()
    try:
        method, dependencies = _available(spec)
    except Unavailable as error:
        if named:
            raise
        return Entrant(typed.name, spec, unavailable=without_paths(str(error)), counts=counts)

    space, paper_space = (_space(typed, experiment, name) for name in (profile, "paper"))
    for name, values in space.items():
        for value in values if isinstance(values, list) else (values["low"], values["high"]):
            registry.load(Spec(spec.target, spec.parameters | {name: value}))
    ours = method.model_dump() | space
    paper = (
        registry.load(_complete(typed, experiment, "paper", folder))[0].model_dump() | paper_space
    )
    departures = tuple(
        f"{name} {_worded(value)}, not {_worded(paper.get(name))}"
        for name, value in ours.items()
        if value != paper.get(name)
    )
    return Entrant(typed.name, spec, method, None, dependencies, departures, space, counts)


def _worded(value: object) -> str:
    match value:
        case {"low": low, "high": high, "log": log}:
            return f"{low} to {high}" + " on a log scale" * bool(log)
    return str(value)


def ready(spec: Spec) -> Method:
    """A method to call in this process, with torch imported if it is used, so as to be seeded."""
    method, dependencies = _available(spec)
    if "torch" in dependencies.libraries:
        import_module("torch")
    return method


def _available(spec: Spec) -> tuple[Method, Dependencies]:
    method, module = registry.load(spec)
    if reason := method.unavailable(spec.base):
        raise Unavailable(f"{spec.base} cannot run here: {reason}")
    return method, method_dependencies(method, module)


def refuse_ambiguous_names(entrants: list[Entrant]) -> None:
    seen: dict[str, Spec] = {}
    for entrant in entrants:
        if seen.setdefault(entrant.name, entrant.spec).target != entrant.spec.target:
            raise InputError(
                f"{seen[entrant.name].target} and {entrant.spec.target} would both be "
                f"stored as {entrant.name}. Rename one."
            )


def refuse_unknown_names(experiment: Experiment, named: tuple[str, ...]) -> None:
    """A misspelt method's name would leave its parameters or its comparisons silently unused."""
    texts = [*named, *experiment.methods, *experiment.references]
    texts += [text for setting in experiment.settings for text in setting.methods]
    listed = [specs.parse(text) for text in texts]
    known = {
        *registry.installed(),
        *(spec.base for spec in listed),
        *(spec.name for spec in listed),
    }
    used = [*experiment.labels, *experiment.parameters, *experiment.spaces]
    for profile in experiment.profiles.values():
        used += [*profile.parameters, *profile.spaces, *profile.counts]
    for curve in (figure for figure in experiment.figures if isinstance(figure, Curve)):
        used += [name for names in curve.series.values() for name in names]
    used += [setting.compare_to for setting in experiment.settings if setting.compare_to]
    used += [name for claim in experiment.claims for name in (*claim.better, *claim.worse)]
    used += [name for published in experiment.published for name in published.figures]
    for name in used:
        if name not in known:
            raise unknown("method", name, known)
    for setting in experiment.settings:
        names = [specs.parse(text).name for text in setting.methods or experiment.methods]
        if names and setting.compare_to not in (None, *names):
            raise unknown(f"method of {setting.label}", setting.compare_to or "", names)


def _complete(typed: Spec, experiment: Experiment, profile: str, folder: Path) -> Spec:
    """Later ones win: the experiment's parameters, the profile's, then those in the spec."""
    parameters: dict[str, object] = {}
    for layer in (experiment.parameters, profile_named(experiment, profile).parameters):
        parameters |= layer.get(typed.base, {}) | layer.get(typed.name, {})
    place, _, attribute = typed.target.rpartition(":")
    target = typed.target
    if place.endswith(".py"):
        target = f"{(folder / Path(place).expanduser()).resolve()}:{attribute}"
    return Spec(target, parameters | typed.parameters)


def _space(typed: Spec, experiment: Experiment, profile: str) -> dict[str, Any]:
    """A parameter that the spec sets is not tuned."""
    space: dict[str, Any] = {}
    for layer in (experiment.spaces, profile_named(experiment, profile).spaces):
        space |= layer.get(typed.base, {}) | layer.get(typed.name, {})
    return {
        name: values if isinstance(values, list) else values.model_dump()
        for name, values in space.items()
        if name not in typed.parameters
    }
