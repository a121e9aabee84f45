"""Whatever points into the manual, or out of it into the repository, leads somewhere."""

import re

from tests.manual.pages import DOCS, PAGES, ROOT, anchors, links

SOURCES = "connectors", "deploy", "engine", "events", "examples", "projections", "reckon", "tests"
SUFFIXES = {".py", ".yaml", ".txt", ".tpl", ".sh", ".md"}


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchors(target).count(anchor) == 1)


def test_every_link_leads_to_a_file_and_to_one_heading_in_it():
    local = [(page, link) for page in PAGES for link in links(page) if "://" not in link]
    assert local
    assert [f"{page.name}: {link}" for page, link in local if not leads_somewhere(page, link)] == []


def test_every_page_that_the_source_or_the_chart_names_is_there():
    files = (f for top in SOURCES for f in (ROOT / top).rglob("*") if f.suffix in SUFFIXES)
    named = {
        link
        for file in files
        for link in re.findall(r"(?<![\w/])docs/[\w-]+\.md(?:#[\w-]+)?", file.read_text())
    }
    assert "docs/operating.md" in named
    assert [link for link in named if not leads_somewhere(ROOT / "README.md", link)] == []


def test_the_index_has_every_page():
    index = DOCS / "README.md"
    assert {page.name for page in DOCS.glob("*.md") if page != index} - set(links(index)) == set()
