import pytest

from fewtab.reporting.plots import canvas


@pytest.fixture(autouse=True)
def pictures_on_request(request, monkeypatch):
    """Drawing takes most of a report's time, so only tests that use `pictures` do it."""
    if "pictures" not in request.fixturenames:
        monkeypatch.setattr(canvas, "save", lambda *_, **__: None)


@pytest.fixture
def pictures():
    pass
