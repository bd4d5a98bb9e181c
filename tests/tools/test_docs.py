"""The manual holds together: no page is blank or unlisted, and links and paths lead somewhere."""

import re

import pytest

from support.tenon import ROOT

TOPICS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *TOPICS]

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def local_links(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", text) if "://" not in link]


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


@each_page
def test_a_page_has_a_title_and_text(page):
    title, _, text = page.read_text().partition("\n")
    assert title.startswith("# ")
    assert text.strip()


@each_page
def test_links_lead_somewhere(page):
    assert [link for link in local_links(page) if not leads_somewhere(page, link)] == []


def test_the_paths_that_contributors_are_sent_to_exist():
    text = prose(ROOT / "CONTRIBUTING.md")
    paths = re.findall(r"`([\w.-]+(?:/[\w.-]+)+)`", text)
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[[^]]+\]\(docs/([^)]+)\)", prose(ROOT / "README.md"), flags=re.M)
    assert sorted(listed) == [page.name for page in TOPICS]
