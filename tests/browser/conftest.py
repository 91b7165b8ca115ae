import re

import pytest
from playwright.sync_api import sync_playwright

from .page import CHROMIUM, Page, launch


@pytest.fixture(scope="session")
def browser():
    if CHROMIUM is None:
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield launch(playwright)


@pytest.fixture
def ui(browser, host):
    host.post("nc-probe", {"exact": True})
    with browser.new_context(viewport={"width": 1400, "height": 1300}) as context:
        page = Page(context, host.url)
        yield page
        page.settle()
        assert [error for error in page.errors if re.search(r"/(status|preview|clip)\.js", error)] == []
