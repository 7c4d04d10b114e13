"""What the user asked for, and the experiment as that narrows it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, PositiveInt, with_config

from fewtab.config.experiment import Experiment, Profile, Setting
from fewtab.protocols.settings import FewShot
from fewtab.utils.errors import InputError


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Request:
    experiment: str
    #: Names, or the sources of users' own tables, which planning replaces by names.
    datasets: tuple[Any, ...] = ()
    methods: tuple[str, ...] = ()
    profile: Literal["laptop", "paper"] = "laptop"
    seeds: PositiveInt | None = None
    subsets: PositiveInt | None = None
    shots: PositiveInt | None = None
    trials: PositiveInt | None = None
    base_seed: int = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    jobs: PositiveInt | None = None
    executor: Literal["local", "ray"] = "local"
    time_limit: PositiveInt = 6 * 3600
    fresh: bool = False
    #: Each seed pre-trains for itself, whatever the profile says.
    own_pretraining: bool = False
    results: Path = Path("results")
    #: Fields of `OwnTable`, for every source.
    reading: dict[str, Any] = field(default_factory=dict)
    upstream: Any = None
    upstream_target: str | None = None
    upstream_task: str | None = None


def profile_named(experiment: Experiment, name: str) -> Profile:
    profiles: dict[str, Profile] = {str(key): value for key, value in experiment.profiles.items()}
    return profiles.get(name, Profile(shared_pretraining=name == "laptop"))


def settings_for(experiment: Experiment, request: Request) -> list[Setting]:
    """The settings with their datasets and methods filled in, and as the request changes them."""
    settings = {}
    for setting in experiment.settings:
        own = _changed(filled(experiment, setting), request)
        for kind in ("datasets", "methods"):
            if not (getattr(own, kind) or getattr(request, kind)):
                raise InputError(f"The experiment lists no {kind}. Name some with -{kind[0]}.")
        settings[own.label] = own
    for option in ("shots", "upstream"):
        if getattr(request, option) and not any(
            isinstance(own.protocol, FewShot) for own in settings.values()
        ):
            raise InputError(
                f"--{option} is for the few-shot protocol, which this experiment does not use."
            )
    return list(settings.values())


def filled(experiment: Experiment, setting: Setting) -> Setting:
    datasets = setting.datasets or experiment.datasets
    methods = setting.methods or experiment.methods
    return setting.model_copy(update={"datasets": datasets, "methods": methods})


def _changed(setting: Setting, request: Request) -> Setting:
    """Other shots or another upstream table make a table of their own, under another name."""
    if not isinstance(setting.protocol, FewShot):
        return setting
    if request.shots not in (None, setting.protocol.shots):
        protocol = setting.protocol.model_copy(update={"shots": request.shots})
        name = setting.name and f"{setting.name}, {request.shots}-shot"
        setting = setting.model_copy(update={"protocol": protocol, "name": name})
    if request.upstream:
        whole = {"upstream_columns": None, "downstream_columns": "all", "downstream_rows": "all"}
        other = setting.protocol.model_copy(update={"upstream": request.upstream, **whole})
        name = f"{setting.label} from {request.upstream}"
        setting = setting.model_copy(update={"protocol": other, "name": name})
    return setting
