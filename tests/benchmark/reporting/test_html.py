"""The page of `fewtab report --html`, as a file and in Chromium."""

import json
import re
import shutil
from itertools import permutations
from pathlib import Path

import pytest

from fewtab.analysis.selection import select
from fewtab.reporting import report
from fewtab.reporting.plots import canvas
from fewtab.results.narrowing import Choice
from fewtab.results.store import Store
from tests.benchmark.reporting.arena import METHODS, arena
from tests.made_up import cell, results, unscored
from website import build

#: Each would be markup to HTML, to a script element, or to Plotly.
NAMES = ["<b>bold</b> &amp; é", "</script><!--<script>", '<a href="x">%{x}</a>', "$title `${1}`"]


def data_of(path):
    text = path.read_text("utf-8")
    return json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])


def write(stored, *choice):
    return report.write(select(stored, *choice), Path("reports"), html=True)


def ranked(path):
    return data_of(path)["choices"][0]["methods"]


def row(text, name):
    """Return the cells of a Markdown page's first row of this name."""
    line = next(line for line in text.splitlines() if line.startswith(f"| {name} |"))
    return line.strip("| ").split(" | ")[1:]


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
    assert ranked(page) == ["c", "b", "a"]


def test_an_ordinary_experiment_is_rated_within_each_setting():
    data = data_of(write(two_settings()).html)
    assert [name for name, _ in data["filters"][1]["options"]] == ["5-shot", "20-shot"]
    ratings = [[point["rating"] for point in one["points"]] for one in data["rankings"]]
    assert ratings == [[1190.8, 1000], [1000, 809.2]]  # 400 log10(1.5 / 0.5)


def test_the_page_has_the_markdown_reports_ratings_and_gaps(written):
    details = (written.path.parent / "study-details/real-pairs.md").read_text("utf-8")
    tables = [one["table"] for one in data_of(written.html)["rankings"]]
    rows = [[cell[0] for cell in row["cells"]] for one in tables for row in one["rows"]]
    assert ["SVM", *row(details, "SVM")] in rows
    assert [c[2] for c in tables[0]["columns"][2:4]] == ["AUROC gap (points)", "RMSE gap (%)"]


def test_a_view_has_a_page_of_its_own():
    written = write(two_settings(), Choice(["b"]))
    assert written.html == Path("reports/e/view/laptop.html")
    assert ranked(written.html) == ["b"]


def test_without_scores_there_is_no_page(said):
    assert write(results(unscored("a", "failed"))).html is None
    assert "no HTML page" in said.text


def test_the_links_lead_to_pages_of_the_report(written):
    for page in (written.html, write(two_settings()).html):
        head = page.read_text("utf-8").partition("</nav>")[0]
        links = re.findall(r'href="(.*?)"', head)
        assert len(links) == 2 and all((page.parent / link).is_file() for link in links)


def test_in_the_site_the_links_lead_to_the_sites_pages(written):
    text = written.html.read_text("utf-8")
    files = {"reports/arena/study.md", "reports/arena/study-details/notes.md"}
    files |= {f"docs/{name}" for name in build.GUIDE}
    links = re.findall(r'href="(.*?)"', build.with_site_links(text, files).partition("</nav>")[0])
    assert links[:3] == ["study.html", "study-details/notes.html", "../../docs/arena.html"]
    with pytest.raises(SystemExit, match="not in the project"):
        build.with_site_links(text, files - {"docs/glossary.md"})


def test_each_method_is_described_from_its_runs_and_its_references(written):
    text = written.html.read_text("utf-8")
    assert "<li>Pooled trees fits on the training rows and the upstream rows." in text
    assert "TransTab pre-trains, and then fits" in text
    assert "We cite “TransTab: Learning Transferable Tabular Transformers Across Tables”" in text
    assert "<li>Constant is a reference row" in text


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
        stored = arena(pairs=8, tables=8, repeats=2, subsets=1)
        return report.write(select(stored), tmp_path_factory.mktemp("reports"), html=True)


