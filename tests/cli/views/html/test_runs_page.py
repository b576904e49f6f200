"""The page of `jobwatt list`."""

import pytest
from harness.browser import panel, rows
from harness.sweep import import_runs
from playwright.sync_api import expect

pytestmark = pytest.mark.xdist_group("browser")

MARKUP = "</script><img src=x onerror=alert(1)>"
SWEEP = [
    (10, 300, {"n": "fast", "accuracy": 0.7}),
    (20, 100, {"n": "middle", "accuracy": 0.8}),
    (30, 90, {"n": "beaten", "accuracy": 0.95}),
    (40, 25, {"n": MARKUP, "accuracy": 0.5}),
]


def open_page(jobwatt, page, *arguments):
    file = jobwatt.folder / "runs.html"
    file.write_text(jobwatt("list", "--format", "html", *arguments).stdout)
    page.goto(file.as_uri())


def best(page):
    return [row[1] for row in rows(page, "Runs") if row[0] == "best"]


def test_it_marks_the_best_trade_offs_on_any_axis(jobwatt, page):
    import_runs(jobwatt, SWEEP)
    failing = ("--", "sh", "-c", "sleep 0.1; false")
    jobwatt("run", "--tag", "n=failed", *failing, status=1)
    open_page(jobwatt, page, "--columns", "n,share")
    assert best(page) == ["fast", "middle", MARKUP]
    plot = panel(page, "Energy")
    expect(plot.get_by_role("img")).to_have_count(5)
    places = [plot.locator(".best circle").nth(i).bounding_box() for i in range(3)]
    # 10, 20 and 40 s, at 3, 2 and 1 kJ. The short run makes the axes logarithmic.
    assert places[2]["x"] - places[1]["x"] == pytest.approx(places[1]["x"] - places[0]["x"], abs=2)
    assert places[0]["y"] < places[1]["y"] < places[2]["y"]
    plot.locator(".best").first.focus()
    expect(plot.locator("p.note")).to_contain_text("n=fast: 3.00 kJ in 10.0 s; a best trade-off")

    page.get_by_role("combobox", name="Against").select_option("accuracy")
    page.get_by_label("Which end is better").select_option("higher")
    assert best(page) == ["middle", "beaten", MARKUP]
    page.wait_for_url("**better=higher*")
    page.reload()
    assert best(page) == ["middle", "beaten", MARKUP]
    page.get_by_role("combobox", name="Against").select_option("n")
    assert best(page) == [MARKUP]


def test_groups_are_points_with_their_intervals(jobwatt, phone):
    import_runs(jobwatt, [(10, watts, {"size": watts // 100}) for watts in (100, 104, 108, 300)])
    open_page(jobwatt, phone, "--by", "size")
    assert best(phone) == ["1"]
    bars = panel(phone, "Energy").locator(".point line")
    assert sorted(bars.evaluate_all("all => all.map(bar => bar.getBBox().height > 5)")) == [
        False,
        True,
    ]
    assert phone.evaluate("document.documentElement.scrollWidth") <= 360
