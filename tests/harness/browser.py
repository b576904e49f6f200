"""Reads jobwatt's pages in Chromium as a person would: by pointing at charts and reading tables."""

import io
import re

from PIL import Image
from playwright.sync_api import expect

CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
PREFIXES = {"m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9}

expect.set_options(timeout=30_000)


def amount(figure):
    """The first number in a text such as "~4.15 kJ"."""
    digits, prefix = re.search(r"(\d[\d.]*) ?([mkMG]?)", figure).groups()
    return float(digits) * PREFIXES.get(prefix, 1)


def cards(page):
    """Each headline figure's value and note."""
    texts = page.locator(".card").evaluate_all(
        "cards => cards.map(card => [...card.children].map(part => part.textContent))"
    )
    return {label: (value, note) for label, value, note in texts}


def panel(page, name):
    return page.get_by_role("region", name=name, exact=True)


def rows(page, title):
    return (
        panel(page, title)
        .locator("tbody tr")
        .evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.textContent))")
    )


class Chart:
    """Places on it are fractions of its plotting area, from the top left."""

    def __init__(self, element):
        self.element = element
        self.area = element.locator(".u-over")

    def point_at(self, x, y=0.5):
        box = self.area.evaluate(
            "area => (area.scrollIntoViewIfNeeded(), area.getBoundingClientRect().toJSON())"
        )
        self.area.page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])

    def read(self, x, y=0.5):
        """The tooltip's figure for each name, and its "time"."""
        self.point_at(x, y)
        time, *lines = self.area.locator(".tip:visible").evaluate(
            "tip => [...tip.children].map(row => [...row.childNodes].map(n => n.textContent))"
        )
        return {"time": time[0], **dict(lines)}

    def drag(self, begin, end):
        self.point_at(begin)
        self.area.page.mouse.down()
        self.point_at(end)
        self.area.page.mouse.up()

    def picture(self):
        self.area.page.mouse.move(0, 0)
        return Image.open(io.BytesIO(self.area.screenshot())).convert("RGB")


def places_of(picture, is_wanted):
    """Where the pixels of a colour are, as fractions of the picture."""
    width, height = picture.size
    wanted = {colour for _, colour in picture.getcolors(width * height) if is_wanted(*colour)}
    pixels = picture.load()
    return [
        (x / width, y / height)
        for y in range(height)
        for x in range(width)
        if pixels[x, y] in wanted
    ]