class Page:
    def __init__(self, browser, path, width=1280, address=""):
        self.browser, self.run = browser, browser.execute_script
        size = {"width": width, "height": 740, "deviceScaleFactor": 1, "mobile": width < 500}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
        browser.get("about:blank")  # Otherwise a change of the fragment alone would load nothing.
        browser.get(path.resolve().as_uri() + address)

    @property
    def address(self):
        return self.run("return location.hash")

    def view(self):
        """Return all that the address must restore."""
        shown = "#answer, option:checked, [aria-sort], #ranking, #tasks, dialog[open]"
        return [self.browser.title, *self.texts(shown)]

    def wait_for(self, condition):
        from selenium.webdriver.support.wait import WebDriverWait

        WebDriverWait(self.browser, 20, poll_frequency=0.05).until(lambda _: condition())

    def click(self, table, text):
        self.browser.find_element("xpath", f"//*[@id='{table}']//button[.='{text}']").click()

    def boxes(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])]"
        return self.run(f"{script}.map(e => e.getBoundingClientRect())", selector)

    def is_uncovered(self, element):
        """Say whether the element that a script names is on top at both of its ends."""
        return self.run(f"""const e = {element}, box = e.getBoundingClientRect();
            return [[box.left + 2, box.top + 2], [box.right - 2, box.bottom - 2]]
                .every(point => e.contains(document.elementFromPoint(...point)))""")

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        return self.run(script, selector)

    def table(self, name):
        """By each row's first entry, its others."""
        script = """return [...document.querySelectorAll(`#${arguments[0]} tbody tr`)]
            .map(row => [...row.children].map(entry => entry.firstChild.textContent))"""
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
    yield lambda *arguments, **more: Page(chromium, *arguments, **more)
    assert chromium.get_log("browser") == []  # which has errors and refused requests


@pytest.mark.slow
def test_it_opens_with_the_markdown_reports_ranking_and_loads_nothing(opened, written):
    page, text = opened(written.html), written.path.read_text("utf-8")
    selection, answer = page.texts("#answer")[0].split(": ", 1)
    assert selection == "Real pairs, all settings, held-out"
    assert f"Real pairs: {answer}\n" in text
    ranking = page.table("ranking")
    details = (written.path.parent / "study-details/real-pairs.md").read_text("utf-8")
    assert ranking["SVM"] == row(details, "SVM")
    names = [name.partition(" (")[0] for name in ranking][:-2]
    assert page.texts("#intervals .ytick") == page.texts("#costs .annotation") == names
    plotted = page.run("return document.getElementById('intervals').data[0].x")
    assert plotted == pytest.approx(
        [int(ranking[n][0].split()[0]) for n in [*ranking][:-2]], abs=0.6
    )
    assert page.texts("dfn") == ["method", "support set", "upstream", "track"]
    assert all(text.count(". ") < 3 for text in page.texts(".legend"))
    assert page.run("return performance.getEntriesByType('resource')") == []


@pytest.mark.slow
def test_filters_select_what_the_pages_of_details_have(opened, written):
    page = opened(written.html)
    chosen = {"Track": "Split tables", "Shots": "100-shot", "Tasks": "All tasks"}
    for label, option in chosen.items():
        page.choose(label, option)
    text = (written.path.parent / "study-details/split-tables-100-shot.md").read_text("utf-8")
    text = text[text.index("# 8 tasks, in 8 families") :]
    assert page.table("ranking")["SVM"] == row(text, "SVM")
    assert sorted(page.table("tasks")["table2"]) == sorted(
        entry.strip("*") for entry in row(text, "table2")[1:]
    )
    page.choose("Task type", "Regression")
    assert [*page.table("tasks")] == ["table1 (development)", "table5"]
    assert page.texts("#answer strong") == ["Split tables, 100-shot, regression: "]
    assert not page.browser.find_element("id", "pooled").is_displayed()
    page.choose("Track", "All tracks")
    page.choose("Shots", "5-shot")
    assert "can lie outside" in page.browser.find_element("id", "pooled").text


