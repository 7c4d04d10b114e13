"""Choosing devices, and sharing out jobs between a GPU and the cores."""

import json
from types import SimpleNamespace

import pytest

from fewtab.core import calling
from fewtab.execution import devices, probe, runner
from fewtab.execution.executors import base, ray
from fewtab.execution.executors.local import Busy, Workers
from fewtab.nn import fitting, sizing
from fewtab.utils.errors import InputError
from tests import helpers
from tests.helpers import TINY, run

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"
TUNED = """
    references = []
    [[settings]]
    protocol = { kind = "supervised" }
    [spaces.mlp]
    learning_rate = { low = 0.001, high = 0.1, log = true }
    dropout = [0.1, 0.3]
"""


@pytest.fixture
def machine(monkeypatch):
    def make(faults, version="2.13.0", driver=True):
        monkeypatch.setattr(devices, "metadata", SimpleNamespace(version=lambda name: version))
        monkeypatch.setattr(devices, "_has_driver", lambda: driver)
        monkeypatch.setattr(devices, "_probe", lambda: json.dumps(faults))
        devices._working_gpus.cache_clear()

    yield make
    devices._working_gpus.cache_clear()


def test_auto_takes_each_gpu_that_can_run_a_kernel(machine):
    machine(["", NO_KERNEL, ""])
    names, remark = devices.local("auto")
    assert (names, NO_KERNEL in remark) == (["cuda:0", "cuda:2"], True)
    assert devices.local("cpu") == (["cpu"], "")


@pytest.mark.parametrize(
    ("arguments", "cause", "fix"),
    [
        (([NO_KERNEL],), "no kernel image", "whl/cu126"),
        ((["The NVIDIA driver on your system is too old"],), "too old", "whl/cu126"),
        ((["CUDA error: out of memory"],), "out of memory", "Free the GPU"),
        (([],), "sees no GPU", "CUDA_VISIBLE_DEVICES"),
        (([], "2.13.0+cpu"), "build for the CPU", "pip install"),
        (([], "2.13.0", False), "No NVIDIA driver", ""),
    ],
)
def test_auto_says_why_it_took_the_cpu_and_cuda_is_refused(machine, arguments, cause, fix):
    machine(*arguments)
    names, remark = devices.local("auto")
    assert (names, cause in remark, fix in remark) == (["cpu"], True, True)
    with pytest.raises(InputError, match=cause):
        devices.local("cuda")


def test_a_success_is_remembered_and_a_fault_is_not(machine):
    for faults, names in [([NO_KERNEL], ["cpu"]), ([""], ["cuda:0"]), ("not asked", ["cuda:0"])]:
        machine(faults)
        assert devices.local("auto").names == names


def test_a_clusters_gpu_is_tried_too(monkeypatch):
    monkeypatch.setattr(ray, "gpu_count", lambda: 2)
    monkeypatch.setattr(ray, "gpu_fault", lambda: NO_KERNEL)
    names, remark = devices.devices_for(runner.Request("demo", executor="ray"))
    assert (names, "whl/cu126" in remark) == (["cpu"], True)


def test_the_probe_runs_a_kernel():
    assert (probe.fault("cpu"), bool(probe.fault("meta"))) == ("", True)
    assert isinstance(json.loads(devices._probe()), list)


def test_a_worker_whose_gpu_has_stopped_working_ends(monkeypatch):
    ended = []
    monkeypatch.setattr(base.os, "_exit", ended.append)
    base._end_if_broken("cpu")
    assert ended == []
    monkeypatch.setattr(
        probe, "fault", lambda device: "CUDA error: an illegal memory access was encountered"
    )
    base._end_if_broken("cuda:0")
    assert ended == [1]


def test_a_busy_gpu_leaves_the_cores_free_and_takes_no_second_job():
    workers = Workers(["cpu", "cpu", "cuda:0"])
    workers._busy["a job"] = Busy(2, print)
    assert (workers.has_room(cuda=False), workers.has_room(cuda=True)) == (True, False)


@pytest.fixture
def pretend_gpu(monkeypatch, inline):
    """Calling it gives the command a GPU, whose jobs are stacked and run on the CPU."""
    seen, fit = SimpleNamespace(stacks=[], workers=[], on_gpu={}), fitting._fit

    def submit(workers, timed, then):
        seen.workers, seen.on_gpu[timed.jobs[0].spec.base] = workers.devices, timed.cuda
        then(timed("cpu"))

    def start():
        monkeypatch.setattr(runner, "devices_for", lambda request: devices.Devices(["cuda:0"]))
        monkeypatch.setattr(sizing, "prefers_stacks", lambda device: True)
        monkeypatch.setattr(fitting, "_fit", lambda *a: seen.stacks.append(len(a[1])) or fit(*a))
        monkeypatch.setattr(helpers.InlineWorkers, "submit", submit)
        return seen

    return start


def losses(results):
    return results.frame(["log_loss"])["value"].dropna().tolist()


def test_a_cell_on_a_gpu_is_one_stack_of_pretrainings_and_one_of_runs(pretend_gpu, said):
    options = {"repeats": 3, "seeds": 2, "profile": "paper", "jobs": 2}
    expected = run(TINY[6], "svm", results=runner.Request.results / "cpu", **options)
    seen = pretend_gpu()
    found = run(TINY[6], "svm", device="cuda", fresh=True, **options)
    assert (seen.stacks, seen.workers) == ([6, 12], ["cpu", "cpu", "cuda:0"])
    assert seen.on_gpu == {"tabtoken": True, "svm": False}
    assert "no CUDA path, and run on the CPU: svm" in said.text
    assert losses(found) == pytest.approx(losses(expected), abs=1e-4)


def test_stacked_trials_are_those_of_the_search_one_by_one(pretend_gpu):
    options = {"toml": TUNED, "repeats": 2, "seeds": 2, "trials": 12}
    method = "mlp[width=8,hidden=8,epochs=2,select=log_loss]"
    expected = run(method, results=runner.Request.results / "cpu", **options)
    seen = pretend_gpu()
    found = run(method, **options)
    assert seen.stacks == [20, 2, 2, 4]
    searches = (
        [[trial[:2] for trial in repeat.trials] for repeat in side.cells[0].repeats.values()]
        for side in (found, expected)
    )
    assert next(searches) == next(searches)
    assert losses(found) == pytest.approx(losses(expected), abs=1e-4)


@pytest.mark.parametrize(("seeds", "spare"), [(1, [1]), (2, [0, 0])])
def test_only_a_lone_pretraining_gets_the_idle_core(inline, monkeypatch, seeds, spare):
    given, use = [], calling.spare_threads
    monkeypatch.setattr(calling, "spare_threads", lambda count: given.append(count) or use(count))
    results = run(TINY[6], toml="references = ['constant']", seeds=seeds, jobs=2, profile="paper")
    assert (given, len(results.cells[1].scored)) == (spare, 2 * seeds)


def test_a_ray_worker_serves_one_gpu_job_and_any_number_on_the_cpu(monkeypatch):
    """Ray reads `max_calls` only from the decorator, and keeps it by the function."""
    declared = {}

    def remote(**options):
        return lambda function: declared.setdefault(function, options)

    monkeypatch.setattr(ray, "_connected", lambda: SimpleNamespace(remote=remote))
    ray.Cluster([], None)
    limits = {(options.get("num_gpus"), options.get("max_calls")) for options in declared.values()}
    assert limits == {(1, 1), (None, None)}
