"""Record the fingerprint and the row order of each catalogue table that is in FEWTAB_DATA.

Run it as `python -m fewtab.datasets.record_fingerprints`. It writes `catalogue/fingerprints.json`
and `catalogue/orders/`, and keeps what they say about tables that are not there. A harmonised pair
gets no order, as its sources number their rows.
"""

import json

from fewtab.datasets.catalogue import files, fingerprints, row_order
from fewtab.datasets.catalogue.entries import catalogue
from fewtab.datasets.loading import Loader


def main() -> None:
    found = dict(fingerprints.recorded())
    for name, entry in catalogue().items():
        if not all(map(files.find, entry.sources or [entry])):
            continue
        dataset = Loader(offline=True).load(name)
        for table in filter(None, (dataset, dataset.upstream)):
            found[table.name] = fingerprints.fingerprint(table)
        if not entry.sources:
            row_order.path_of(name).write_bytes(row_order.record(dataset))
    fingerprints.PATH.write_text(json.dumps(found, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()
