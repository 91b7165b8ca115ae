import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from .page import Page

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("needs Chromium on the PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def ui(browser, host):
    host.post("nc-probe", {"exact": True})
    with browser.new_context(viewport={"width": 1400, "height": 1300}) as context:
        page = Page(context, host.url)
        yield page
        assert [error for error in page.errors if "status.js" in error] == []
