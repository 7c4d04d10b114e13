"""Digests, seeds and shuffles that depend on no library's random number generator."""

import hashlib
import json

import numpy as np
from numpy.typing import ArrayLike, NDArray


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray):
        return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    raise TypeError(f"cannot take the digest of {type(value).__name__}")


def digest(*parts: object) -> str:
    """Return 16 hexadecimal digits that identify JSON values, bytes and numeric arrays."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def stream(**coordinates: object) -> int:
    """Return the 31-bit seed of the random stream with these named coordinates."""
    return int(digest(coordinates), 16) % 2**31


def uniform(positions: ArrayLike, *purpose: object) -> NDArray[np.float64]:
    """Return a number in (0, 1) for each position, from SplitMix64 seeded by `purpose`."""
    z = (np.asarray(positions, np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z += np.uint64(int(digest(*purpose), 16))
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return np.asarray(((z >> np.uint64(12)) + 0.5) / 2.0**52)


def lowest(positions: NDArray[np.int64], count: int, *purpose: object) -> NDArray[np.int64]:
    """Return the first `count` positions of `shuffled`, in no fixed order."""
    if count >= len(positions):
        return positions
    return positions[np.argpartition(uniform(positions, *purpose), count)[:count]]


def shuffled(positions: NDArray[np.int64], *purpose: object) -> NDArray[np.int64]:
    """Return the positions sorted by their hashes.

    The order of any two positions does not depend on which others are given.
    """
    return positions[np.argsort(uniform(positions, *purpose), kind="stable")]
