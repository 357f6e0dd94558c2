import pytest
from playwright.sync_api import sync_playwright

from tests.helpers import program


@pytest.fixture
def page(site):
    """Fails the test on a script error, or on a request to anywhere but the site."""
    problems = []

    def only_the_site(route):
        if route.request.url.startswith(site.address):
            return route.continue_()
        problems.append(route.request.url)
        return route.abort()

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
        page.on("pageerror", problems.append)
        page.on(
            "console", lambda m: "Content Security Policy" in m.text and problems.append(m.text)
        )
        page.route("**", only_the_site)
        yield page
    assert not problems


@pytest.fixture
def sign_up(site, page):
    def create_first_account():
        page.goto(site.link)
        page.get_by_label("Username").fill("ana")
        page.get_by_label("Password:", exact=True).fill("a long walk home")
        page.get_by_label("Password confirmation").fill("a long walk home")
        page.get_by_role("button", name="Create account").click()
        page.wait_for_url("**/w/**")

    return create_first_account
