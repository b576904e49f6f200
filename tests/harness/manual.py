"""Reads the manual's pages as Markdown."""

import re

from markdown_it import MarkdownIt

from harness.tool import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def name_of(page):
    return str(page.relative_to(ROOT))


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def code_blocks(page):
    return [token for token in tokens(page) if token.type == "fence"]


def file_name(block):
    """That of the file which the reader is to save the block as."""
    title = re.search(r'title="(.+?)"', block.info)
    return title and title[1]


def prompted_commands(block):
    return re.findall(r"^\$ ((?:.*\\\n)*.*)", block.content, re.M)


def links(page):
    inline = [child for token in tokens(page) for child in token.children or []]
    return [
        token.attrs.get("href") or token.attrs["src"]
        for token in inline
        if token.type in ("link_open", "image")
    ]
