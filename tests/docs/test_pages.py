"""The manual's links hold, in the repository and on the site."""

import json
import subprocess
import sys
from itertools import pairwise

import pytest
from harness.manual import PAGES, links, name_of, tokens
from harness.tool import ROOT
from pymdownx.slugs import slugify


def anchors(page):
    headings = [
        "".join(child.content for child in inline.children)
        for opening, inline in pairwise(tokens(page))
        if opening.type == "heading_open"
    ]
    return {slugify(case="lower")(heading, "-") for heading in headings}


def broken_links(page):
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if "://" not in link and not (
            target.exists() and (not anchor or anchor in anchors(target))
        ):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links(page):
    assert list(broken_links(page)) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The job's `share`\n[a](#the-jobs-share) [b](page.md#share) ![c](gone.png)")
    assert list(broken_links(page)) == ["page.md#share", "gone.png"]


def test_the_site_has_every_page_in_its_menu_and_its_search(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True)
    index = json.loads((tmp_path / "search/search_index.json").read_text())
    found = {entry["location"].partition("#")[0] for entry in index["docs"]}
    assert found == {name_of(page)[len("docs/") : -len("md")] + "html" for page in PAGES[1:]}
