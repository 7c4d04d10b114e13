"""The child process of a download. It talks to its parent through files in one folder.

Each download leaves its files there, and returns what the parent reads from `outcome.json`.
"""

import errno
import hashlib
import io
import json
import os
import sys
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree import ElementTree

import requests

from fewtab.datasets.download import plain

Outcome = dict[str, Any]

OPENML = "https://www.openml.org/api/v1/xml"
NAMESPACES = {"": "http://openml.org/openml"}
#: The reason to give for each of OpenML's error codes. 151 is for tasks, and 601 for suites.
REFUSALS = {
    **dict.fromkeys([111, 151, 601], "there is no such id"),
    112: "it is private",
    113: "its file is missing there",
}
DATABASE_BUSY = 107
DISK_FULL = errno.ENOSPC, errno.EDQUOT
TASK_KINDS = {1: "classification", 2: "regression"}


class Refused(Exception):
    """The server's answer is final, so another try is of no use."""


def openml_table(folder: Path, number: str) -> Outcome:
    # Fetch the description directly, since the client reports neither whether the server answered
    # nor whether the dataset is deactivated.
    description = _ask_openml(folder, f"data/{number}")

    import openml

    openml.config.server = _openml_server()
    openml.config.apikey = ""
    openml.config.set_root_cache_directory(folder)
    openml.config.set_retry_policy("human", 1)
    try:
        dataset = openml.datasets.get_dataset(
            int(number), download_qualities=False, download_features_meta_data=False
        )
        if dataset.format.lower() == "sparse_arff":
            raise Refused("fewtab does not read sparse tables")
        frame = dataset.get_data()[0]
    except openml.exceptions.OpenMLPrivateDatasetError:
        raise Refused(REFUSALS[112]) from None
    except openml.exceptions.OpenMLServerException as error:
        if error.code not in REFUSALS:
            raise
        raise Refused(REFUSALS[error.code]) from None
    target = dataset.default_target_attribute
    if target in frame:
        frame[target] = frame.pop(target)
    frame.to_parquet(folder / "table.parquet")
    warnings = []
    if description.findtext("status", None, NAMESPACES) == "deactivated":
        warnings.append(f"OpenML has deactivated dataset {number}.")
    return {"has_target": target in frame, "warnings": warnings}


def openml_task(folder: Path, number: str) -> Outcome:
    task = _ask_openml(folder, f"task/{number}")
    kind = TASK_KINDS.get(int(_text(task, "task_type_id")))
    if kind is None:
        raise Refused(
            f"its type is {_text(task, 'task_type')}, and fewtab runs only "
            "supervised classification and supervised regression"
        )
    source = "input[@name='source_data']/data_set"
    procedure = "input[@name='estimation_procedure']/estimation_procedure"
    repeats, folds = (
        task.findtext(f"{procedure}/parameter[@name='number_{name}']", "", NAMESPACES).strip()
        for name in ("repeats", "folds")
    )
    expected_folds = None
    if _text(task, f"{procedure}/type") == "crossvalidation" and repeats and folds:
        expected_folds = int(repeats) * int(folds)
    (folder / "splits.arff").write_bytes(plain.get(_text(task, f"{procedure}/data_splits_url")))
    return {
        "dataset_id": int(_text(task, f"{source}/data_set_id")),
        "target": _text(task, f"{source}/target_feature"),
        "kind": kind,
        "expected_folds": expected_folds,
    }


def openml_suite(folder: Path, number: str) -> Outcome:
    study = _ask_openml(folder, f"study/{number}")
    if _text(study, "main_entity_type") != "task":
        raise Refused("it is a study of runs, not a suite of tasks")
    tasks = [int(task.text or "") for task in study.iterfind("tasks/task_id", NAMESPACES)]
    if not tasks:
        raise Refused("it has no tasks")
    return {"tasks": tasks}


def checked_file(folder: Path, url: str, name: str, sha256: str) -> Outcome:
    content = _get(folder, url)
    if hashlib.sha256(content).hexdigest() != sha256:
        return {"error": "the file does not have the catalogue's checksum"}
    (folder / name).write_bytes(content)
    return {}


def archive(folder: Path, url: str, *members: str) -> Outcome:
    with zipfile.ZipFile(io.BytesIO(_get(folder, url))) as file:
        inside = {PurePosixPath(name).name: name for name in file.namelist()}
        for member in members:
            if member not in inside:
                raise Refused(f"its archive holds no {member}")
            (folder / member).write_bytes(file.read(inside[member]))
    return {}


def _get(folder: Path, url: str) -> bytes:
    try:
        return plain.get(url, on_answer=(folder / "answered").touch)
    except plain.HttpError as error:
        if error.status >= 500:
            raise
        raise Refused(str(error)) from None


def _openml_server() -> str:
    return (os.environ.get("FEWTAB_OPENML_SERVER") or OPENML).rstrip("/")


def _ask_openml(folder: Path, path: str) -> ElementTree.Element:
    try:
        content = plain.get(f"{_openml_server()}/{path}", on_answer=(folder / "answered").touch)
    except plain.HttpError as error:
        if error.status != 412:  # the status of all of OpenML's own errors
            raise
        refusal = ElementTree.fromstring(error.body)
        if (code := int(_text(refusal, "code"))) == DATABASE_BUSY:
            raise
        raise Refused(REFUSALS.get(code) or f"{_text(refusal, 'message')} (code {code})") from None
    return ElementTree.fromstring(content)


def _text(element: ElementTree.Element, path: str) -> str:
    if not (text := element.findtext(path, "", NAMESPACES).strip()):
        raise ValueError(f"the server's answer has no {path.rpartition('/')[2]}")
    return text


DOWNLOADS: dict[str, Callable[..., Outcome]] = {
    "table": openml_table,
    "task": openml_task,
    "suite": openml_suite,
    "archive": archive,
    "file": checked_file,
}


def main(folder: str, kind: str, *arguments: str) -> None:
    try:
        outcome = _outcome(Path(folder), kind, *arguments)
        Path(folder, "outcome.json").write_text(json.dumps(outcome), "utf-8")
    except OSError as error:  # on a full disk, only the exit code can report the error
        sys.exit(errno.ENOSPC if error.errno in DISK_FULL else 1)


def _outcome(folder: Path, kind: str, *arguments: str) -> Outcome:
    (folder / "asked").touch()
    try:
        outcome = DOWNLOADS[kind](folder, *arguments)
    except Refused as error:
        outcome = {"refused": str(error)}
    except plain.HttpError as error:
        outcome = {"error": str(error)}
    except requests.exceptions.SSLError:
        outcome = {"error": "its certificate was not accepted"}
    except requests.ConnectionError:
        outcome = {"error": "no connection"}
    except Exception as error:  # the client raises anything from KeyError to a bare Exception
        if getattr(error, "errno", None) in DISK_FULL:
            raise
        outcome = {"error": f"{type(error).__name__}: {error}"[:300]}
    return outcome


if __name__ == "__main__":
    main(*sys.argv[1:])
