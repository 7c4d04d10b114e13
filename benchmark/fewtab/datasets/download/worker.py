"""The child process of a download. It talks to its parent through files in one folder."""

import io
import json
import os
import sys
import zipfile
from pathlib import Path, PurePosixPath

import requests

from fewtab.datasets.download import plain

REFUSALS = {111: "there is no such id", 112: "it is private", 113: "its file is missing there"}


def from_openml(folder: Path, number: str) -> dict[str, str]:
    import openml

    openml.config.server = os.environ.get("FEWTAB_OPENML_SERVER") or openml.config.server
    openml.config.apikey = ""
    openml.config.set_root_cache_directory(folder)
    openml.config.set_retry_policy("human", 1)
    # The client tells neither whether the server answered nor whether it deactivated the dataset.
    description = requests.get(f"{openml.config.server}/data/{number}")
    (folder / "answered").touch()
    if description.status_code >= 500:
        return {"error": f"the server answered HTTP {description.status_code}"}
    try:
        dataset = openml.datasets.get_dataset(
            int(number), download_qualities=False, download_features_meta_data=False
        )
        if dataset.format.lower() == "sparse_arff":
            return {"refused": "fewtab does not read sparse tables"}
        frame = dataset.get_data()[0]
    except openml.exceptions.OpenMLPrivateDatasetError:
        return {"refused": REFUSALS[112]}
    except openml.exceptions.OpenMLServerException as error:
        if error.code not in REFUSALS:
            raise
        return {"refused": REFUSALS[error.code]}
    target = dataset.default_target_attribute
    if target in frame:
        frame[target] = frame.pop(target)
    frame.attrs = {"has_target": target in frame}
    frame.to_parquet(folder / "table.parquet")
    if "<oml:status>deactivated<" in description.text:
        return {"warning": f"OpenML has deactivated dataset {number}."}
    return {}


def from_archive(folder: Path, url: str, *members: str) -> dict[str, str]:
    try:
        content = plain.get(url, on_answer=(folder / "answered").touch)
    except plain.HttpError as error:
        return {"error" if error.status >= 500 else "refused": str(error)}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        inside = {PurePosixPath(name).name: name for name in archive.namelist()}
        for member in members:
            if member not in inside:
                return {"refused": f"its archive holds no {member}"}
            (folder / member).write_bytes(archive.read(inside[member]))
    return {}


def main(folder: str, source: str, *arguments: str) -> None:
    try:
        outcome = (from_openml if source == "openml" else from_archive)(Path(folder), *arguments)
    except requests.exceptions.SSLError:
        outcome = {"error": "its certificate was not accepted"}
    except requests.ConnectionError:
        outcome = {"error": "no connection"}
    except Exception as error:  # the client raises anything from KeyError to a bare Exception
        outcome = {"error": f"{type(error).__name__}: {error}"[:300]}
    Path(folder, "outcome.json").write_text(json.dumps(outcome), "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
