"""Torch parts that methods share.

Every parameter and activation has a leading model axis, so a stack of independent models is the
same code as one model. In shapes, S is models, N rows, T tokens and K a token's width.
"""

from typing import TYPE_CHECKING

from fewtab.lazy import lazy_exports

if TYPE_CHECKING:
    from fewtab.nn.batches import Batch as Batch
    from fewtab.nn.layers import ACTIVATIONS as ACTIVATIONS
    from fewtab.nn.layers import MLP as MLP
    from fewtab.nn.layers import Dropout as Dropout
    from fewtab.nn.layers import LayerNorm as LayerNorm
    from fewtab.nn.layers import Linear as Linear
    from fewtab.nn.method import NeuralMethod as NeuralMethod
    from fewtab.nn.parameters import Rate as Rate
    from fewtab.nn.parameters import TabTransformerMethod as TabTransformerMethod
    from fewtab.nn.parameters import TransformerMethod as TransformerMethod
    from fewtab.nn.regularisers import ctr as ctr
    from fewtab.nn.stack import Stack as Stack
    from fewtab.nn.tabtransformer import TabTransformer as TabTransformer
    from fewtab.nn.tokens import Combine as Combine
    from fewtab.nn.tokens import Network as Network
    from fewtab.nn.tokens import Tokenizer as Tokenizer
    from fewtab.nn.tokens import token_slices as token_slices
    from fewtab.nn.transformer import ClsTransformer as ClsTransformer
    from fewtab.nn.transformer import Layout as Layout
    from fewtab.nn.transformer import MeanTransformer as MeanTransformer
else:
    __all__, __getattr__ = lazy_exports(
        __name__,
        batches="Batch",
        layers="ACTIVATIONS MLP Dropout LayerNorm Linear",
        method="NeuralMethod",
        parameters="Rate TabTransformerMethod TransformerMethod",
        regularisers="ctr",
        stack="Stack",
        tabtransformer="TabTransformer",
        tokens="Combine Network Tokenizer token_slices",
        transformer="ClsTransformer Layout MeanTransformer",
    )
