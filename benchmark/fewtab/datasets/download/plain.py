"""Makes one request, and says what kind of failure it met."""

import os
import time
from http import HTTPStatus

import requests
from urllib3.exceptions import HTTPError, MaxRetryError, ReadTimeoutError

from fewtab.utils.errors import InputError

DOWNLOAD_SECONDS = 600.0
CHUNK_BYTES = 2**16


class Absent(Exception):
    """The host cannot be reached or is silent, so another request would only wait again."""


class Dropped(Exception):
    """The connection broke before the answer was whole."""


class TooSlow(Exception):
    """The answer kept coming, but did not end within the time limit."""


class HttpError(Exception):
    """The host answered with an error."""

    def __init__(self, status: int, body: bytes, retry_after: str | None) -> None:
        super().__init__(f"it answered HTTP {status}")
        self.status, self.body, self.retry_after = status, body, retry_after

    @property
    def is_rate_limit(self) -> bool:
        return self.status == HTTPStatus.TOO_MANY_REQUESTS or self.retry_after is not None


def get(url: str, silence: float) -> bytes:
    """Return the body at a URL. `silence` limits each wait for the host, in seconds."""
    limit, started, chunks = _time_limit(), time.monotonic(), []
    silence = min(silence, limit)
    try:
        with requests.get(url, stream=True, timeout=silence) as response:
            # Unlike `read`, this returns as soon as there are any bytes, so a trickle is timed too.
            while chunk := response.raw.read1(CHUNK_BYTES, decode_content=True):
                chunks.append(chunk)
                if time.monotonic() - started > limit:
                    raise TooSlow(
                        f"it did not finish sending within {limit:g} s. On a slow line, raise "
                        "FEWTAB_DOWNLOAD_SECONDS"
                    )
    except (requests.Timeout, ReadTimeoutError):
        raise Absent(f"it was silent for {silence:g} s") from None
    except requests.exceptions.SSLError:
        raise Absent("no secure connection could be made, so check its certificate") from None
    except (requests.ConnectionError, HTTPError) as error:
        if error.args and isinstance(error.args[0], MaxRetryError):
            raise Absent("there is no connection to it") from None
        raise Dropped("the connection broke") from None
    except requests.RequestException as error:
        raise Absent(f"its address cannot be used ({type(error).__name__})") from None
    if not response.ok:
        raise HttpError(response.status_code, b"".join(chunks), response.headers.get("Retry-After"))
    return b"".join(chunks)


def _time_limit() -> float:
    try:
        if (limit := float(os.environ.get("FEWTAB_DOWNLOAD_SECONDS") or DOWNLOAD_SECONDS)) > 0:
            return limit
    except ValueError:
        pass
    raise InputError("FEWTAB_DOWNLOAD_SECONDS must be a positive number.")
