"""`fewtab list`."""

from typing import Literal


def list_(things: Literal["methods", "datasets", "protocols", "metrics", "experiments"]) -> None:
    """List methods, datasets, protocols, metrics or experiments, and whether each can run here."""
    from fewtab.cli import inventory

    for name, state in getattr(inventory, things)():
        print(f"{name:<22} {state}")
