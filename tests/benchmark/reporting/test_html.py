"""The page of `fewtab report --html`, as a file and in Chromium."""

import json
import re
import shutil
from pathlib import Path

import pytest

from fewtab.reporting import report
from fewtab.reporting.plots import canvas
from fewtab.results.narrowing import Choice
from fewtab.results.store import Store
from tests.benchmark.reporting.arena import METHODS, arena
from tests.benchmark.reporting.pages import row, section
from tests.made_up import cell, results, unscored

#: Each would be markup to HTML, to a script element, or to Plotly.
NAMES = ["<b>bold</b> &amp; é", "</script><!--<script>", '<a href="x">%{x}</a>', "$title `${1}`"]


def data_of(path):
    text = path.read_text("utf-8")
    return json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])


def two_settings():
    return results(
        cell("a", [[0.5]]),
        cell("b", [[0.6]]),
        cell("c", [[0.7]], setting="20-shot"),
        cell("d", [[0.6]], setting="20-shot"),
    )


def test_the_page_is_written_on_request_and_then_kept_up_to_date(cli):
    store, page = Store(Path("results"), "e", "laptop"), Path("reports/e/laptop.html")
    store.add(results(cell("a", [[0.5]]), cell("b", [[0.6]])))
    assert cli("report", "e")[0] == 0 and not page.exists()
    assert f"HTML: {page}" in cli("report", "e", "--html")[1]
    store.add(results(cell("c", [[0.7]])))
    cli("report", "e")
    assert data_of(page)["rankings"][0]["table"]["rows"] == ["c", "b", "a"]


def test_an_ordinary_experiment_is_rated_within_each_setting():
    data = data_of(report.write(two_settings(), Path("reports"), html=True).html)
    assert data["filters"][1]["options"] == ["5-shot", "20-shot"]
    ratings = [[point["rating"] for point in one["points"]] for one in data["rankings"]]
    assert ratings == [[1190.8, 1000], [1000, 809.2]]  # 400 log10(1.5 / 0.5)


def test_a_view_has_a_page_of_its_own():
    written = report.write(two_settings(), Path("reports"), choice=Choice(["b"]), html=True)
    assert written.html == Path("reports/e/view/laptop.html")
    assert data_of(written.html)["rankings"][0]["table"]["rows"] == ["b"]


def test_without_scores_there_is_no_page(said):
    assert report.write(results(unscored("a", "failed")), Path("reports"), html=True).html is None
    assert "no HTML page" in said.text


@pytest.fixture(scope="module")
def chromium():
    binary, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (binary and driver):
        pytest.skip("needs Debian's chromium and chromium-driver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = binary
    # Its sandbox cannot start as root, nor in most containers.
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "disable-component-update"):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as browser:
        yield browser


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(canvas, "save", lambda *_, **__: None)
        stored = arena(pairs=12, tables=12, subsets=2)
        return report.write(stored, tmp_path_factory.mktemp("reports"), html=True)


class Page:
    def __init__(self, browser, path, width=1280):
        self.browser, self.run = browser, browser.execute_script
        size = {"width": width, "height": 740, "deviceScaleFactor": 1, "mobile": width < 500}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        browser.get(path.resolve().as_uri())

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.run(script, selector)

    def table(self, name):
        """By each row's first entry, its others."""
        script = """return [...document.querySelectorAll(`#${arguments[0]} tbody tr`)]
            .map(row => [...row.children].map(entry => entry.textContent))"""
        return {first: others for first, *others in self.run(script, name)}

    def choose(self, label, option):
        from selenium.webdriver.support.select import Select

        menu = self.browser.find_element("xpath", f"//label[span='{label}']/select")
        Select(menu).select_by_visible_text(option)

    def press(self, *keys):
        from selenium.webdriver import ActionChains, Keys

        ActionChains(self.browser).send_keys(*(getattr(Keys, key) for key in keys)).perform()

    def tab_to(self, selector):
        for _ in range(60):
            self.press("TAB")
            if self.run("return document.activeElement.matches(arguments[0])", selector):
                return
        pytest.fail(f"The keyboard does not reach {selector}.")


@pytest.fixture
def opened(chromium):
    yield lambda *arguments: Page(chromium, *arguments)
    assert chromium.get_log("browser") == []  # which has errors and refused requests


@pytest.mark.slow
def test_it_opens_with_the_markdown_reports_ranking_and_loads_nothing(opened, written):
    page, text = opened(written.html), written.path.read_text("utf-8")
    assert f"Real pairs. {page.texts('#answer')[0]}\n" in text
    ranking = page.table("ranking")
    rating, _, *others = row(text, "SVM")
    assert ranking["SVM"] == [rating, *others]
    names = [name.partition(" (")[0] for name in ranking][:-2]
    assert page.texts("#intervals .ytick") == page.texts("#costs .legendtext") == names
    plotted = page.run("return document.getElementById('intervals').data[0].x")
    assert plotted == pytest.approx(
        [int(ranking[n][0].split()[0]) for n in [*ranking][:-2]], abs=0.6
    )
    assert page.run("return performance.getEntriesByType('resource')") == []


