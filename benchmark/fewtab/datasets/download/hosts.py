"""Decides when a request is tried again, and when a command stops asking a host."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

from urllib3.exceptions import InvalidHeader, MaxRetryError
from urllib3.util import Retry

from fewtab.datasets.download import plain
from fewtab.utils.errors import InputError, Unavailable

log = logging.getLogger(__name__)

#: Five tries, with pauses of 0, 2, 4 and 8 s where the host does not ask for others.
RETRY = Retry(total=4, backoff_factor=1)
#: How long a host may be silent. OpenML can need longer to prepare a file than to describe it.
SILENCE_SECONDS, FILE_SILENCE_SECONDS = 20.0, 120.0
#: A command does not wait for a host that asks for a longer pause than this.
LONGEST_PAUSE_SECONDS = 60
#: A host is taken to be down after this many requests in a row have used up their tries.
MOST_FAILURES = 2

T = TypeVar("T")


class NotDownloaded(Unavailable):
    """Downloads are off, or the host has been given up. A later command may succeed."""


class Refused(Exception):
    """The host's answer is final, so another try is of no use."""


class Faulty(Exception):
    """The answer cannot be used, but another try may bring a better one."""


def refuse_client_errors(error: plain.HttpError) -> None:
    if error.status < 500:
        raise Refused(str(error))


def host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2] or url


class Hosts:
    """The hosts as one command has found them. Trouble with one never affects another."""

    def __init__(self, offline: bool = False) -> None:
        self.offline = offline
        self._given_up: dict[str, str] = {}
        self._failures = Counter[str]()
        self._announced: set[str] = set()

    def get(
        self,
        url: str,
        name: str,
        read: Callable[[bytes], T],
        patient: bool = False,
        review: Callable[[plain.HttpError], None] = refuse_client_errors,
    ) -> T:
        """Download a URL, and return what `read` makes of its content.

        Args:
            url: The address.
            name: What is being downloaded, for messages.
            read: Raises `Faulty` or `InputError` to have the URL asked for again.
            patient: Whether the host may need long to begin its answer.
            review: Raises `Refused` if an HTTP error is final.
        """
        host, retry = host_of(url), RETRY
        if self.offline or host in self._given_up:
            raise NotDownloaded(self._given_up.get(host, ""))
        if name not in self._announced:
            self._announced.add(name)
            log.info("Downloading %s.", name)
        while True:
            try:
                content = self._request(url, patient, review)
                try:
                    return read(content)
                except Unavailable:
                    raise
                except InputError as error:
                    raise Faulty(str(error).rstrip(".")) from None
            except (Refused, plain.TooSlow) as error:
                raise Unavailable(f"{host} cannot give {name}: {error}.") from None
            except plain.Absent as error:
                raise self._give_up(host, str(error)) from None
            except (Faulty, plain.Dropped, plain.HttpError) as error:
                retry = self._wait(retry, host, name, error)

    def _request(self, url: str, patient: bool, review: Callable[[plain.HttpError], None]) -> bytes:
        try:
            content = plain.get(url, FILE_SILENCE_SECONDS if patient else SILENCE_SECONDS)
        except plain.HttpError as error:
            if not error.is_rate_limit:
                review(error)
            raise
        self._failures[host_of(url)] = 0
        return content

    def _wait(self, retry: Retry, host: str, name: str, fault: Exception) -> Retry:
        """Pause before the next try and return the tries that are left, or raise if none is."""
        limited = isinstance(fault, plain.HttpError) and fault.is_rate_limit
        if (pause := _pause_asked_for(fault)) > LONGEST_PAUSE_SECONDS:
            raise self._give_up(host, f"it asks for a pause of {math.ceil(pause / 60)} minutes")
        try:
            retry = retry.increment()
        except MaxRetryError:
            self._failures[host] += not isinstance(fault, Faulty)
            if limited or self._failures[host] >= MOST_FAILURES:
                raise self._give_up(host, f"{fault}, and more tries did not help") from None
            raise Unavailable(
                f"Downloading {name} from {host} failed: {fault}. "
                f"Gave up after {len(retry.history) + 1} tries."
            ) from None
        if pause:
            log.info("Waiting %d s, as %s asks.", math.ceil(pause), host)
        time.sleep(max(pause, retry.get_backoff_time()))
        return retry

    def _give_up(self, host: str, why: str) -> NotDownloaded:
        reason = self._given_up[host] = f"{host} is not available: {why}."
        log.warning("%s Going on without it. The next command will ask it again.", reason)
        return NotDownloaded(reason)


def _pause_asked_for(fault: Exception) -> float:
    if not (isinstance(fault, plain.HttpError) and fault.retry_after):
        return 0
    try:
        return RETRY.parse_retry_after(fault.retry_after)
    except InvalidHeader:
        return 0
