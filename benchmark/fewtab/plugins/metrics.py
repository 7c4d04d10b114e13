"""Finding metrics. The built-in ones come through the same entry points as anyone else's."""

from dataclasses import replace
from pathlib import Path

from fewtab.evaluation.metrics import METRICS, OF_TOKENS, Metric
from fewtab.plugins import loading
from fewtab.utils.errors import InputError
from fewtab.utils.hashing import digest


def load(target: str, folder: Path = Path()) -> tuple[str, Metric]:
    """The key under which a metric's scores are stored, and the metric with its name filled in.

    The key of a user's metric holds a digest of its code, so an edit never passes for the old one.
    """
    if target in OF_TOKENS:
        return target, OF_TOKENS[target]
    plugin = loading.find("metrics", loading.anchored(target, folder))
    metric, variable = plugin.value, target.rpartition(":")[2]
    if not isinstance(metric, Metric) or metric.function is None:
        raise InputError(f"{variable} must be a fewtab.Metric(function, higher_is_better=...).")
    name = metric.name or variable
    if METRICS.get(name) is metric:
        return name, metric
    if name in METRICS:
        raise InputError(f"A built-in metric is named {name}. Give yours another name.")
    code = plugin.dependencies([plugin.module.__name__.partition(".")[0]]).code_digest()
    key = f"{name}@{digest(code, variable)[:8]}"
    return key, replace(metric, name=name, title=metric.title or name)
