"""Each parser of our own, on damaged input. It must take the input, or refuse it with a message.

Each function here prepares sound input in the current folder, and returns one that makes a try.
"""

import gzip
import json
import shutil
import tomllib
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import safetensors.numpy
import tomli_w
from safetensors import safe_open

import fewtab
from fewtab.analysis.selection import select
from fewtab.config.options import Request
from fewtab.execution import runner
from fewtab.plugins import loading, registry, specs
from fewtab.reporting import report, writer
from fewtab.reporting.pages import front
from fewtab.reporting.plots import canvas
from fewtab.reporting.render.csv import csv
from fewtab.results import locating, selection
from fewtab.tracking import comparing, trends
from fewtab.tracking.gate import Tolerance
from tests.fuzz.mutations import mutated_bytes, mutated_text, mutated_value
from tests.helpers import FURTHER, TINY, InlineWorkers, frame

HERE = Path(__file__).parent
EXPERIMENT = (HERE / "experiment.toml").read_text("utf-8")
FORMAT_1 = HERE.parent / "benchmark/results/released/results/e/laptop.json.gz"
RELEASED_NIGHTS = HERE.parent / "benchmark/tracking/released/results/e"
SPECS = [
    *TINY,
    *FURTHER,
    "sklearn.svm:SVC[kernel='rbf', C=1e-3, class_weight={0: 1, 1: 2}, shrinking=true]",
    "sklearn.neural_network:MLPClassifier[hidden_layer_sizes=(8, 8), activation=relu]",
    "absent/file.py:Class[lambda=0.1, path=/a/b.txt]",
]


def method_specs():
    def attempt(rng):
        sound = rng.choice(SPECS)
        spec = specs.parse(mutated_text(sound, rng))
        assert spec.name.encode().startswith(spec.base.encode())
        # A changed module's name could import anything.
        if spec.target == specs.parse(sound).target or ":" not in spec.target or ".py:" in sound:
            spec = specs.Spec(loading.anchored(spec.target, Path()), spec.parameters)
            registry.load(spec).method.model_dump_json()

    return attempt


def experiment_files():
    sound = tomllib.loads(EXPERIMENT)

    def attempt(rng):
        text = mutated_text(EXPERIMENT, rng)
        if rng.random() < 0.8:
            try:
                text = tomli_w.dumps(mutated_value(sound, rng))
            except TypeError:  # TOML has no null
                return
        Path("e.toml").write_bytes(text.encode(errors="surrogatepass"))
        plan = runner.prepare(Request("e.toml", device="cpu"), offline=True).plan
        results = plan.results([cell.so_far() for cell in plan.cells])
        type(results).model_validate_json(results.model_dump_json())
        report.write(select(results), Path("reports"))

    return attempt


def results_files():
    Path("e.toml").write_text(EXPERIMENT, "utf-8")
    with mock.patch("fewtab.execution.executors.local.Workers", InlineWorkers):
        assert not runner.run(Request("e.toml", results=Path("format 2"))).failed
    Path("format 1/e").mkdir(parents=True)
    shutil.copy(FORMAT_1, "format 1/e")

    history = (RELEASED_NIGHTS / "history.jsonl").read_bytes().splitlines()

    def nights(rng):
        Path("nights").mkdir(exist_ok=True)
        lines = [*history, _mutated_file(history[-1], False, rng)]
        Path("nights/history.jsonl").write_bytes(b"\n".join(lines))
        trends.write(Path("nights"), Path("reports"))

    def stored(rng):
        sound = Path(rng.choice(["format 1", "format 2", "format 2"]))
        shutil.rmtree("results", ignore_errors=True)
        shutil.copytree(sound, "results")
        path = rng.choice(sorted(Path("results").rglob("[!.]*.json*")))
        path.write_bytes(_mutated_file(path.read_bytes(), path.suffix == ".gz", rng))
        (results,) = locating.find(Path("results"), None, None)
        match rng.randrange(6):
            case 0:
                csv(selection.shown(results).frame()).encode()
            case 1:
                front.write([select(results)], Path("reports"))
            case 2:
                comparing.compare(
                    "e", "laptop", sound, Path("results"), Path("reports"), Tolerance()
                )
            case _:
                report.write(select(results), Path("reports"))

    def attempt(rng):
        with ExitStack() as patches:
            if rng.random() > 0.02:  # these two take most of the time
                patches.enter_context(mock.patch.object(canvas, "save"))
                patches.enter_context(mock.patch.object(writer, "grid_csv", return_value=""))
            (nights if rng.random() < 0.15 else stored)(rng)

    return attempt


def saved_models():
    table = frame(rows=60)
    features, path = table.drop(columns="y"), Path("model.safetensors")
    saved = fewtab.pretrain("lr-transfer", features, table["y"])
    saved.save(path)
    sound, arrays = path.read_bytes(), safetensors.numpy.load_file(path)
    with safe_open(path, "numpy") as file:
        description = json.loads(file.metadata()["fewtab"])
    length = int.from_bytes(sound[:8], "little")

    def attempt(rng):
        match rng.randrange(6):
            case 0:
                content = mutated_bytes(sound, rng)
            case 1:
                header = _mutated_json(json.loads(sound[8 : 8 + length]), rng).encode()
                content = len(header).to_bytes(8, "little") + header + sound[8 + length :]
            case _:
                content = safetensors.numpy.save(
                    arrays, {"fewtab": _mutated_json(description, rng)}
                )
        path.write_bytes(content)
        try:
            model = fewtab.PretrainedModel.load(path)
            # Other parameters may rightly ask for a long training.
            if (model.method, model.parameters) == (saved.method, saved.parameters):
                fewtab.Classifier(model).fit(features[:10], table["y"][:10]).predict(features)
        except ValueError as error:  # as scikit-learn's interface has it
            if type(error) is not ValueError:
                raise
            raise fewtab.InputError(str(error)) from error

    return attempt


PARSERS = {
    "specs": method_specs,
    "experiments": experiment_files,
    "results": results_files,
    "models": saved_models,
}


def _mutated_file(content, zipped, rng):
    if rng.random() < 0.05:
        return mutated_bytes(content, rng)
    text = _mutated_json(json.loads(gzip.decompress(content) if zipped else content), rng).encode()
    return gzip.compress(text, 1) if zipped else text


def _mutated_json(value, rng):
    if rng.random() < 0.1:
        return mutated_text(json.dumps(value), rng).encode(errors="replace").decode()
    return json.dumps(mutated_value(value, rng))
