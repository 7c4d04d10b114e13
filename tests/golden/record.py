"""`python -m tests.golden.record` adds what a newly raised version gives. It never overwrites."""

import json
from pathlib import Path

from fewtab.planning.versions import VERSIONS
from tests.golden.observed import PARTS


def path_of(part):
    return Path(__file__).with_name(f"{part}-{VERSIONS[part]}.json")


if __name__ == "__main__":
    for part, observe in PARTS.items():
        if not path_of(part).exists():
            lines = [f" {json.dumps(name)}: {json.dumps(v)}" for name, v in observe().items()]
            path_of(part).write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
            print(f"Wrote {path_of(part).name}. Delete the file of the version before it.")
