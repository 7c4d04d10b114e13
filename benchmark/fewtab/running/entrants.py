"""The methods of a plan, with the experiment's and the profile's parameters applied."""

from dataclasses import dataclass, field
from pathlib import Path

from fewtab import registry, specs
from fewtab.errors import InputError, Unavailable, unknown
from fewtab.experiment import Experiment
from fewtab.method import Method
from fewtab.running.keys import method_dependencies
from fewtab.running.privacy import without_paths
from fewtab.running.request import profile_named
from fewtab.running.sources import Dependencies
from fewtab.specs import Spec


@dataclass(frozen=True)
class Entrant:
    name: str
    spec: Spec
    method: Method | None = None
    unavailable: str | None = None
    dependencies: Dependencies = field(default_factory=lambda: Dependencies({}, {}))
    #: Where its parameters differ from those of the `paper` profile.
    departures: tuple[str, ...] = ()


def enter(text: str, experiment: Experiment, profile: str, folder: Path, named: bool) -> Entrant:
    """`folder` is where a plugin's file is looked for. A `named` method must be able to run."""
    typed = specs.parse(text)
    spec = _complete(typed, experiment, profile, folder)
    try:
        method, module = registry.load(spec)
        if reason := method.unavailable():
            raise Unavailable(f"{typed.base} cannot run here: {reason}")
    except Unavailable as error:
        if named:
            raise
        return Entrant(typed.name, spec, unavailable=without_paths(str(error)))
    ours = method.model_dump()
    paper = registry.load(_complete(typed, experiment, "paper", folder))[0].model_dump()
    departures = tuple(f"{k} {ours[k]}, not {paper[k]}" for k in ours if ours[k] != paper[k])
    return Entrant(typed.name, spec, method, None, method_dependencies(method, module), departures)


def refuse_ambiguous_names(entrants: list[Entrant]) -> None:
    seen: dict[str, Spec] = {}
    for entrant in entrants:
        if seen.setdefault(entrant.name, entrant.spec).target != entrant.spec.target:
            raise InputError(
                f"{seen[entrant.name].target} and {entrant.spec.target} would both be "
                f"stored as {entrant.name}. Rename one."
            )


def refuse_unknown_names(experiment: Experiment) -> None:
    """A misspelt method's name would leave its parameters or its comparisons silently unused."""
    texts = [*experiment.methods, *experiment.references]
    texts += [text for setting in experiment.settings for text in setting.methods]
    listed = [specs.parse(text) for text in texts]
    known = {
        *registry.installed(),
        *(spec.base for spec in listed),
        *(spec.name for spec in listed),
    }
    used = [
        *experiment.parameters,
        *(n for p in experiment.profiles.values() for n in p.parameters),
    ]
    used += [setting.compare_to for setting in experiment.settings if setting.compare_to]
    used += [name for claim in experiment.claims for name in (*claim.better, *claim.worse)]
    used += [name for published in experiment.published for name in published.figures]
    for name in used:
        if name not in known:
            raise unknown("method", name, known)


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
