"""The SLURM scripts of docs/clusters.md, run as they stand through stand-ins for its commands."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import fewtab
from tests.helpers import exported, write
from tests.test_docs import examples

pytestmark = [pytest.mark.slow, pytest.mark.skipif(os.name != "posix", reason="they need bash")]

#: It runs an array's tasks last first, each with its own cache, and a wrapped command at once.
SBATCH = r"""
if [[ $1 == --dependency=afterok:7 && $2 == --wrap ]]; then exec sh -c "$3"; fi
[[ $1 == --parsable ]] && shift
last=$(sed -n 's/^#SBATCH.*--array=1-\([0-9]*\).*/\1/p' "$1")
for task in $(seq "$last" -1 1); do
    FEWTAB_CACHE=$PWD/cache-$task SLURM_ARRAY_TASK_ID=$task SLURM_CPUS_PER_TASK=1 bash "$@" >&2
done
echo "7;cluster"
"""
#: It refuses a name that is not SLURM's own for a node.
SRUN = r"""
while [[ $1 == --* ]]; do [[ $1 == --nodelist=* ]] && export NODE=${1#*=}; shift; done
[[ $NODE == node[123] ]]
exec "$@"
"""


def install(monkeypatch, **commands):
    for name, text in commands.items():
        Path(write(f"bin/{name}", f"#!/bin/bash\nset -e\n{text}")).chmod(0o755)
    monkeypatch.setenv("PATH", str(Path("bin").resolve()), prepend=os.pathsep)


def script_with(word):
    (text,) = (text for text in examples("clusters.md", "sh") if word in text)
    return text


def test_the_array_gives_the_results_of_the_whole_command(monkeypatch, inline):
    install(monkeypatch, sbatch=SBATCH, fewtab=f'exec "{sys.executable}" -m fewtab "$@"')
    write("e.toml", 'datasets = ["iris"]\nmethods = ["knn"]\nreferences = []')
    write("shards.sh", script_with("#SBATCH --array"))
    ours = "e.toml --repeats 4 --subsets 2"
    submit = script_with("--dependency").replace("tabtoken-table1 --profile paper", ours)
    subprocess.run(["bash", "-ec", submit], check=True)
    fewtab.run("e.toml", repeats=4, subsets=2, results="whole", reports=None)
    pd.testing.assert_frame_equal(exported(), exported("whole"))
    assert all(len(exported(part)) == len(exported()) / 4 for part in Path("parts").iterdir())
    assert Path("reports/e/laptop.md").is_file()


def test_ray_starts_once_on_each_node_under_slurms_name_for_it(monkeypatch):
    install(
        monkeypatch,
        srun=SRUN,
        scontrol='[[ $* == "show hostnames node[1-3]" ]]; printf "node%s\\n" 1 2 3',
        hostname='[[ $1 == --ip-address ]] && echo "127.0.0.${NODE#node} ::1" || echo other-name',
        ray='echo "$NODE $*"',
        fewtab='echo "driver $RAY_ADDRESS"',
        sleep="",
    )
    variables = os.environ | {"SLURM_JOB_NODELIST": "node[1-3]", "SLURM_CPUS_PER_TASK": "8"}
    out = subprocess.check_output(["bash", "-ec", script_with("srun")], env=variables, text=True)
    driver, head, *others = sorted(out.splitlines())
    assert driver == "driver 127.0.0.1:6379"
    assert head.startswith("node1 ") and "--head --node-ip-address=127.0.0.1 " in head
    assert [line.split()[0] for line in others] == ["node2", "node3"]
    assert all(line.endswith("--address=127.0.0.1:6379") for line in others)
