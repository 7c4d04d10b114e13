"""Implements `fewtab init`, which writes the files that track a repository's methods."""

import json
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from string import Template

from fewtab.core.method import Method
from fewtab.plugins import loading, registry, specs
from fewtab.tracking import requirements
from fewtab.utils import git
from fewtab.utils.disk import write_atomically
from fewtab.utils.errors import InputError

TEMPLATES = Path(__file__).with_name("templates")
EXPERIMENT, WORKFLOW = "gate.toml", ".github/workflows/gate.yml"
ACTION, REQUIREMENTS = ".github/actions/gate/action.yml", ".github/gate-requirements.txt"
#: A bundled table for each task.
DATASETS = {"binary": "breast-cancer", "multiclass": "synthetic", "regression": "progression"}
KEEPS_BASELINE = "!/results/gate/baseline/**"
IGNORED_HEADING = "# Of the files that fewtab's gate writes, only the baseline is committed."
IGNORED = [
    "!/results/gate/",
    "/results/gate/*",
    "!/results/gate/baseline/",
    KEEPS_BASELINE,
    "/reports/gate/",
    "/reports/gate.md",
    "/reports/gate.xml",
    "/reports/gate-scores.*",
    "/reports/gate-speed.*",
]
#: Git cannot see the baseline inside an ignored folder, so these ignore that folder's content
#: instead. They are written only where needed, as they override the user's exceptions in it.
OPENS_RESULTS = ["!/results/", "/results/*", "!/results/gate/"]
#: Git is asked about this file, which stands for any in the baseline.
PROBE = "results/gate/baseline/any.json.gz"


class _Template(Template):
    delimiter = "%"  # The dollar sign belongs to the shell and to GitHub.


def create(folder: Path, methods: Sequence[str]) -> list[str]:
    """Write the files that the folder lacks, and return sentences that say what was done."""
    folder = folder.resolve()
    _refuse_subfolder(folder)
    listed = [_from_folder(text, folder) for text in methods]
    loaded = _loaded(methods)
    tasks = {task for method in loaded.values() for task in method.tasks}
    datasets = [name for task, name in DATASETS.items() if task in tasks]
    needs = requirements.for_workflow(folder, {name.partition("[")[0] for name in loaded})
    files = {
        EXPERIMENT: _filled("gate.toml", methods=_array(listed), datasets=_array(datasets)),
        WORKFLOW: _filled("workflow.yml", python="{}.{}".format(*sys.version_info)),
        ACTION: _filled("action/action.yml"),
        REQUIREMENTS: _filled("requirements.txt", lines="\n".join(needs.lines)),
    }
    kept = [name for name in files if (folder / name).exists() or (folder / name).is_symlink()]
    said = []
    for name, text in files.items():
        if name not in kept:
            write_atomically(folder / name, text.encode())
        said.append(f"Kept {name}, which exists already." if name in kept else f"Wrote {name}.")
    if _extend_gitignore(folder):
        said.append("Added lines to .gitignore.")
    if _ignores_baseline(folder):
        said.append(f"\nGit still ignores the baseline. `git check-ignore -v {PROBE}` says why.")
    if EXPERIMENT in kept:
        said.append(f"\nCheck that {EXPERIMENT} has the line: methods = {_array(listed)}")
    if needs.advice and REQUIREMENTS not in kept:
        said.append(f"\n{needs.advice}")
    for name in (name for name, method in loaded.items() if method.weights):
        said.append(f"\n{name} needs weights. Add a step that fetches them to {WORKFLOW}.")
    return said


def _refuse_subfolder(folder: Path) -> None:
    try:
        top = git.top(next(path for path in (folder, *folder.parents) if path.exists()))
    except git.GitError:
        return  # It may become a repository later.
    if top != folder:
        raise InputError(
            "GitHub reads workflows only at the top of a repository, so run this command in "
            f"{top}, and name your method's file by its path from there."
        )


def _loaded(texts: Sequence[str]) -> dict[str, Method]:
    """Load each method by its name, so that a fault is reported before any file is written."""
    found: dict[str, specs.Spec] = {}
    for spec in map(specs.parse, specs.expand(texts)):
        if found.setdefault(spec.name, spec) != spec:
            raise InputError(f"Two of these methods would be stored as {spec.name}. Rename one.")
    return {name: registry.available(spec).method for name, spec in found.items()}


def _from_folder(text: str, folder: Path) -> str:
    """Rewrite a method's text so that its file's path starts at the folder."""
    target, bracket, parameters = text.strip().partition("[")
    anchored = loading.anchored(target.strip(), Path())
    if (file := loading.file_of(anchored)) and file.exists() and not file.is_relative_to(folder):
        raise InputError(f"{file} is outside {folder}, so the workflow would not have it.")
    return loading.described(anchored, folder) + bracket + parameters


def _array(texts: Sequence[str]) -> str:
    """Write strings as TOML, whose escapes are those of JSON, except that it also needs DEL's."""
    return json.dumps(list(texts), ensure_ascii=False).replace("\x7f", "\\u007f")


def _filled(template: str, **values: str) -> str:
    return _Template((TEMPLATES / template).read_text("utf-8")).substitute(values)


def _extend_gitignore(folder: Path) -> bool:
    """Append our lines unless they are there and in force, and say whether the file changed."""
    path = folder / ".gitignore"
    try:
        lines = path.read_text("latin-1").splitlines() if path.exists() else []
        are_last = lines[-len(OPENS_RESULTS) :] == OPENS_RESULTS
        if KEEPS_BASELINE in lines and (are_last or not _ignores_baseline(folder)):
            return False
        _append(path, [""] * bool(lines) + [IGNORED_HEADING, *IGNORED])
        if _ignores_baseline(folder):
            _append(path, OPENS_RESULTS)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return True


def _ignores_baseline(folder: Path) -> bool:
    """Ask Git, which needs a repository. A folder that is not yet one borrows an empty one."""
    question = "check-ignore", "--no-index", PROBE
    if git.succeeds(folder, "rev-parse"):
        return git.succeeds(folder, *question)
    with tempfile.TemporaryDirectory() as empty:
        borrowed = f"--git-dir={empty}", f"--work-tree={folder}"
        is_made = git.succeeds(Path(empty), "init", "--bare")
        return is_made and git.succeeds(folder, *borrowed, *question)


def _append(path: Path, lines: Sequence[str]) -> None:
    with path.open("ab") as file:
        file.write("".join(f"{line}\n" for line in lines).encode())
