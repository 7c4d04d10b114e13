"""A benchmark suite for few-shot and transfer learning on tables.

These names, and those of `fewtab.nn` and `fewtab.statistics`, are the public interface.
"""

import lazy_loader

# The names are in __init__.pyi. Each loads on first use, so planning never waits for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
