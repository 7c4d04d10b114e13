"""Small Git repositories that hold a plugin, as a user's would."""

import os
import subprocess
from pathlib import Path

from tests.helpers import write

EXPERIMENT = "methods = ['m.py:Mean']\ndatasets = ['synthetic']\nreferences = []\n"
#: The user's own settings, such as signing or hooks, must not reach the tests.
PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
IDENTITY = "-c", "user.name=Test", "-c", "user.email=test@localhost"


def plugin(harmful=False, note=""):
    """Return a method that predicts the nearest class mean, or if it is `harmful` the farthest."""
    return f"""
        import numpy as np
        import fewtab

        NOTE = {note!r}

        class Mean(fewtab.Method):
            steps: int = 60
            tasks = ("multiclass",)
            deterministic = True

            def fit(self, train, context):
                x, classes = train.one_hot(), range(len(train.target.classes))
                means = np.stack([x[train.y == c].mean(0) for c in classes])

                def predict(rows):
                    distances = ((rows.one_hot()[:, None] - means) ** 2).sum(2)
                    weights = np.exp({"" if harmful else "-"}distances)
                    return weights / weights.sum(1, keepdims=True)

                return predict
        """


def git(folder, *arguments):
    command = ["git", "-C", str(folder), *IDENTITY, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | PLAIN_GIT)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, files=None):
    """Write and commit these files, or by default commit everything. Return the commit."""
    for name, text in (files or {}).items():
        write(Path(folder, name), text)
    git(folder, "add", *(files or ["--all"]))
    git(folder, "commit", "--quiet", "--allow-empty", "--message", "A change")
    return git(folder, "rev-parse", "HEAD")


def repository(folder, files):
    Path(folder).mkdir(exist_ok=True)
    git(folder, "init", "--quiet", "--initial-branch", "main")
    return commit(folder, files)


def with_remote(folder, files):
    """Make a repository whose `origin` is a bare one beside it, and return that one's address."""
    repository(folder, files)
    remote = Path(folder).resolve().with_name("remote.git")
    git(folder, "clone", "--quiet", "--bare", ".", remote)
    git(folder, "remote", "add", "origin", remote.as_uri())
    return remote.as_uri()


def state(folder):
    """Return every file of a checkout, with its index, references and work trees."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    contents = {path: path.read_bytes() for path in files if ".git" not in path.parts}
    questions = ["ls-files", "--stage"], ["show-ref", "--head"], ["worktree", "list"]
    return contents, [git(folder, *question) for question in questions]
