from playwright.sync_api import expect

from tests.helpers import until


def test_login_search_filter_and_similar(site, page, sign_up):
    site.serve("--demo")
    sign_up()
    page.get_by_text("ana", exact=True).click()
    page.get_by_role("button", name="Log out").click()
    until(lambda: site.sql("SELECT count(DISTINCT feedback_id) FROM search_embedding") == [(320,)])

    page.goto(f"{site.address}/w/demo/search/?q=slow+delivery")
    page.get_by_label("Username").fill("ana")
    page.get_by_label("Password").fill("a long walk home")
    page.get_by_role("button", name="Log in").click()
    results = page.get_by_role("region", name="Results").get_by_role("listitem")
    expect(page.get_by_text("Sample data")).to_be_visible()
    expect(results.first).to_contain_text("The parcel took nine days.")

    page.get_by_label("Search feedback").fill("duplicate charge")
    page.get_by_label("Source").select_option("ticket")
    page.get_by_role("button", name="Apply").click()
    expect(page).to_have_url(f"{site.address}/w/demo/search/?q=duplicate+charge&source=ticket")
    assert results.count() > 1
    expect(results.filter(has_text="ticket")).to_have_count(results.count())

    balanced = results.count()
    page.get_by_text("Broad", exact=True).click()
    page.wait_for_url("**strictness=broad**")
    assert results.count() > balanced

    results.filter(has_text="twice").first.get_by_role("link", name="More like this").click()
    expect(page.get_by_role("heading", name="More like this")).to_be_visible()
    expect(results.filter(has_text="Payments").first).to_be_visible()

    page.goto(f"{site.address}/w/demo/search/?q=orbit+of+neptune")
    expect(page.get_by_role("heading", name="Nothing relevant found")).to_be_visible()
    expect(results).to_have_count(3)

    page.goto(f"{site.address}/api/docs/")
    expect(page.get_by_text("/api/v1/search/")).to_be_visible()
