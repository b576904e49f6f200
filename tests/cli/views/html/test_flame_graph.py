import re

import pytest
from harness.browser import amount, panel, rows, save_report
from harness.profiles import by_name, compile_program, joules
from playwright.sync_api import expect

NAME = "<b>&amp;'x"


@pytest.fixture
def report(jobwatt, idle_node, page):
    """Two ranks of a program whose name is markup."""
    program = compile_program(jobwatt.folder, "turns.c").rename(jobwatt.folder / NAME)
    script = 'for rank in 0 1; do PMI_SIZE=2 PMI_RANK=$rank "$0" 2 & done; wait'
    found = jobwatt.measure("--profile", "--", "sh", "-c", script, program)
    page.goto(save_report(jobwatt).as_uri())
    return found


def frame(page, name):
    return page.get_by_role("treeitem", name=re.compile(f"^{re.escape(name)}[ :]")).first


def width(page, name):
    return (
        frame(page, name).bounding_box()["width"] / page.get_by_role("tree").bounding_box()["width"]
    )


def test_frames_are_as_wide_as_their_energy_and_can_be_searched_and_zoomed(page, report):
    hot = joules(by_name(report["functions"])["hot"]["inclusive"])
    assert width(page, "hot") == pytest.approx(hot / joules(report), abs=0.01)
    expect(frame(page, NAME)).to_have_text(NAME)
    assert {"hot", "cool"} <= {row[0] for row in rows(page, re.compile("^Functions"))}
    expect(page.locator(".chart.activities canvas")).to_be_visible()

    page.get_by_label("Search functions").fill("HOT")
    found = panel(page, "Flame graph").get_by_role("status")
    assert amount(found.text_content()) == pytest.approx(hot, rel=0.01)
    expect(frame(page, "hot")).to_have_class("match")

    frame(page, "cool").click()
    assert width(page, "cool") == pytest.approx(1, abs=0.01)
    expect(frame(page, "hot")).to_have_count(0)
    page.get_by_role("button", name="Show all stacks").click()
    expect(frame(page, "hot")).to_be_visible()

    page.get_by_label("Stacks of").select_option(label="Rank 1")
    of_rank = amount(frame(page, "Rank 1").get_attribute("title").partition(":")[2])
    of_both = joules(by_name(report["functions"])["main"]["inclusive"])
    assert 0.15 < of_rank / of_both < 0.85


def test_the_keyboard_moves_and_zooms(page, report):
    page.get_by_label("Stacks of").select_option(label="Rank 0")
    page.get_by_role("button", name="Show all stacks").focus()
    page.keyboard.press("Tab")
    focused = page.locator(":focus")
    for _ in range(10):
        if focused.text_content() not in ("hot", "cool"):
            page.keyboard.press("ArrowDown")
    first = focused.text_content()
    page.keyboard.press("ArrowRight")
    second = focused.text_content()
    assert {first, second} == {"hot", "cool"}
    page.keyboard.press("Enter")
    assert width(page, second) == pytest.approx(1, abs=0.01)
    page.keyboard.press("Escape")
    expect(frame(page, first)).to_be_visible()
