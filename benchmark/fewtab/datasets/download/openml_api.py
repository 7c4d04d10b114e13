"""Downloads OpenML's tables, tasks and suites."""

import hashlib
import logging
import os
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from fewtab.datasets.download import openml_client, plain
from fewtab.datasets.download.hosts import Faulty, Hosts, Refused, refuse_client_errors
from fewtab.datasets.raw import RawTable
from fewtab.datasets.tasks.task import OfficialTask, read_splits
from fewtab.utils.errors import Unavailable

log = logging.getLogger(__name__)

OPENML = "https://www.openml.org/api/v1/xml"
NAMESPACES = {"": "http://openml.org/openml"}
#: The reason to give for each of OpenML's error codes. 151 is for tasks, and 601 for suites.
REFUSALS = {
    **dict.fromkeys(["111", "151", "601"], "there is no such id"),
    "112": "it is private",
    "113": "its file is missing there",
}
DATABASE_BUSY = "107"
TASK_KINDS = {"1": "classification", "2": "regression"}

T = TypeVar("T")
#: Given a table and whether it is the Parquet copy, this raises or returns the table to keep.
Accept = Callable[[RawTable, bool], RawTable]


class Description(NamedTuple):
    arff_url: str
    md5: str
    parquet_url: str
    target: str
    warnings: tuple[str, ...]
    for_client: dict[str, Any]


def table(number: int, name: str, hosts: Hosts, accept: Accept) -> RawTable:
    """Download a table's ARFF file, which has a checksum, or else its Parquet copy."""
    described = _ask(hosts, f"data/{number}", name, lambda root: _description(root, number))

    def read(content: bytes, parquet: bool) -> RawTable:
        frame = openml_client.read(content, ".pq" if parquet else ".arff", described.for_client)
        if has_target := described.target in frame:
            frame[described.target] = frame.pop(described.target)
        return accept(RawTable(frame, has_target=has_target, warnings=described.warnings), parquet)

    def read_arff(content: bytes) -> RawTable:
        if described.md5 not in ("", hashlib.md5(content, usedforsecurity=False).hexdigest()):
            raise Faulty("the file does not have OpenML's checksum")
        return read(content, parquet=False)

    try:
        return hosts.get(described.arff_url, name, read_arff, patient=True)
    except Unavailable as error:
        if not described.parquet_url:
            raise
        log.info("%s", error)
        try:
            copy = f"the Parquet copy of {name}"
            return hosts.get(described.parquet_url, copy, lambda content: read(content, True))
        except Unavailable as second:
            raise type(error)(" ".join(dict.fromkeys([str(error), str(second)]))) from None


def task(number: int, hosts: Hosts, check: Callable[[OfficialTask], object]) -> OfficialTask:
    """Download a task's folds. `check` raises if they do not fit the task's table."""
    name = f"openml:task:{number}"
    url, expected_folds, about = _ask(hosts, f"task/{number}", name, _task)

    def read(content: bytes) -> OfficialTask:
        check(official := OfficialTask(*about, read_splits(name, content, expected_folds)))
        return official

    return hosts.get(url, name, read, patient=True)


def suite(number: int, hosts: Hosts) -> list[int]:
    return _ask(hosts, f"study/{number}", f"openml:suite:{number}", _suite)


def _description(root: Element, number: int) -> Description:
    if _text(root, "format").lower() == "sparse_arff":
        raise Refused("fewtab does not read sparse tables")
    deactivated = _optional(root, "status") == "deactivated"
    return Description(
        arff_url=_text(root, "url"),
        md5=_optional(root, "md5_checksum"),
        parquet_url=_optional(root, "parquet_url"),
        target=_optional(root, "default_target_attribute"),
        warnings=(f"OpenML has deactivated dataset {number}.",) if deactivated else (),
        for_client={
            "name": _text(root, "name"),
            "dataset_id": number,
            "row_id_attribute": _optional(root, "row_id_attribute") or None,
            "ignore_attribute": _all(root, "ignore_attribute") or None,
        },
    )


def _task(root: Element) -> tuple[str, int | None, tuple[int, str, Any]]:
    """Return the address of a task's splits, their number if known, and its table and target."""
    if (kind := TASK_KINDS.get(_text(root, "task_type_id"))) is None:
        raise Refused(
            f"its type is {_text(root, 'task_type')}, and fewtab runs only "
            "supervised classification and supervised regression"
        )
    source = "input[@name='source_data']/data_set"
    procedure = "input[@name='estimation_procedure']/estimation_procedure"
    repeats, folds = (
        _optional(root, f"{procedure}/parameter[@name='number_{name}']")
        for name in ("repeats", "folds")
    )
    expected_folds = None
    if _text(root, f"{procedure}/type") == "crossvalidation" and repeats and folds:
        expected_folds = int(repeats) * int(folds)
    about = int(_text(root, f"{source}/data_set_id")), _text(root, f"{source}/target_feature"), kind
    return _text(root, f"{procedure}/data_splits_url"), expected_folds, about


def _suite(root: Element) -> list[int]:
    if _text(root, "main_entity_type") != "task":
        raise Refused("it is a study of runs, not a suite of tasks")
    if not (tasks := list(map(int, _all(root, "tasks/task_id")))):
        raise Refused("it has no tasks")
    return tasks


def _ask(hosts: Hosts, path: str, name: str, read: Callable[[Element], T]) -> T:
    def parsed(content: bytes) -> T:
        try:
            return read(ElementTree.fromstring(content))
        except (ElementTree.ParseError, ValueError) as error:
            raise Faulty(f"its answer cannot be read ({error})") from None

    server = (os.environ.get("FEWTAB_OPENML_SERVER") or OPENML).rstrip("/")
    return hosts.get(f"{server}/{path}", name, parsed, review=_review)


def _review(error: plain.HttpError) -> None:
    if error.status != 412:  # the status of all of OpenML's own errors
        return refuse_client_errors(error)
    try:
        refusal = ElementTree.fromstring(error.body)
    except ElementTree.ParseError:
        return
    if (code := _optional(refusal, "code")) != DATABASE_BUSY:
        raise Refused(REFUSALS.get(code) or f"{_optional(refusal, 'message')} (code {code})")


def _optional(element: Element, path: str) -> str:
    return element.findtext(path, "", NAMESPACES).strip()


def _all(element: Element, path: str) -> list[str]:
    return [(found.text or "").strip() for found in element.iterfind(path, NAMESPACES)]


def _text(element: Element, path: str) -> str:
    if not (text := _optional(element, path)):
        raise ValueError(f"it has no {path.rpartition('/')[2]}")
    return text
