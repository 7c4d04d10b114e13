"""Torch parts that methods share.

Every parameter and activation has a leading model axis, so a stack of independent models is the
same code as one model. In shapes, S is models, N rows, T tokens, K a token's width and C classes.
"""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, so planning never waits for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