@pytest.mark.slow
def test_the_address_restores_the_view(opened, written):
    page = opened(written.html)
    steps = [
        lambda: page.choose("Track", "Split tables"),
        lambda: page.choose("Shots", "20-shot"),
        lambda: page.click("ranking", "Seconds"),
        lambda: page.click("ranking", "Seconds"),
        lambda: page.click("tasks", "table2"),
        lambda: page.click("task-scores", "Seconds"),
    ]
    views = [page.view()]
    for step in steps:
        step()
        assert page.view() not in views
        views.append(page.view())
    address = page.address
    assert address == (
        "#track=Split+tables&setting=20-shot&type=all&tasks=held-out&methods=all"
        "&sort-ranking=seconds+reversed&task=table2+20-shot&sort-task-scores=seconds"
    )
    page.browser.refresh()
    assert page.view() == views[-1]
    for move, expected in ((page.browser.back, views[-2::-1]), (page.browser.forward, views[1:])):
        for view in expected:
            move()
            page.wait_for(lambda view=view: page.view() == view)
    page = opened(written.html, address=address)
    assert page.view() == views[-1]
    page.click("task", "Close")
    page.wait_for(lambda: "task=" not in page.address)
    page.browser.back()
    page.wait_for(lambda: page.view() == views[-1])


@pytest.mark.slow
def test_a_stale_or_garbled_address_keeps_what_it_can(opened, written):
    expected = opened(written.html, address="#setting=20-shot").view()
    garbled = "track=<img src=x>&type=__proto__&methods=%E0%A4%A&sort-ranking=gone&task=<b>&&="
    page = opened(written.html, address=f"#{garbled}&setting=20-shot")
    assert page.view() == expected and page.texts("img, b") == []
    page.choose("Shots", "5-shot")
    assert "track=Real+pairs" in page.address and "task=" not in page.address


@pytest.mark.slow
def test_no_filters_that_can_be_chosen_leave_the_page_empty(opened, written):
    page = opened(written.html)
    assert page.texts("option:disabled") == ["100-shot"]
    page.choose("Shots", "50-shot")
    page.choose("Track", "Split tables")
    assert page.texts("#answer strong") == ["Split tables, all settings, held-out: "]
    assert "50-shot" in page.texts("option:disabled") and "setting=all" in page.address
    data = data_of(written.html)
    assert all(choice["tasks"] and choice["methods"] for choice in data["choices"])


@pytest.mark.slow
def test_hiding_methods_leaves_each_task_its_best(opened, written):
    page = opened(written.html, address="#setting=5-shot&type=binary")

    def shown():
        text = " ".join(page.texts("#answer, main table, main svg"))
        return {METHODS[m][0] for m in METHODS if METHODS[m][3] and METHODS[m][0] in text}

    before = page.table("ranking")["SVM"]
    assert shown() == {"Stacked trees", "Pooled trees", "TransTab"}
    bold = page.texts("#tasks .best")
    page.choose("Methods", "Methods that fit without the upstream rows")
    assert shown() == {"TransTab"}
    page.choose("Methods", "Methods that fit on training rows only")
    assert shown() == set() and page.table("ranking")["SVM"] == before
    best = [max(scores[:-2], key=float) for scores in page.table("tasks").values()]
    assert page.texts("#tasks .best") == best != bold


@pytest.mark.slow
def test_the_first_click_on_a_column_puts_the_best_first(opened, written):
    page = opened(written.html, address="#setting=5-shot&type=regression&tasks=all")
    highest_first = {"Rating by RMSE": True, "Win rate": True, "Mean rank": False}
    columns = {"ranking": highest_first | {"Relative RMSE ↓": False, "Seconds": False}}
    columns |= {"tasks": {"SVM": False}, "task-scores": {"RMSE (95% interval)": False}}
    for table, titles in columns.items():
        if table == "task-scores":
            page.click("tasks", "pair1")
        for title, first in titles.items():
            index = page.texts(f"#{table} thead th").index(title) - 1
            for descending in (first, not first):
                page.click(table, title)
                texts = [entries[index] for entries in page.table(table).values()]
                numbers = [float(text.split()[0].strip("%")) for text in texts if text != "–"]
                assert numbers == sorted(numbers, reverse=descending), title
                assert "–" not in texts[: len(numbers)]
                order = "descending" if descending else "ascending"
                assert page.texts(f"#{table} [aria-sort={order}]") == [title]


