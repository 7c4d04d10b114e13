"""What the user asked for, and the experiment as that narrows it."""

from dataclasses import dataclass
from pathlib import Path

from fewtab.errors import InputError
from fewtab.experiment import Experiment, Profile, Setting
from fewtab.protocols.settings import FewShot


@dataclass(frozen=True)
class Request:
    experiment: str
    datasets: tuple[str, ...] = ()
    methods: tuple[str, ...] = ()
    profile: str = "laptop"
    seeds: int | None = None
    subsets: int | None = None
    shots: int | None = None
    trials: int | None = None
    base_seed: int = 0
    device: str = "auto"
    jobs: int | None = None
    fresh: bool = False
    results: Path = Path("results")


def profile_named(experiment: Experiment, name: str) -> Profile:
    profiles: dict[str, Profile] = {str(key): value for key, value in experiment.profiles.items()}
    return profiles.get(name, Profile(shared_pretraining=name == "laptop"))


def settings_for(experiment: Experiment, request: Request) -> list[Setting]:
    """The settings with their datasets and methods filled in, and with `--shots` applied."""
    settings = {}
    for setting in experiment.settings:
        update: dict[str, object] = {
            "datasets": setting.datasets or experiment.datasets,
            "methods": setting.methods or experiment.methods,
        }
        if isinstance(setting.protocol, FewShot) and request.shots not in (
            None,
            setting.protocol.shots,
        ):
            update["protocol"] = setting.protocol.model_copy(update={"shots": request.shots})
            update["name"] = setting.name and f"{setting.name}, {request.shots}-shot"
        narrowed = setting.model_copy(update=update)
        for kind in ("datasets", "methods"):
            if not (getattr(narrowed, kind) or getattr(request, kind)):
                raise InputError(f"The experiment lists no {kind}. Name some with -{kind[0]}.")
        settings[narrowed.label] = narrowed
    if request.shots and not any(isinstance(s.protocol, FewShot) for s in settings.values()):
        raise InputError(
            "--shots is for the few-shot protocol, which this experiment does not use."
        )
    return list(settings.values())
