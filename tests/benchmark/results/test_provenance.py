import platform

import pytest

from fewtab.results import provenance


@pytest.mark.parametrize(
    ("cpuinfo", "name"),
    [
        ("cpu family\t: 25\nmodel\t\t: 17\nmodel name\t: EPYC\n\n", "EPYC (family 25, model 17)"),
        ("cpu family\t: 26\nmodel\t\t: 2\nmodel name\t: EPYC\n\n", "EPYC (family 26, model 2)"),
        ("processor\t: 0\nCPU part\t: 0xd0c\n\n", "aarch64"),
    ],
)
def test_hardware_tells_generations_of_one_name_apart(cpuinfo, name, tmp_path, monkeypatch):
    (tmp_path / "cpuinfo").write_text(cpuinfo)
    monkeypatch.setattr(provenance, "CPUINFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(platform, "processor", lambda: "aarch64")
    assert provenance.hardware.__wrapped__("cpu") == f"{name}, {platform.system()}"
