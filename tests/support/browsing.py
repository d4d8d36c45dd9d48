"""What a person does in the page."""

import pytest
from playwright.sync_api import expect


def visit(page, service, job_id):
    page.goto(service.link)
    page.get_by_label("Words, or a job id").fill(job_id)
    page.keyboard.press("Enter")
    expect(page.locator(".facts")).to_contain_text(job_id)


def open_tab(page, title):
    tab = page.get_by_role("link", name=title, exact=True)
    tab.click()
    expect(tab).to_have_attribute("aria-current", "page")


def press(page, text):
    """With the keyboard alone."""
    for _ in range(120):
        if page.evaluate("document.activeElement.textContent") == text:
            return page.keyboard.press("Enter")
        page.keyboard.press("Tab")
    return pytest.fail(f"Tab never reaches {text!r}.")


def click(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def job_in_view(page):
    return page.locator(".facts > code").text_content()
