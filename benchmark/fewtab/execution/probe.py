"""A program that tests each GPU, and prints a JSON list of the errors ("" where it works)."""

import json
import warnings
from importlib import import_module


def fault(device: str) -> str:
    """Run a small matrix product on a device. Return the error's first line, or "" if it works."""
    try:
        ones = import_module("torch").ones(2, 2, device=device)
        return "" if (ones @ ones).sum().item() == 8 else "a product gave a wrong result"
    except (RuntimeError, AssertionError) as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__


def is_lack_of_memory(fault: str) -> bool:
    return "out of memory" in fault or "_ALLOC_FAILED" in fault


def main() -> None:
    with warnings.catch_warnings(action="ignore"):
        count = import_module("torch").cuda.device_count()
        print(json.dumps([fault(f"cuda:{i}") for i in range(count)]))


if __name__ == "__main__":
    main()
