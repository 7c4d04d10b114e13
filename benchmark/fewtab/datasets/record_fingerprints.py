"""Print `catalogue/fingerprints.json` for the files in FEWTAB_DATA.

Run it as `python -m fewtab.datasets.record_fingerprints`.
"""

import json

from fewtab.datasets.catalogue import files
from fewtab.datasets.catalogue.entries import catalogue
from fewtab.datasets.catalogue.fingerprints import fingerprint
from fewtab.datasets.loading import Loader


def main() -> None:
    present = [name for name, entry in catalogue().items() if files.find(entry)]
    print(json.dumps({name: fingerprint(Loader().load(name)) for name in present}, indent=1))


if __name__ == "__main__":
    main()
