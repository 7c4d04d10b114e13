"""Downloading one URL."""

from collections.abc import Callable

import requests


class HttpError(Exception):
    """The server answered with an error."""

    def __init__(self, status: int, body: bytes) -> None:
        super().__init__(f"the server answered HTTP {status}")
        self.status, self.body = status, body


def get(
    url: str, timeout: float | None = None, on_answer: Callable[[], object] | None = None
) -> bytes:
    """The body. `timeout` limits each silence, and `on_answer` is called on the headers."""
    with requests.get(url, stream=True, timeout=timeout) as response:
        if on_answer:
            on_answer()
        if not response.ok:
            raise HttpError(response.status_code, response.content)
        return bytes(response.content)
