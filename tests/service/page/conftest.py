import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.flows.conftest import flow

__all__ = ["flow"]

WAIT_MS = 30_000
PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")  # The first takes the least CPU.


@pytest.fixture(scope="module")
def browser():
    if not (chromium := next(filter(None, map(shutil.which, PROGRAMS)), None)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("There is no chromium on PATH.")
    expect.set_options(timeout=WAIT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    """It must log no error, the policy's included, and keep to one origin."""
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page, requested = context.new_page(), []
        page.errors = []
        page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
        page.on("pageerror", lambda error: page.errors.append(str(error)))
        page.on("request", lambda request: requested.append(request.url))
        yield page
        assert page.errors == []
        assert all(url.startswith(requested[0]) for url in requested)
