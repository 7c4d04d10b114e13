"""Build the documentation site in build/website/site, and fail on a broken link or anchor.

The repository's Markdown is written for GitHub. This script copies it to build/website/pages in
the same layout, adapts it to Zensical, and adds the API reference and the arena's HTML page.
"""

import os
import posixpath
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import tomli_w
from markdown_it import MarkdownIt

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
BUILD = ROOT / "build" / "website"
PUBLIC_MODULES = ("fewtab", "fewtab.nn", "fewtab.statistics")
# It cannot keep its name, study.html, because the site makes that page from study.md.
ARENA_PAGE = "reports/arena/explore.html"
GUIDE = {"arena.md": "About the arena", "methods.md": "Methods", "glossary.md": "Glossary"}

# Fenced code, inline code and escaped characters come first, so that no link is found in them.
LINK = re.compile(
    r"(?ms:^ *(?P<fence>`{3,}).*?^ *(?P=fence))|\\.|(?P<ticks>`+).+?(?P=ticks)"
    r"|\]\((?P<path>[^()\s#:]+)(?P<anchor>#[^()\s]*)?\)"
)
UNSEARCHED = "---\nsearch:\n  exclude: true\n---\n\n"

Navigation = list[Any]


def project_files(root: Path) -> set[str]:
    """Return the files that git tracks or would add, which are those that a link may name."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, cwd=root, encoding="utf-8").split("\0")
    return {name for name in names if (root / name).is_file()}


def is_published(name: str) -> bool:
    """Say whether a file goes to the site under its own name."""
    return name.startswith(("docs/", "reports/")) or ("/" not in name and name.endswith(".md"))


def from_github(text: str) -> str:
    """Rewrite the lists and tables that Python-Markdown would read differently from GitHub."""
    lines = text.split("\n")
    indents, gaps = [0] * len(lines), set()
    for token in MarkdownIt().enable("table").parse(text):
        start, end = token.map or (0, 0)
        if token.type == "list_item_open":
            # An item's further lines must be indented by four spaces, whatever its marker.
            for number in range(start + 1, end):
                indents[number] += max(3 - len(token.info + token.markup), 0)
        elif token.type in ("bullet_list_open", "ordered_list_open", "table_open"):
            if token.level == 0 and start > 0 and lines[start - 1].strip():
                gaps.add(start)
        elif token.type == "tr_open":
            # A bar in a cell's code needs no backslash here, and the backslash would be shown.
            lines[start] = re.sub(r"\\.|`[^`]+`", _unescape_bars, lines[start])
    return "\n".join(
        "\n" * (number in gaps) + " " * indents[number] + line if line else line
        for number, line in enumerate(lines)
    )


def _unescape_bars(match: re.Match[str]) -> str:
    return match[0].replace("\\|", "|") if match[0].startswith("`") else match[0]


class Pages:
    """The folder of pages from which Zensical builds the site."""

    def __init__(self, root: Path, files: set[str], folder: Path) -> None:
        self.root, self.files, self.folder = root, files, folder

    def write(self, name: str, text: str) -> None:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text, "utf-8")

    def copy_published(self) -> None:
        for name in sorted(filter(is_published, self.files)):
            if name.endswith(".md"):
                text = self.relink(name, from_github((self.root / name).read_text("utf-8")))
                # The details are mostly numbers, which would swamp the search.
                self.write(name, UNSEARCHED * ("-details/" in name) + text)
            else:
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(self.root / name, self.folder / name)

    def relink(self, name: str, text: str) -> str:
        """Point each link to a source file or folder at a page that shows it."""
        folder = posixpath.dirname(name) or "."

        def replace(match: re.Match[str]) -> str:
            if match["path"] is None:
                return match[0]
            target = posixpath.normpath(posixpath.join(folder, unquote(match["path"])))
            if target in self.files and is_published(target):
                return match[0]
            if target not in self.files and not self.children(target):
                raise SystemExit(f"{name} links to {match['path']}, which is not in the project.")
            return f"]({posixpath.relpath(self.show(target), folder)})"

        return LINK.sub(replace, text)

    def children(self, folder: str) -> list[str]:
        inside = [name for name in self.files if name.startswith(f"{folder}/")]
        return sorted({name.removeprefix(f"{folder}/").split("/")[0] for name in inside})

    def show(self, target: str) -> str:
        """Write a page with a file's text or a folder's list of files, and return its name."""
        if target in self.files and is_published(target):
            return target
        # Zensical leaves out hidden names, such as .github.
        page = "source/" + re.sub(r"(^|/)\.", r"\1dot-", target) + ".md"
        if (self.folder / page).exists():
            return page
        if target in self.files:
            language = PurePosixPath(target).suffix.removeprefix(".") or "text"
            try:
                code = (self.root / target).read_text("utf-8").rstrip()
                body = f"``````{language}\n{code}\n``````"
            except UnicodeDecodeError:
                body = "This file is not text. You can find it in a clone of the repository."
        else:
            shown = {child: self.show(f"{target}/{child}") for child in self.children(target)}
            body = "\n".join(
                f"- [`{child}`]({posixpath.relpath(link, posixpath.dirname(page))})"
                for child, link in shown.items()
            )
        self.write(page, f"{UNSEARCHED}# `{target}`\n\n{body}\n")
        return page

    def title(self, name: str) -> str:
        found = re.search(r"^# (.+)", (self.root / name).read_text("utf-8"), re.MULTILINE)
        return re.sub(r"\\(.)|`", r"\1", found[1]) if found else PurePosixPath(name).stem

    def report_navigation(self) -> Navigation:
        """List the front page, and then each experiment's reports, each with its details."""
        names = [n for n in self.files if n.startswith("reports/") and n.endswith(".md")]
        experiments: dict[str, Navigation] = {}
        for name in sorted(names, key=natural_order):
            path = PurePosixPath(name)
            if len(path.parts) == 3:
                prefix = f"{name.removesuffix('.md')}-details/"
                details = [{self.title(n): n} for n in sorted(names) if n.startswith(prefix)]
                entries = experiments.setdefault(path.parent.name, [])
                entries.append({f"{path.parent.name} ({path.stem})": name})
                if details:
                    entries.append({f"Details ({path.stem})": details})
        others = sorted(n for n in names if n.count("/") == 1 and n != "reports/README.md")
        sections = [{name: entries} for name, entries in experiments.items()]
        return ["reports/README.md", *sections, *others]

    def write_reference(self) -> Navigation:
        """Write a page for each public module, with an entry for each name in its `__all__`."""
        for name in PUBLIC_MODULES:
            module = import_module(name)
            entries = [f"::: {name}.{member}" for member in sorted(module.__all__, key=str.lower)]
            self.write(f"api/{name}.md", "\n\n".join([f"# {name}", module.__doc__, *entries]))
        return [{name: f"api/{name}.md"} for name in PUBLIC_MODULES]


