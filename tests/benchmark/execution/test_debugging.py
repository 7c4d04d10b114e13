import io
import os
import subprocess
import sys
import textwrap
from types import ModuleType

import numpy as np
import pytest

import fewtab
from tests.helpers import command, run, scores, statuses, write

BROKEN = """
    import os
    import numpy as np
    from fewtab import Method

    def helper(train):
        width = train.numbers.shape[1]
        return np.linalg.inv(np.zeros((width, width)))

    class Broken(Method):
        pause: bool = False

        def fit(self, train, context):
            print("fitting in", os.getpid())
            if self.pause:
                rows = len(train)
                breakpoint()
            helper(train)
"""
CELL = """
    import numpy as np
    from fewtab import Method

    def favourite():
        return CLASS

    class Mine(Method):
        weight: float = 1.0

        def fit(self, train, context):
            return lambda rows: np.eye(3)[[favourite()] * len(rows)]
"""
OPTIONS = {"subsets": 1, "seeds": 1, "reports": None}


@pytest.fixture
def experiment():
    return write("e.toml", "references = []")


@pytest.fixture
def notebook(monkeypatch):
    """Runs a cell, and returns the notebook's variables."""
    monkeypatch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))

    def execute(cell):
        exec(textwrap.dedent(cell), vars(main))
        return main

    return execute


def accuracy(experiment, method, **options):
    runs = fewtab.run(experiment, "wine", method, **OPTIONS | options)
    assert set(runs["status"]) == {"ok"}, runs["message"][0]
    return round(runs.query("metric == 'accuracy'")["value"].item(), 2)


def test_a_failure_starts_at_the_plugins_first_frame(inline):
    (cell,) = run(write("broken.py", BROKEN) + ":Broken").cells
    lines = cell.runs[0].message.splitlines()
    assert lines[1] == '  File "broken.py", line 18, in fit'
    assert lines[-1].endswith("Singular matrix")


def test_an_import_that_fails_names_its_line():
    with pytest.raises(fewtab.InputError, match=r"NameError.*bad\.py, line 2\)"):
        run(write("bad.py", "x = 1\ny = z") + ":Bad")


def test_pdb_opens_in_the_plugins_last_frame_and_stops_there(experiment):
    method = write("broken.py", BROKEN) + ":Broken"
    arguments = "run", experiment, "-d", "iris", "-m", method, "--pdb"
    done = command(*arguments, input="p 'width is', width\nc\n")
    assert done.returncode == 1
    assert "('width is', 3)" in done.stdout
    assert done.stdout.count("fitting in") == 1
    assert done.stderr.splitlines()[-1].startswith("Stopped at the first failure: LinAlgError")


def test_from_python_a_breakpoint_works_and_quitting_keeps_finished_runs(monkeypatch, capfd):
    monkeypatch.setattr(sys, "stdin", io.StringIO("p 'rows are', rows\nq\ny\n"))
    monkeypatch.setattr(sys, "breakpointhook", lambda: _plain_debugger(sys._getframe(1)))
    method = write("broken.py", BROKEN) + ":Broken[pause=true]"
    with pytest.raises(RuntimeError, match="Stopped in the debugger"):
        run("linear", method, pdb=True)
    printed = capfd.readouterr().out
    assert "('rows are', 15)" in printed and printed.count(f"fitting in {os.getpid()}") == 1
    assert set(fewtab.export("trial").query("method == 'linear'")["status"]) == {"ok"}


def _plain_debugger(frame):
    """pytest puts its own in the place of `pdb.set_trace`."""
    import pdb

    pdb.Pdb(nosigint=True).set_trace(frame)


def test_pdb_gives_a_workers_scores_and_leaves_the_users_generators(inline):
    methods = "tests.plugins:Noise", "linear"
    usual = scores(run(*methods))
    np.random.seed(5)
    assert scores(run(*methods, pdb=True, fresh=True)).equals(usual)
    assert np.random.random() == np.random.RandomState(5).random()


def test_pdb_goes_past_an_unsupported_task_and_refuses_workers():
    assert statuses(run("tests.plugins:Narrow", pdb=True)) == {"Narrow": ["unsupported"] * 2}
    with pytest.raises(fewtab.InputError, match="Leave out --jobs"):
        run("linear", pdb=True, jobs=2)


def test_each_change_in_a_notebook_is_noticed_and_nothing_else(notebook, experiment, inline, said):
    main = notebook(CELL + "\n    CLASS = 0")
    assert accuracy(experiment, main.Mine) == 0.33
    notebook("CLASS = 1")
    assert accuracy(experiment, main.Mine) == 0.39
    notebook("def favourite(): return 2")
    assert accuracy(experiment, main.Mine(weight=2)) == accuracy(experiment, main.Mine) == 0.28
    old = main.Mine
    notebook(CELL.replace("[favourite()]", "[0]"))
    assert accuracy(experiment, main.Mine) == 0.33
    with pytest.raises(fewtab.InputError, match="Mine has been defined again"):
        accuracy(experiment, old)
    said.clear()
    notebook("\n    # A comment\n" + CELL.replace("[favourite()]", "[0]"))
    assert accuracy(experiment, "__main__:Mine") == 0.33
    assert "0 runs to make." in said.messages


def test_a_notebooks_arrays_and_objects_count_and_a_lock_is_refused(notebook, experiment, inline):
    main = notebook(CELL + "\n    def favourite(): return int(BOX.array[0])")
    notebook("class Box: pass\nBOX = Box()\nBOX.array = np.zeros(2)")
    assert accuracy(experiment, main.Mine) == 0.33
    notebook("BOX.array[0] = 1")
    assert accuracy(experiment, main.Mine) == 0.39
    notebook("import threading\nBOX.lock = threading.Lock()")
    with pytest.raises(fewtab.InputError, match="cannot be copied to a worker"):
        accuracy(experiment, main.Mine)


def test_a_scripts_class_reaches_real_workers_and_a_second_session_reuses_it(experiment):
    call = f"""
    import fewtab, logging
    logging.basicConfig(level=logging.INFO)
    CLASS = 1
    runs = fewtab.run("e.toml", "wine", Mine, jobs=1, **{OPTIONS})
    print(round(runs.query("metric == 'accuracy'")["value"].item(), 2))
    """
    program = [sys.executable, write("script.py", CELL + call)]
    first, second = (subprocess.run(program, capture_output=True, text=True) for _ in range(2))
    assert first.stdout == second.stdout == "0.39\n", first.stderr
    assert "1 runs to make" in first.stderr and "0 runs to make" in second.stderr


def test_a_module_that_was_edited_after_the_user_imported_it_is_read_again(
    experiment, monkeypatch, tmp_path
):
    monkeypatch.syspath_prepend(tmp_path)
    write("edited_method.py", CELL + "\n    CLASS = 0")
    from edited_method import Mine

    write("edited_method.py", CELL + "\n    CLASS = 1  # longer")
    assert accuracy(experiment, Mine, pdb=True) == 0.39


def test_pdb_refuses_a_notebooks_helper_that_is_out_of_date(
    notebook, experiment, monkeypatch, tmp_path
):
    monkeypatch.syspath_prepend(tmp_path)
    write("edited_helper.py", "def favourite(): return 0")
    main = notebook(CELL + "\n    from edited_helper import favourite")
    assert accuracy(experiment, main.Mine, pdb=True) == 0.33
    write("edited_helper.py", "def favourite(): return 1")
    with pytest.raises(fewtab.InputError, match=r"edited_helper\.py was edited after"):
        accuracy(experiment, main.Mine, pdb=True)