@pytest.mark.slow
def test_the_keyboard_opens_a_task_and_its_focus_is_never_covered(opened, written):
    page = opened(written.html, 390, "#tasks=all")
    page.tab_to("#tasks tbody button")
    page.press("ENTER")
    assert page.texts("dialog[open] h2") == ["pair0 (development), 5-shot"]
    page.press("ESCAPE")
    page.wait_for(lambda: "task=" not in page.address)
    assert page.texts("dialog[open]") == [] and page.texts(":focus") == ["pair0 (development)"]

    from selenium.webdriver import ActionChains, Keys

    page.run("[...document.querySelectorAll('#tasks button')].at(-1).focus()")
    for _ in page.texts("#tasks button")[1:]:
        ActionChains(page.browser, 0).key_down(Keys.SHIFT).send_keys(Keys.TAB).perform()
        assert page.is_uncovered("document.activeElement"), page.texts(":focus")
    ActionChains(page.browser).reset_actions()


@pytest.mark.slow
def test_a_task_opens_at_its_top(opened, written):
    page = opened(written.html, 390, "#setting=5-shot&task=pair1+5-shot")
    page.run("document.querySelector('dialog').style.height = '200px'")
    boxes = "[...document.querySelectorAll('dialog, #task-scores')]"
    offsets = f"return {boxes}.map(e => e.scrollTop + e.scrollLeft)"
    page.run(f"{boxes}.forEach(e => e.scrollTo(99, 99))")
    assert all(page.run(offsets))
    page.press("ESCAPE")
    page.wait_for(lambda: "task=" not in page.address)
    page.click("tasks", "pair2")
    assert page.run(offsets) == [0, 0]


@pytest.mark.slow
@pytest.mark.parametrize("width", [360, 1920])
def test_the_leaders_and_each_tasks_name_and_setting_are_in_view(opened, written, width):
    page = opened(written.html, width)
    assert page.run("return document.documentElement.scrollWidth") <= width
    assert page.boxes("#ranking td")[0]["right"] <= width
    names = [name.partition(" (")[0] for name in page.table("ranking")]
    assert page.texts("#tasks thead th")[1:] == names
    assert page.boxes("#tasks td")[1]["right"] <= width
    page.run(
        "const box = document.getElementById('tasks'); box.scrollIntoView(); box.scroll(9999, 0)"
    )
    assert page.texts("#tasks small")[0] == "5-shot, Relative RMSE ↓"
    assert page.boxes("#tasks td:last-child")[0]["right"] <= width
    for part in ("tbody button", "small"):
        assert page.is_uncovered(f"document.querySelector('#tasks {part}')"), part

    (plot,), labels = page.boxes("#costs"), page.boxes("#costs .annotation-text")
    assert len(labels) == len(names) - 2
    assert all(plot["left"] <= box["left"] and box["right"] <= plot["right"] for box in labels)
    for a, b in permutations(labels, 2):
        assert not (a["left"] <= b["left"] < a["right"] and abs(a["top"] - b["top"]) < a["height"])


@pytest.mark.slow
def test_names_stay_text(opened):
    cells = [
        cell(method, [[0.5 + (i + j) % 4 / 10]], dataset, setting=NAMES[0])
        for i, method in enumerate([*NAMES[:3], "labelled"])
        for j, dataset in enumerate(NAMES)
    ]
    stored = results(*cells, labels={"labelled": NAMES[3]}, notes=NAMES, rated_against=NAMES[0])
    stored.description = stored.description.model_copy(update={"title": f"</title>{NAMES[1]}"})
    page = opened(write(stored).html)
    assert [page.browser.title] == page.texts("h1") == [stored.description.title]
    for selector in ("#ranking tbody th", "#tasks button", ".ytick", ".annotation", "#notes li"):
        assert {*NAMES} <= {*page.texts(selector)}, selector
    assert page.texts("#intervals .xtitle") == [f"Rating by accuracy({NAMES[0]} = 1000)"]
    page.run(
        "Plotly.Fx.hover('intervals', [0, 1, 2, 3].map(i => ({curveNumber: 0, pointNumber: i})))"
    )
    assert {text.rpartition(": ")[0] for text in page.texts(".hovertext .nums")} == {*NAMES}
    page.browser.find_element("css selector", "#tasks tbody button").click()
    assert {*page.table("task-scores")} == {*NAMES}
    page.browser.refresh()
    assert page.texts("dialog[open] h2")[0].endswith(NAMES[0])
    assert page.texts("b, a:not(nav a), tspan[style]") == [] and len(page.texts("script")) == 3
