"""A plugin's runs are reused only while all that it read is unchanged."""

import gzip
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import fewtab
from fewtab.results.store import Store
from tests.helpers import write

pytestmark = pytest.mark.usefixtures("inline")

PLUGIN = """
import functools, glob, importlib, importlib.util, json, os, posix, runpy, sqlite3
import subprocess, sys, tempfile, warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import numpy as np
from fewtab import Method

HERE = Path(__file__).parent
NAME = "".join(reversed("txt.lebal"))  # so that the code does not name the file
{top}

class Always(Method):
    shift: int = 0

    def fit(self, train, context):
{fit}
        return lambda rows: np.eye(3)[[(int({label}) + self.shift) % 3] * len(rows)]
{more}
"""
ALWAYS = "mine/plug.py:Always"
#: Accuracy on wine's test rows, for a method that always answers one class.
SHARES = [12 / 36, 14 / 36, 10 / 36]
HELPERS = ("dynamic", "helper", "helper.inner", "pack", "pack.part", "shared_helper")


@pytest.fixture(autouse=True)
def experiment():
    write("e.toml", "references = []")
    yield
    for name in HELPERS:
        sys.modules.pop(name, None)


def plugin(label="0", top="", fit="", more="", path="mine/plug.py"):
    fit, more = textwrap.indent(fit, " " * 8), textwrap.indent(more, " " * 4)
    write(path, PLUGIN.format(label=label, top=top, fit=fit, more=more))


@pytest.fixture
def run(said):
    """Run a method, and return the class that it answers and the number of runs that were made."""

    def call(method=ALWAYS, **options):
        said.clear()
        options = {"seeds": 1, "subsets": 2, "reports": None} | options
        runs = fewtab.run("e.toml", "wine", method, **options)
        assert set(runs["status"]) == {"ok"}, runs["message"].iloc[0]
        (accuracy,) = set(runs.query("metric == 'accuracy'")["value"])
        (made,) = (int(line.split()[0]) for line in said.messages if line.endswith("to make."))
        return SHARES.index(accuracy), made

    return call


def text(path, form="{}"):
    return lambda label: write(path, form.format(label))


def present(path):
    return lambda label: write(path, "") if label else None


def variable(label):
    os.environ["MY_LABEL"] = str(label)


def native(label):
    """Arrow opens its files in C++, where Python hears nothing of it."""
    write("mine/table.csv", f"label\n{label}\n")


def database(label):
    with sqlite3.connect("mine/labels") as connection:
        connection.execute(f"pragma user_version = {label}")
    connection.close()


def link(label):
    """`latest` stays as it is, and leads through a second link that is pointed elsewhere."""
    for version in (0, 1):
        write(f"store/{version}/label.txt", str(version))
        write(f"store/{version}/inner/empty", "")
    for name, target in {"latest": "current", "current": f"store/{label}/inner"}.items():
        Path(name).unlink(missing_ok=True)
        Path(name).symlink_to(target)


def parquet(name):
    def save(label):
        path = Path("table/part=a", name.format(label))
        path.parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"label": [label]}).to_parquet(path)

    return save


def installed(folder):
    def install(label):
        shutil.rmtree(folder, ignore_errors=True)
        write(f"{folder}/helper/__init__.py", "from helper.inner import LABEL")
        write(f"{folder}/helper/inner.py", f"LABEL = {label}")
        write(f"{folder}/helper-0.1.0.dist-info/METADATA", "Name: helper\nVersion: 0.1.0")
        write(f"{folder}/helper-0.1.0.dist-info/RECORD", "helper/__init__.py,,")
        sys.path.append(str(Path(folder).resolve()))

    return install


