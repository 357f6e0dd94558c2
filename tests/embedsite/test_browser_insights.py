import re
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from tests.helpers import until

pytestmark = pytest.mark.sqlite


def test_from_the_overview_to_themes_topics_trends_and_the_map(site, page, sign_up):
    site.serve("--demo")
    sign_up()
    until(lambda: site.sql("SELECT count(*) FROM insights_run WHERE state = 'done'")[0][0] >= 4)
    page.goto(f"{site.address}/w/demo/")
    sections = page.get_by_role("navigation", name="Workspace")
    results = page.get_by_role("region", name="Results").get_by_role("listitem")

    page.locator(".alert").get_by_role("link", name=re.compile("kettle", re.I)).click()
    expect(results.first).to_contain_text(re.compile("lid|kett", re.I))

    sections.get_by_role("link", name="Themes").click()
    page.locator(".subject").get_by_role("link").first.click()
    page.get_by_label("Name").fill("Our own name")
    page.get_by_role("button", name="Rename").click()
    expect(page.get_by_role("heading", name="Our own name")).to_be_visible()
    page.get_by_role("link", name="Read all").click()
    expect(page.get_by_text("Theme: Our own name")).to_be_visible()

    page.goto(f"{site.address}/w/demo/search/?q=damaged+packaging")
    page.get_by_text("Explore").click()
    page.get_by_role("button", name="Follow this search").click()
    for key, tally in [
        ("", "0 yes, 0 no"),
        ("y", "1 yes, 0 no"),
        ("n", "1 yes, 1 no"),
        ("u", "1 yes, 0 no"),
    ]:
        if key:
            page.keyboard.press(key)
        expect(page.get_by_text(tally)).to_be_visible(timeout=60_000)
        page.wait_for_load_state()

    sections.get_by_role("link", name="Trends").click()
    today = timezone.localdate()
    page.get_by_text("Add an event").click()
    page.get_by_label("What happened").fill("New courier")
    page.get_by_label("Date", exact=True).fill(str(today - timedelta(40)))
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.get_by_role("region", name="Events")).to_contain_text("28 days before")
    page.goto(f"{site.address}/w/demo/trends/?since={today - timedelta(101)}&interval=month")
    edge = page.locator(".plot .period").first
    edge.hover()
    expect(edge.locator("p")).to_be_visible()
    count = re.search(r": (\d+) record", edge.get_attribute("aria-label"))[1]
    edge.click()
    expect(page.get_by_role("heading", name=f"{count} record")).to_be_visible()

    page.goto(f"{site.address}/w/demo/map/?q=slow+delivery")
    expect(page.locator("#summary")).to_contain_text("lit up")
    page.goto(f"{site.address}/w/demo/map/")
    entry = page.get_by_role("region", name="Legend").get_by_role("listitem").first
    entry.get_by_role("button").click()
    name = entry.get_by_role("button", pressed=True).inner_text()
    entry.get_by_role("link").click()
    expect(page.get_by_text(f"Theme: {name}")).to_be_visible()
    page.go_back()
    page.get_by_label("Colour by").select_option("day")
    expect(entry.get_by_role("link")).to_have_attribute("href", re.compile("since=.*&until="))
    page.get_by_label("Colour by").select_option("rating")
    expect(page.locator("#legend")).to_contain_text("★ 5")
    page.get_by_role("button", name="Select an area").click()
    page.locator("canvas").scroll_into_view_if_needed()
    box = page.locator("canvas").bounding_box()
    corners = [
        (box["x"] + box["width"] * x, box["y"] + box["height"] * y)
        for x, y in [(0.3, 0.2), (0.7, 0.2), (0.7, 0.8), (0.3, 0.8)]
    ]
    page.mouse.move(*corners[0])
    page.mouse.down()
    for corner in corners[1:]:
        page.mouse.move(*corner, steps=5)
    page.mouse.up()
    chosen = page.get_by_role("link", name="Read these")
    count = chosen.inner_text().split()[-1]
    chosen.click()
    expect(page.get_by_role("heading", name=f"{count} records")).to_be_visible()
