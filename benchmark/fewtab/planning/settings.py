"""The settings of a plan: the experiment's own, and as the request changes them."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from fewtab.config.description import ProfileName
from fewtab.config.experiment import Experiment, Setting
from fewtab.config.matches import label_of
from fewtab.config.options import Request
from fewtab.config.safeguards import Safeguards
from fewtab.datasets.loading import Loader
from fewtab.plugins import specs
from fewtab.protocols import registry
from fewtab.protocols.base import Protocol
from fewtab.protocols.registry import ResolvedProtocol
from fewtab.utils.errors import InputError, unknown

ON_VALIDATION = ", scored on validation rows"


@dataclass(frozen=True)
class ResolvedSetting:
    name: str
    #: With the experiment's datasets and methods, where it lists none of its own.
    listed: Setting
    resolved: ResolvedProtocol
    #: The value of `--shots`, where that made a setting which the experiment does not have.
    extra_shots: int | None = None
    #: False for a few-shot setting without `tune_on`, where the spaces are for a supervised one.
    tunes: bool = True
    #: What the request says about groups, time, copies and identifiers.
    overrides: Safeguards = field(default_factory=Safeguards)
    #: False where `--setting` leaves it out.
    picked: bool = True

    @property
    def safeguards(self) -> Safeguards:
        stated = getattr(self.protocol, "group_duplicates", None)
        return Safeguards(group_duplicates=stated).overridden_by(self.overrides)

    @property
    def tunes_on(self) -> Literal["support", "validation"]:
        return self.listed.tune_on or ("support" if self.protocol.support_sets else "validation")

    @property
    def protocol(self) -> Protocol:
        return self.resolved.protocol


def listed_settings(
    experiment: Experiment, profile: ProfileName, path: Path, loader: Loader
) -> list[ResolvedSetting]:
    """As the experiment's file at `path` has them, under a profile."""
    settings = []
    for setting in experiment.settings:
        resolved = registry.resolve(
            experiment.profile(profile).protocol | setting.protocol, path.parent
        )
        datasets = setting.datasets or experiment.datasets
        changes = {
            "datasets": tuple(task for name in datasets for task in loader.expand(name)),
            "methods": setting.methods or experiment.methods,
            "tune_on": setting.tune_on or experiment.tune_on,
        }
        name = setting.name or resolved.protocol.label
        settings.append(ResolvedSetting(name, setting.model_copy(update=changes), resolved))

    if not all(setting.protocol.support_sets for setting in settings):
        settings = [
            replace(one, tunes=bool(one.listed.tune_on) or not one.protocol.support_sets)
            for one in settings
        ]

    names = [setting.name for setting in settings]
    if len(set(names)) < len(names):
        raise InputError(f"{path}: two settings have one name. Give each its own `name`.")
    used = [part.setting for part in experiment.published]
    used += [part.setting for part in experiment.published_data]
    used += [*(claim.setting for claim in experiment.claims), *experiment.named()["settings"]]
    for part in (part for one in experiment.profiles.values() for part in one.setting_counts):
        used.append(part.setting)
        texts = [
            text for one in settings if one.name == part.setting for text in one.listed.methods
        ]
        known = [specs.parse(text).name for text in texts]
        for name in set(part.methods) - set(known) if known else ():
            raise unknown(f"method of {part.setting}", name, known)
    for name in (*used, *(name for figure in experiment.figures for name in figure.settings)):
        if name not in names:
            raise unknown(f"setting in {path}", name, names)
    return settings


def requested_settings(listed: list[ResolvedSetting], request: Request) -> list[ResolvedSetting]:
    """An option that changes the protocol makes a setting of its own, under another name.

    Where several settings come to one name, the first gives the methods and datasets. `--setting`
    changes none of this, so a picked setting has the cells that it has in the whole command.
    """
    own_names = {setting.name for setting in listed}
    for name in request.settings:
        if name not in own_names:
            raise unknown("setting", name, own_names)
    picked = [one for one in listed if one.name in (request.settings or own_names)]
    for setting in picked:
        for kind in ("datasets", "methods"):
            if not (getattr(setting.listed, kind) or getattr(request, kind)):
                raise InputError(f"The experiment lists no {kind}. Name some with -{kind[0]}.")
    takes_options = any(setting.protocol.with_options(None, None) for setting in picked)
    for option in ("shots", "upstream"):
        if getattr(request, option) and not takes_options:
            user = picked[0].name if request.settings else "this experiment"
            raise InputError(f"--{option} is for the few-shot protocol, which {user} does not use.")

    settings: dict[str, ResolvedSetting] = {}
    for shots in request.shots or (None,):
        wanted = {_with_shots(setting, shots).name for setting in picked}
        for setting in listed:
            changed = _with_shots(setting, shots)
            # Where the experiment has a setting for these shots, its methods and datasets apply.
            if changed is setting or changed.name not in own_names:
                changed = replace(changed, picked=changed.name in wanted)
                changed = _with_upstream(changed, request.upstream)
                changed = _with_overrides(changed, request)
                changed = _on_validation(changed) if request.score_on == "validation" else changed
                first = settings.setdefault(changed.name, changed)
                if setting.listed.where_possible:
                    lenient = first.listed.model_copy(update={"where_possible": True})
                    settings[first.name] = replace(first, listed=lenient)
    return list(settings.values())


def _with_shots(setting: ResolvedSetting, shots: int | None) -> ResolvedSetting:
    protocol = setting.protocol.with_options(shots, None)
    if protocol is None or protocol == setting.protocol:
        return setting
    name = f"{setting.name}, {protocol.label}" if setting.listed.name else protocol.label
    resolved = setting.resolved._replace(protocol=protocol)
    return replace(setting, name=name, resolved=resolved, extra_shots=shots)


def _with_upstream(setting: ResolvedSetting, upstream: str | None) -> ResolvedSetting:
    protocol = setting.protocol.with_options(None, upstream)
    if protocol is None or not upstream:
        return setting
    resolved = setting.resolved._replace(protocol=protocol)
    return replace(setting, name=f"{setting.name} from {upstream}", resolved=resolved)


def _on_validation(setting: ResolvedSetting) -> ResolvedSetting:
    resolved = setting.resolved._replace(on_validation=True)
    return replace(setting, name=setting.name + ON_VALIDATION, resolved=resolved)


def _with_overrides(setting: ResolvedSetting, request: Request) -> ResolvedSetting:
    changed = replace(setting, overrides=request.safeguards)
    labels = [text for text in changed.safeguards.labels if text not in setting.safeguards.labels]
    labels += ["same target"] if request.same_target else []
    labels += [label_of(request.match)] if request.match else []
    return replace(changed, name=", ".join([setting.name, *labels]))
