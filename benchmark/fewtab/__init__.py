"""A benchmark suite for few-shot and transfer learning on tables.

These names, and those of `fewtab.nn` and `fewtab.statistics`, are the public interface.
"""

from typing import TYPE_CHECKING

from fewtab.lazy import lazy_exports

if TYPE_CHECKING:
    from fewtab.api import export as export
    from fewtab.api import run as run
    from fewtab.errors import InputError as InputError
    from fewtab.errors import Unsupported as Unsupported
    from fewtab.estimators import fit_estimator as fit_estimator
    from fewtab.method import Context as Context
    from fewtab.method import Method as Method
    from fewtab.method import Predictor as Predictor
    from fewtab.method import Pretrained as Pretrained
    from fewtab.method import Ranking as Ranking
    from fewtab.method import State as State
    from fewtab.own import OwnTable as OwnTable
    from fewtab.scaling import TargetScale as TargetScale
    from fewtab.scaling import scale_of as scale_of
    from fewtab.table import Column as Column
    from fewtab.table import Rows as Rows
    from fewtab.table import Table as Table
    from fewtab.table import Target as Target
    from fewtab.table import shared_positions as shared_positions
    from fewtab.table import slices as slices
    from fewtab.using.learners import Classifier as Classifier
    from fewtab.using.learners import Regressor as Regressor
    from fewtab.using.pretraining import PretrainedModel as PretrainedModel
    from fewtab.using.pretraining import pretrain as pretrain
    from fewtab.weights import Weights as Weights
else:
    __all__, __getattr__ = lazy_exports(
        __name__,
        api="export run",
        errors="InputError Unsupported",
        estimators="fit_estimator",
        method="Context Method Predictor Pretrained Ranking State",
        own="OwnTable",
        scaling="TargetScale scale_of",
        table="Column Rows Table Target shared_positions slices",
        weights="Weights",
        **{
            "using.learners": "Classifier Regressor",
            "using.pretraining": "PretrainedModel pretrain",
        },
    )
