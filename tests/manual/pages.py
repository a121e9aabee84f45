"""The manual's pages, read as a renderer would."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
_FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def prose(page):
    return _FENCED.sub("", page.read_text())


def blocks(page, *languages):
    return [code for language, code in _FENCED.findall(page.read_text()) if language in languages]


def links(page):
    return re.findall(r"\]\(([^)\s]+)\)", prose(page))


def anchors(page):
    """As GitHub makes them, but for the numbers that it gives to repeats."""
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def first_cells(page):
    """What the tables describe: each name in code in a first column."""
    cells = re.findall(r"^\| (.+?) \|", prose(page), re.MULTILINE)
    return {name for cell in cells for name in re.findall(r"`([^`]+)`", cell)}
