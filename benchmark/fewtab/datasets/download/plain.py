"""Downloads one URL."""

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
    """Download a URL and return the body.

    `timeout` limits each wait for the server, not the whole download. `on_answer` is called when
    the headers arrive.
    """
    with requests.get(url, stream=True, timeout=timeout) as response:
        if on_answer:
            on_answer()
        if not response.ok:
            raise HttpError(response.status_code, response.content)
        return bytes(response.content)
