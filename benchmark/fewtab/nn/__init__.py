"""Torch parts that methods share.

Every parameter and activation has a leading model axis, so a stack of independent models is the
same code as one model. In shapes, S is models, N rows, T tokens and K a token's width.
"""

from typing import TYPE_CHECKING

from fewtab.lazy import lazy_exports

if TYPE_CHECKING:
    from fewtab.nn.batches import Batch as Batch
    from fewtab.nn.batches import as_batch as as_batch
    from fewtab.nn.holding import hold as hold
    from fewtab.nn.holding import load as load
    from fewtab.nn.holding import state_of as state_of
    from fewtab.nn.layers import ACTIVATIONS as ACTIVATIONS
    from fewtab.nn.layers import MLP as MLP
    from fewtab.nn.layers import Dropout as Dropout
    from fewtab.nn.layers import LayerNorm as LayerNorm
    from fewtab.nn.layers import Linear as Linear
    from fewtab.nn.method import NeuralMethod as NeuralMethod
    from fewtab.nn.parameters import Rate as Rate
    from fewtab.nn.parameters import TabTransformerMethod as TabTransformerMethod
    from fewtab.nn.parameters import TokenMethod as TokenMethod
    from fewtab.nn.parameters import TransformerMethod as TransformerMethod
    from fewtab.nn.regularisers import class_centres as class_centres
    from fewtab.nn.regularisers import ctr as ctr
    from fewtab.nn.resnet import ResNet as ResNet
    from fewtab.nn.schedule import Schedule as Schedule
    from fewtab.nn.stack import Stack as Stack
    from fewtab.nn.tabtransformer import TabTransformer as TabTransformer
    from fewtab.nn.tokens import Network as Network
    from fewtab.nn.tokens import Tokenizer as Tokenizer
    from fewtab.nn.training import accumulate as accumulate
    from fewtab.nn.training import epochs as epochs
    from fewtab.nn.training import keep_best as keep_best
    from fewtab.nn.training import passes as passes
    from fewtab.nn.training import task_loss as task_loss
    from fewtab.nn.transformer import ClsTransformer as ClsTransformer
    from fewtab.nn.transformer import Layer as Layer
    from fewtab.nn.transformer import Layout as Layout
    from fewtab.nn.transformer import MeanTransformer as MeanTransformer
    from fewtab.nn.transformer import encoder as encoder
else:
    __all__, __getattr__ = lazy_exports(
        __name__,
        batches="Batch as_batch",
        holding="hold load state_of",
        layers="ACTIVATIONS MLP Dropout LayerNorm Linear",
        method="NeuralMethod",
        parameters="Rate TabTransformerMethod TokenMethod TransformerMethod",
        regularisers="class_centres ctr",
        resnet="ResNet",
        schedule="Schedule",
        stack="Stack",
        tabtransformer="TabTransformer",
        tokens="Network Tokenizer",
        training="accumulate epochs keep_best passes task_loss",
        transformer="ClsTransformer Layer Layout MeanTransformer encoder",
    )
