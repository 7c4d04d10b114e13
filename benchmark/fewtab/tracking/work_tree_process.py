"""The script that runs an experiment inside a work tree. `work_trees.run` starts it.

Where the repository is fewtab's own, the imports below find the commit's fewtab. So the script
imports little, and is handed whatever else it must know.
"""

import json
import logging
import sys
from collections.abc import Iterator
from importlib import util
from pathlib import Path
from typing import Any

from fewtab.config.options import Request
from fewtab.utils.errors import InputError


def main(task: dict[str, Any]) -> None:
    from fewtab.execution import runner

    results = Path(task["results"])
    request = Request(**task["request"], fresh=True, own_pretraining=True, results=results)
    loaded = (planned.method.loaded for planned in runner.prepare(request).plan.cells)
    found = [one.dependencies for one in loaded if one]
    own = {name: module.path for one in found for name, module in one.modules.items()}
    libraries = {name for one in found for name in one.libraries}
    for name, file in _from_elsewhere(own, libraries, task):
        raise InputError(
            f"{name} would be imported from {file}, and not from the commit, so the comparison "
            "could show no change. Name a plugin by a relative path, or install its package with "
            "`pip install --editable`."
        )
    runner.run(request)


def _from_elsewhere(
    own: dict[str, Path], libraries: set[str], task: dict[str, Any]
) -> Iterator[tuple[str, Path]]:
    """Yield each module of the repository that comes from the checkout or an installed copy.

    `own` has the files of the methods' code, and `libraries` names the packages that it imports.
    """
    specs = [util.find_spec(name) for name in libraries.intersection(task["packages"])]
    specs += [getattr(module, "__spec__", None) for module in [*sys.modules.values()]]
    others = {
        spec.name: Path(spec.origin) for spec in specs if spec and spec.has_location and spec.origin
    }
    for name, path in (others | own).items():
        file, package = path.resolve(), name.partition(".")[0]
        if file.is_relative_to(task["tree"]):
            continue
        if not set(task["site_folders"]).isdisjoint(file.parts):
            depth = name.count(".") + 1 + (file.name == "__init__.py")
            ending = "/" + "/".join(file.parts[-depth:])
            is_committed = name in own and any(f"/{f}".endswith(ending) for f in task["files"])
            if is_committed or package in task["packages"]:
                yield name, file
        elif file.is_relative_to(task["checkout"]):
            # Python itself, or a clone of fewtab, may lie in the checkout without being part of it.
            is_a_tool = file.is_relative_to(sys.base_prefix) or package in task["harness"]
            if not is_a_tool:
                yield name, file


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("fewtab").setLevel(logging.INFO)
    try:
        main(json.loads(Path(sys.argv[1]).read_bytes()))
    except InputError as error:
        sys.exit(str(error))
