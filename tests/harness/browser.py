"""Reads jobwatt's pages in Chromium as a person would: by pointing at charts and reading tables."""

import io
import re
import statistics

from PIL import Image
from playwright.sync_api import expect

CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
PREFIXES = {"n": 1e-9, "µ": 1e-6, "m": 1e-3, "k": 1e3, "M": 1e6, "G": 1e9}

expect.set_options(timeout=30_000)


def amount(figure):
    """The first number in a text such as "~4.15 kJ"."""
    digits, prefix = re.search(r"(\d[\d.]*) ?([nµmkMG]?)", figure).groups()
    return float(digits) * PREFIXES.get(prefix, 1)


def save_report(jobwatt, *arguments):
    file = jobwatt.folder / "report.html"
    file.write_text(jobwatt("report", "--format", "html", *arguments).stdout)
    return file


def drawn_texts(page):
    """Call it before the page loads. It gives a function: the words on the canvas in an element."""
    page.add_init_script(
        """const pen = CanvasRenderingContext2D.prototype, fillText = pen.fillText;
        pen.fillText = function (text, ...place) {
            (this.canvas.texts ??= []).push(text);
            fillText.call(this, text, ...place);
        };"""
    )
    return lambda selector: page.locator(f"{selector} canvas").evaluate("canvas => canvas.texts")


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

    def place(self, x, y=0.5):
        box = self.area.evaluate(
            "area => (area.scrollIntoViewIfNeeded(), area.getBoundingClientRect().toJSON())"
        )
        return {"x": box["x"] + x * box["width"], "y": box["y"] + y * box["height"]}

    def point_at(self, x, y=0.5):
        self.area.page.mouse.move(**self.place(x, y))

    def read(self, x, y=0.5):
        """The tooltip's figure for each name, and its "time"."""
        self.point_at(x, y)
        time, *lines = self.area.locator(".tip:visible").evaluate(
            "tip => [...tip.children].map(row => [...row.childNodes].map(n => n.textContent))"
        )
        return {"time": time[0], **dict(lines)}

    def mean(self, name, begin, end, y=0.5):
        """Of the tooltip's figure at every pixel, so that a late reading evens out."""
        self.point_at(begin, y)
        figures = self.area.evaluate(
            """(area, [name, from, to]) => {
                const figures = [];
                for (let clientX = from.x; clientX < to.x; clientX++) {
                    const move = { clientX, clientY: from.y, movementX: 1 };
                    area.dispatchEvent(new MouseEvent("mousemove", move));
                    for (const { children: [label, figure] } of area.querySelectorAll(".row"))
                        if (label.textContent === name) figures.push(figure.textContent);
                }
                return figures;
            }""",
            [name, self.place(begin, y), self.place(end, y)],
        )
        return statistics.mean(map(amount, figures))

    def drag(self, begin, end, end_y=0.5):
        self.point_at(begin)
        self.area.page.mouse.down()
        self.area.page.mouse.move(**self.place(end, end_y), steps=4)
        self.area.page.mouse.up()

    def touch(self, *fingers):
        """Each finger goes from one place to another, half way up the chart."""
        screen = self.area.page.context.new_cdp_session(self.area.page)
        for step in range(5):
            points = [self.place(begin + (end - begin) * step / 4) for begin, end in fingers]
            event = {"type": "touchMove" if step else "touchStart", "touchPoints": points}
            screen.send("Input.dispatchTouchEvent", event)
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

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