@pytest.mark.slow
def test_filters_select_what_the_pages_of_details_have(opened, written):
    page = opened(written.html)
    for label, option in {"Track": "Split tables", "Shots": "100-shot", "Tasks": "All"}.items():
        page.choose(label, option)
    text = (written.path.parent / "study-details/split-tables-100-shot.md").read_text("utf-8")
    text = section(text, "12 tasks, in 12 families")
    assert page.table("ranking")["SVM"] == row(text, "SVM")
    assert page.table("tasks")["table2"][1:] == [t.strip("*") for t in row(text, "table2")]
    page.choose("Task type", "Regression")
    assert [*page.table("tasks")] == ["table1", "table5", "table9 (development)"]
    assert page.table("ranking")["SVM"][0] == row(section(text, "By task type"), "SVM")[-1]
    page.choose("Shots", "50-shot")
    assert page.texts("#answer") == ["No task matches these filters."]
    assert not page.browser.find_element("id", "ranking").is_displayed()


@pytest.mark.slow
def test_methods_that_read_more_can_be_hidden(opened, written):
    page = opened(written.html)

    def shown():
        text = " ".join(page.texts("#answer, #selection table, #selection svg"))
        return {METHODS[m][0] for m in METHODS if METHODS[m][3] and METHODS[m][0] in text}

    before = page.table("ranking")["SVM"]
    assert shown() == {"Stacked trees", "Pooled trees", "TransTab"}
    page.choose("May read when fitting", "Not the upstream rows")
    assert shown() == {"TransTab"}
    page.choose("May read when fitting", "Only training rows and a checkpoint")
    assert shown() == set() and page.table("ranking")["SVM"] == before


@pytest.mark.slow
def test_the_keyboard_filters_sorts_and_opens_a_task(opened, written):
    page = opened(written.html)
    page.tab_to("select")
    page.press("DOWN")
    assert all(name.startswith("table") for name in page.table("tasks"))

    page.tab_to("#ranking th:nth-child(2) button")
    for descending in (False, True):
        page.press("ENTER")
        *ratings, constant, upstream = (entries[0] for entries in page.table("ranking").values())
        numbers = [int(text.split()[0]) for text in ratings]
        assert numbers == sorted(numbers, reverse=descending) and min(numbers) < 1000
        assert constant == upstream == "–"

    page.tab_to("#tasks tbody button")
    page.press("ENTER")
    assert page.texts("dialog[open] h2") == ["table1, 5-shot"]
    assert page.table("task-scores")["SVM"][1:] == ["3", "6", "0.012"]
    page.press("ESCAPE")
    assert page.texts("dialog[open]") == [] and page.texts(":focus") == ["table1"]


@pytest.mark.slow
def test_it_fits_a_phone(opened, written):
    page = opened(written.html, 360)
    assert page.run("return [innerWidth, document.documentElement.scrollWidth]") == [360, 360]
    box = page.run("return document.querySelector('#ranking td').getBoundingClientRect()")
    assert box["right"] <= 360 and box["bottom"] <= 740


@pytest.mark.slow
def test_names_stay_text(opened):
    cells = [
        cell(method, [[0.5 + (i + j) % 4 / 10]], dataset, setting=NAMES[0])
        for i, method in enumerate([*NAMES[:3], "labelled"])
        for j, dataset in enumerate(NAMES)
    ]
    stored = results(*cells, labels={"labelled": NAMES[3]}, notes=NAMES, rated_against=NAMES[0])
    stored.description = stored.description.model_copy(update={"title": f"</title>{NAMES[1]}"})
    page = opened(report.write(stored, Path("reports"), html=True).html)
    assert [page.browser.title] == page.texts("h1") == [stored.description.title]
    for selector in ("#ranking tbody th", "#tasks tbody th", ".ytick", ".legendtext", "#notes li"):
        assert {*NAMES} <= {*page.texts(selector)}, selector
    assert page.texts("#intervals .xtitle") == [f"Rating ({NAMES[0]} = 1000)"]
    page.run(
        "Plotly.Fx.hover('intervals', [0, 1, 2, 3].map(i => ({curveNumber: 0, pointNumber: i})))"
    )
    assert {text.rpartition(": ")[0] for text in page.texts(".hovertext .nums")} == {*NAMES}
    page.browser.find_element("css selector", "#tasks tbody button").click()
    assert {*page.table("task-scores")} == {*NAMES}
    assert page.texts("b, a, tspan[style]") == [] and len(page.texts("script")) == 3