def natural_order(name: str) -> str:
    """Return a sort key under which table2 comes before table10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(6), name)


def listed(navigation: Any) -> Iterator[str]:
    """Yield every page that a navigation names."""
    if isinstance(navigation, str):
        yield navigation
    else:
        for entry in navigation.values() if isinstance(navigation, dict) else navigation:
            yield from listed(entry)


def write_arena_page(pages: Pages) -> None:
    """Build the arena's HTML page from the stored results, outside the tracked reports."""
    report = ["report", "arena", "--profile", "study", "--html", "--reports", BUILD / "reports"]
    subprocess.run(
        [sys.executable, "-m", "fewtab", *report],
        cwd=ROOT,
        env=os.environ | {"FEWTAB_OFFLINE": "1"},
        stdout=subprocess.DEVNULL,
        check=True,
    )
    text = (BUILD / "reports/arena/study.html").read_text("utf-8")
    pages.write(ARENA_PAGE, with_site_links(text, pages.files))


def with_site_links(text: str, files: set[str]) -> str:
    """Point the links of the arena's page at the site's pages, and add links to the guide."""

    def replace(match: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(ARENA_PAGE), match[1]))
        if f"{unquote(target)}.md" not in files:
            raise SystemExit(f"{ARENA_PAGE} links to {match[1]}.md, which is not in the project.")
        return f'href="{match[1]}.html"'

    head, end, rest = text.partition("</nav>")
    head += "".join(f'<a href="../../docs/{name}">{title}</a>' for name, title in GUIDE.items())
    return re.sub(r'href="([^"]+)\.md"', replace, head) + end + rest


def run_zensical(folder: Path, settings: dict[str, Any]) -> int:
    """Build `folder`/pages into `folder`/site, and return the exit code."""
    (folder / "zensical.toml").write_text(tomli_w.dumps(settings), "utf-8")
    command = [sys.executable, "-m", "zensical", "build", "--clean", "--strict"]
    return subprocess.run(command, cwd=folder).returncode


def read_settings() -> dict[str, Any]:
    return tomllib.loads((HERE / "zensical.toml").read_text("utf-8"))


def main() -> int:
    shutil.rmtree(BUILD, ignore_errors=True)
    pages = Pages(ROOT, project_files(ROOT), BUILD / "pages")
    pages.copy_published()
    shutil.copyfile(HERE / "style.css", pages.folder / "style.css")
    write_arena_page(pages)

    settings = read_settings()
    navigation = settings["project"]["nav"]
    guide = {name for name in pages.files if name.startswith("docs/") and name.endswith(".md")}
    navigation[-1]["Guide"] += sorted(guide - set(listed(navigation)))
    navigation += [
        {"Reports": pages.report_navigation()},
        {"Explore the arena": ARENA_PAGE},
        {"API reference": pages.write_reference()},
    ]
    code = run_zensical(BUILD, settings)
    if code == 0:
        print(f"The site is at {BUILD / 'site' / 'index.html'}")
    return code


if __name__ == "__main__":
    sys.exit(main())
