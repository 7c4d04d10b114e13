"""What every built-in method and baseline declares to the harness."""

import pytest

from fewtab import Method
from fewtab.plugins import registry, specs
from fewtab_baselines import tabpfn

BUILT_IN = [
    name
    for name, addresses in sorted(registry.installed().items())
    if any(address.startswith(("fewtab_methods.", "fewtab_baselines.")) for address in addresses)
]
CPU_ONLY = {"svm", "linear", "xgboost", "catboost", "lr-transfer", "opid"}
CPU_ONLY |= {"constant", "upstream-only", "full-data"}
CPU_ONLY |= {"knn", "random-forest", "lightgbm", "stacked-trees", "pooled-trees", "stunt"}
CPU_ONLY |= {"xgboost-few-rows", "shrunk-linear", "blend", "full-data-blend"}
#: For each method that reads more than its training table.
READS = {"pooled-trees": ("upstream",), "stunt": ("unlabelled",)}
READS |= {"carryover-unlabelled": ("unlabelled",)}


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_declares_its_devices_and_what_it_reads(name):
    method = registry.load(specs.parse(name)).method
    declared = {key for kind in set(type(method).mro()) - {Method} for key in vars(kind)}
    assert {"devices", "reads"} <= declared
    assert method.devices == (("cpu",) if name in CPU_ONLY else ("cpu", "cuda"))
    assert method.reads == READS.get(name, ())


def test_tabpfn_has_seen_no_real_table_and_keeps_each_finished_run():
    method = registry.load(specs.parse("tabpfn")).method
    files = [weights.file for weights in method.weights]
    assert files == ["tabpfn-v2-classifier.ckpt", "tabpfn-v2-regressor.ckpt"]
    assert method.slow


def test_tabpfn_is_unavailable_without_torch(monkeypatch):
    monkeypatch.setattr("fewtab.core.method.find_spec", lambda name: None if name == "torch" else 1)
    assert tabpfn.TabPFN().unavailable("tabpfn") == "torch is not installed; run: pip install torch"
