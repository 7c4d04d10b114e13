"""Downloads the tables that are published as files: pinned ones on GitHub, and UCI's archives."""

import hashlib
import io
import os
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import PurePosixPath

from fewtab.datasets.catalogue import files
from fewtab.datasets.catalogue.entries import Entry
from fewtab.datasets.download import scratch
from fewtab.datasets.download.hosts import Faulty, Hosts, Refused
from fewtab.datasets.raw import RawTable
from fewtab.utils import cache

UCI = "https://archive.ics.uci.edu/static/public"
GITHUB = "https://raw.githubusercontent.com"


def address(entry: Entry) -> str:
    if entry.url:
        mirror = os.environ.get("FEWTAB_GITHUB_SERVER") or GITHUB
        return entry.url.replace(GITHUB, mirror.rstrip("/"))
    return f"{(os.environ.get('FEWTAB_UCI_SERVER') or UCI).rstrip('/')}/{entry.uci}"


def pinned_table(entry: Entry, hosts: Hosts) -> RawTable:
    """Return a pinned file's table. The file is cached by its SHA-256, as tables may share it."""

    def checked(content: bytes) -> bytes:
        if hashlib.sha256(content).hexdigest() != entry.sha256:
            raise Faulty("the file does not have the catalogue's checksum")
        return content

    path = f"datasets/files/{entry.sha256}"
    if (content := cache.get(path)) is None:
        cache.put(path, content := hosts.get(address(entry), entry.name, checked))
    return _table(entry, {entry.files[0]: content})


def archived_table(entry: Entry, hosts: Hosts, check: Callable[[RawTable], object]) -> RawTable:
    def read(content: bytes) -> RawTable:
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                inside = {PurePosixPath(name).name: name for name in archive.namelist()}
                if absent := [part for part in entry.parts if part not in inside]:
                    raise Refused(f"its archive holds no {absent[0]}")
                parts = {part: archive.read(inside[part]) for part in entry.parts}
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise Faulty(f"its archive is damaged ({error})") from None
        check(raw := _table(entry, parts))
        return raw

    return hosts.get(address(entry), entry.name, read)


def _table(entry: Entry, contents: Mapping[str, bytes]) -> RawTable:
    with scratch.folder_with(contents) as folder:
        return RawTable(files.read(entry, [folder / name for name in contents]))
