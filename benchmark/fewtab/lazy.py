"""Package exports that load on first use, so that planning and `--help` never wait for torch."""

from collections.abc import Callable
from importlib import import_module


def lazy_exports(package: str, **modules: str) -> tuple[list[str], Callable[[str], object]]:
    """A package's `__all__` and `__getattr__`, from the names that each of its modules exports."""
    homes = {name: module for module, names in modules.items() for name in names.split()}

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return sorted(homes), load