LABEL, MODULE = text("mine/label.txt"), text("mine/dynamic.py", "LABEL = {}")
READ = "open(f'{HERE}/{NAME}').read()"
ARROW = "pyarrow.csv.read_csv(pyarrow.OSFile({}))['label'][0].as_py()"
BY_SPEC = """spec = importlib.util.spec_from_file_location("any", f"{HERE}/dynamic.py")
spec.loader.exec_module(module := importlib.util.module_from_spec(spec))"""
OPTIONAL = "try:\n    import_ = __import__('dynamic').LABEL\nexcept ImportError:\n    import_ = 0"
WAYS = {
    "at import": (LABEL, {"top": f"X = {READ}", "label": "X"}),
    "in fit": (LABEL, {"fit": f"x = {READ}", "label": "x"}),
    "in predict": (LABEL, {"label": READ}),
    "in pretrain": (
        LABEL,
        {
            "more": f"def pretrain(self, *_): return {{'x': np.array([int({READ})])}}",
            "label": "context.pretrained.state['x'][0]",
        },
    ),
    "once, and cached": (
        LABEL,
        {"top": f"get = functools.cache(lambda: {READ})", "label": "get()"},
    ),
    "in a thread": (
        LABEL,
        {"label": "ThreadPoolExecutor().submit(np.loadtxt, f'{HERE}/{NAME}').result()"},
    ),
    "from the working folder": (text("label.txt"), {"label": "open(NAME).read()"}),
    "by a program": (LABEL, {"label": "subprocess.check_output(['cat', f'{HERE}/{NAME}'])"}),
    "absent": (present("mine/label.txt"), {"label": "os.path.exists(f'{HERE}/{NAME}')"}),
    "absent, by pathlib": (present("mine/label.txt"), {"label": "(HERE / NAME).is_file()"}),
    "listed": (present("mine/parts/a.npy"), {"label": "len([*HERE.glob('parts/*')])"}),
    "listed, by glob": (present("mine/a.npy"), {"label": "len(glob.glob(f'{HERE}/*.npy'))"}),
    "by importlib": (MODULE, {"label": "importlib.import_module('dynamic').LABEL"}),
    "by a spec": (MODULE, {"fit": BY_SPEC, "label": "module.LABEL"}),
    "by runpy": (MODULE, {"label": "runpy.run_path(f'{HERE}/dynamic.py')['LABEL']"}),
    "from a package": (
        text("mine/pack/part.py", "LABEL = {}"),
        {"label": "importlib.import_module('.part', 'pack').LABEL"},
    ),
    "from a folder that it adds": (
        text("mine/vendor/dynamic.py", "LABEL = {}"),
        {"fit": "sys.path.append(f'{HERE}/vendor')", "label": "__import__('dynamic').LABEL"},
    ),
    "a missing module": (lambda n: n and MODULE(n), {"fit": OPTIONAL, "label": "import_"}),
    "a module looked for": (
        present("mine/dynamic.py"),
        {"label": "bool(importlib.util.find_spec('dynamic'))"},
    ),
    "a variable": (variable, {"label": "os.environ['MY_LABEL']"}),
    "a variable at import": (variable, {"top": "X = os.getenv('MY_LABEL')", "label": "X"}),
    "an unset variable": (lambda n: n and variable(n), {"label": "os.getenv('MY_LABEL', 0)"}),
    "all variables": (
        variable,
        {"label": "sum(int(v) for k, v in os.environ.items() if k.startswith('MY_'))"},
    ),
    "a --target helper": (installed("site"), {"top": "import helper", "label": "helper.LABEL"}),
    "an installed helper": (
        installed("site-packages"),
        {"fit": "import helper", "label": "helper.LABEL"},
    ),
    "natively, by name": (
        native,
        {"top": "import pyarrow.csv", "label": ARROW.format("f'{HERE}/table.csv'")},
    ),
    "natively, by a joined path": (
        native,
        {"top": "import pyarrow.csv", "label": ARROW.format("str(HERE / 'vsc.elbat'[::-1])")},
    ),
    "by resolve": (link, {"label": "(Path('latest').resolve().parent / NAME).read_text()"}),
    "by realpath, at import": (
        link,
        {"top": "X = os.path.realpath('latest')", "label": "open(f'{X}/../{NAME}').read()"},
    ),
    "by readlink": (link, {"label": "os.readlink('current').split('/')[1]"}),
    "above a link": (link, {"label": "open('latest/../' + NAME).read()"}),
    "a folder, by pandas": (
        parquet("a.parquet"),
        {"top": "import pandas as pd", "label": "pd.read_parquet('table').label.max()"},
    ),
    "a folder that grows, by Arrow": (
        parquet("{}.parquet"),
        {"top": "import pyarrow.dataset as ds", "label": "ds.dataset('table').count_rows() - 1"},
    ),
    "a folder, by a program": (
        text("notes/deep/label.txt"),
        {"label": "subprocess.check_output(['grep', '-rh', '[01]', 'notes'])"},
    ),
    "by sqlite": (
        database,
        {
            "label": "sqlite3.connect(f'{HERE}/label' + 's')"
            ".execute('pragma user_version').fetchone()[0]"
        },
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_change_in_what_it_read_makes_its_runs_again(run, monkeypatch, way):
    monkeypatch.setenv("MY_LABEL", "")
    monkeypatch.delenv("MY_LABEL")
    switch, parts = WAYS[way]
    plugin(**parts)
    switch(0)
    assert [run(), run()] == [(0, 2), (0, 0)]
    switch(1)
    assert run(results="empty") == (1, 2)  # so the cache's jobs and checkpoint were not taken
    assert run() == (1, 0)


@pytest.mark.parametrize("name", ["'label' + 's'", "'file:label' + 's?mode=ro', uri=True"])
def test_a_commit_to_a_databases_log_counts_and_a_checkpoint_does_not(run, name):
    query = f"sqlite3.connect({name}).execute('select max(label) from t').fetchone()[0]"
    plugin(query, fit="os.listdir()")
    with closing(sqlite3.connect("labels", isolation_level=None)) as writer:
        writer.executescript("pragma journal_mode = wal; create table t as select 0 as label")
        writer.execute("pragma wal_checkpoint")
        assert [run(), run()] == [(0, 2), (0, 0)]
        writer.execute("insert into t values (1), (1), (randomblob(9000) is null)")
        assert [run(), run()] == [(1, 2), (1, 0)]
        writer.execute("pragma wal_checkpoint(truncate)")
        assert run() == (1, 0)
    assert run() == (1, 0)


def test_a_link_that_a_library_follows_for_its_own_ends_does_not_count(run):
    space = "{'__name__': 'threadpoolctl', 'os': os}"
    plugin(fit=f"eval('os.path.realpath(\"latest\")', {space})")
    link(0)
    run()
    link(1)
    assert run() == (0, 0)


def test_the_reason_is_given_and_the_earlier_scores_are_kept(run, said):
    plugin(READ)
    for label in (0, 1):
        LABEL(label)
        run()
    assert "Recomputing Always on wine (5-shot): the file label.txt changed." in said.messages
    assert "scored differently" not in said.text
    LABEL(0)
    shutil.rmtree("cache")
    assert run() == (0, 0)


def test_a_stale_score_does_not_stand_in_for_a_run_that_now_fails(run, cli):
    plugin(READ)
    LABEL(0)
    run(results="before")
    shutil.copytree("before", "results")
    LABEL("no number")
    assert set(fewtab.run("e.toml", "wine", ALWAYS, seeds=1, subsets=2)["status"]) == {"failed"}
    assert cli("compare", "e", "--baseline", "before")[0] == 1


def test_a_search_starts_again(run):
    write("e.toml", "references = []\ntune_on = 'validation'\n[spaces.Always]\nshift = [0, 1, 2]")
    plugin(READ)
    for label in (0, 1):
        LABEL(label)
        assert run(trials=10) == (1, 2)  # the commonest class, by another shift each time


WRITES = {
    "a log": "with open(HERE / 'notes.txt', 'a') as log: print(os.urandom(4), file=log)",
    "a counter": "n = HERE / 'n'\nn.write_text(n.read_text() + '.' if n.exists() else '')",
    "a checkpoint": "np.save('best.npy', np.array([*os.urandom(4)]))\nnp.load('best.npy')",
    "a temporary folder": "with tempfile.TemporaryDirectory() as d:\n"
    "    np.save(f'{d}/a.npy', 1), np.load(f'{d}/a.npy'), os.listdir(d)",
    "a temporary file": "with tempfile.NamedTemporaryFile() as f: open(f.name).read()",
    "numbered logs": "os.makedirs('logs', exist_ok=True)\n"
    "open(f'logs/{len(os.listdir(\"logs\"))}.out', 'w').close()",
    "unheard": "posix.system('echo $$ > own.bin')\nopen('own.bin', 'rb').read()",
    "a Parquet folder": "import pyarrow as pa, pyarrow.parquet as pq\n"
    "pq.write_to_dataset(pa.table({'k': [1], 'v': [2]}), 'out', ['k']), pq.read_table('out')",
    "a program's logs": "os.system('mkdir -p logs && mktemp logs/XXXXXX.out > /dev/null')",
    "a link": "Path('last').unlink(missing_ok=True), os.symlink(os.urandom(4).hex(), 'last')\n"
    "Path('last').resolve()",
    "beside its results": "subprocess.run(['ls', '.', HERE, 'results'], capture_output=True)",
    "the system": "open('/dev/urandom', 'rb').read(1), glob.glob('/proc/*/stat')",
    "the working folder": "os.listdir()",
    "a variable": "os.environ['MY_LABEL'] = os.urandom(4).hex()\nos.environ['MY_LABEL']",
}


@pytest.mark.parametrize("way", WRITES)
def test_what_it_writes_itself_makes_nothing_stale(run, monkeypatch, way):
    monkeypatch.setenv("MY_LABEL", "")
    plugin(fit=WRITES[way])
    assert run(reports="reports") == (0, 2)
    assert [run(subsets=3), run(subsets=3)] == [(0, 1), (0, 0)]


def test_defaults_that_it_wrote_count_once_they_are_edited(run):
    plugin(READ, fit="if not (HERE / NAME).exists(): (HERE / NAME).write_text('0')")
    assert [run(), run()] == [(0, 2), (0, 0)]
    LABEL(1)
    assert run() == (1, 2)


def test_runs_during_which_a_file_changed_are_made_again(run, said):
    plugin("x", top=f"x = {READ}", fit="posix.system('cd mine; echo 1 > label.txt')")
    os.utime(LABEL(0), (0, 0))  # so that it is not taken for one that the plugin just wrote
    assert run() == (0, 2)
    assert "While Always ran, the file label.txt changed" in said.text
    assert run() == (1, 2)


def test_two_plugins_depend_on_what_their_helper_cached_and_not_on_each_other(run):
    helper = "import functools\n@functools.cache\ndef get(): return open('label' + '.txt').read()"
    write("mine/shared_helper.py", helper)
    plugin("shared_helper.get()", top="import shared_helper", fit=READ)
    plugin("shared_helper.get()", top="import shared_helper", path="mine/second.py")
    second = "mine/second.py:Always"
    write("label.txt", "0")
    LABEL(0)
    assert [run(), run(second)] == [(0, 2), (0, 2)]
    LABEL(1)
    assert run(second) == (0, 0)
    write("label.txt", "1")
    assert run(second) == (1, 2)


def test_a_moved_project_is_reused_and_a_copy_reads_its_own_files(run, monkeypatch, tmp_path):
    plugin("(HERE.parent / 'conf' / NAME).read_text()", path="one/mine/plug.py")
    write("one/conf/label.txt", "0")
    shutil.copy("e.toml", "one")
    monkeypatch.chdir("one")
    run()
    shutil.copytree(tmp_path / "one", tmp_path / "two")
    shutil.rmtree(tmp_path / "cache")
    monkeypatch.chdir(tmp_path / "two")
    assert run() == (0, 0)
    write("conf/label.txt", "1")
    assert run() == (1, 2)


def test_results_hold_no_path_and_no_value(run, monkeypatch, tmp_path):
    monkeypatch.setenv("MY_PLACE", write(tmp_path / "private" / "label.txt", "0"))
    monkeypatch.setenv("MY_TOKEN", "sesame")
    plugin("open(os.environ['MY_PLACE']).read()", fit="os.environ['MY_TOKEN']")
    assert [run(), run()] == [(0, 2), (0, 0)]
    (file,) = Path("results/e/laptop").glob("*.gz")
    stored = gzip.decompress(file.read_bytes()).decode()
    assert "MY_TOKEN" in stored
    assert [word for word in ("sesame", "private", tmp_path.name) if word in stored] == []
    write("private/label.txt", "1")
    assert run() == (1, 2)


def test_a_comment_counts_for_nothing_even_where_a_warning_showed_the_source(run):
    plugin(fit="warnings.formatwarning('x', UserWarning, __file__, 3), Path(__file__).resolve()")
    run()
    write("mine/plug.py", Path("mine/plug.py").read_text("utf-8") + "# A note.\n")
    assert run() == (0, 0)


def test_a_built_in_method_has_no_record():
    fewtab.run("e.toml", "wine", "svm", seeds=1, subsets=1, reports=None)
    (cell,) = Store(Path("results"), "e", "laptop").read().cells
    assert (cell.inputs, cell.recipe.watched) == ({}, False)


def test_a_metric_is_computed_again_when_what_it_reads_changes():
    metric = (
        "fewtab.Metric(lambda y, p: float(open('txt.tsoc'[::-1]).read()), higher_is_better=True)"
    )
    write("mine/cost.py", f"import fewtab\ncost = {metric}")
    for cost in (1, 2):
        write("cost.txt", str(cost))
        options = {"seeds": 1, "subsets": 1, "reports": None}
        runs = fewtab.run("e.toml", "wine", "svm", metric="mine/cost.py:cost", **options)
        assert runs.query("metric == 'cost'")["value"].tolist() == [cost]


PROTOCOL = """
    import dataclasses, fewtab, numpy as np

    class Shifted(fewtab.RowSplit):
        def data(self, *arguments):
            data = super().data(*arguments)
            y = np.full(len(data.test), int(open("label.txt").read()))
            return dataclasses.replace(data, test=dataclasses.replace(data.test, y=y))

    class Mine(fewtab.Protocol):
        def split(self, dataset, repeat):
            tested = np.arange(len(dataset.y)) % 5 == 0
            return Shifted(dataset, ~tested, tested)
"""


def test_a_protocols_runs_are_made_again_when_what_its_tables_read_changes():
    write("protocol.py", PROTOCOL)
    write("e.toml", "references = []\n[[settings]]\nprotocol.kind = 'protocol.py:Mine'")
    plugin()
    for label in (0, 1):
        write("label.txt", str(label))
        runs = fewtab.run("e.toml", "wine", ALWAYS, seeds=1, reports=None)
        assert runs.query("metric == 'accuracy'")["value"].tolist() == [1 - label]


def test_compare_refuses_sides_that_share_even_one_run(run, cli):
    plugin()
    run(results="before", subsets=1)
    run()
    shutil.copytree("results", "reused")
    run(fresh=True)
    code, _, error = cli("compare", "e", "--baseline", "before", "--results", "reused")
    assert (code, "very same runs" in error, "--fresh" in error) == (2, True, True)
    assert cli("compare", "e", "--baseline", "before")[0] == 0


def test_real_workers_record_what_a_scripts_helper_read_when_it_was_imported():
    write("helper.py", "LABEL = int(open('txt.lebal'[::-1]).read())")
    script = """
        import fewtab, helper, numpy as np

        class Always(fewtab.Method):
            def fit(self, train, context):
                return lambda rows: np.eye(3)[[helper.LABEL] * len(rows)]

        for label in "001":
            open("label.txt", "w").write(label)
            runs = fewtab.run("e.toml", "wine", Always, seeds=1, subsets=1, jobs=1, reports=None)
            print(runs.query("metric == 'accuracy'")[["value", "seconds"]].values[0].tolist())
    """
    write("label.txt", "0")
    done = subprocess.run([sys.executable, write("script.py", script)], capture_output=True)
    first, again, changed = map(json.loads, done.stdout.splitlines())
    assert (first[0], again, changed[0]) == (SHARES[0], first, SHARES[1])
