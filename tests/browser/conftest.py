"""Headless Chromium, for the pages that we write."""

import os
import shutil

import pytest

_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_CUT_ACROSS = ["interrupted by another navigation", "ERR_ABORTED", "context was destroyed"]


def pytest_collection_modifyitems(items):
    """A page reloads itself when a job ends, which may be just as a test is leaving it."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.flaky(reruns=2, only_rerun=_CUT_ACROSS))


@pytest.fixture(scope="session")
def browser():
    path = next(filter(None, map(shutil.which, _BROWSERS)), None)
    if path is None:
        stop = pytest.fail if os.environ.get("REGBAYES_NEEDS_BROWSER") else pytest.skip
        stop("The pages were not tested in a browser: there is no chromium on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """A tab that fails its test if it asks for anything but its own file, or logs an error."""
    faults = []

    def on_request(request):
        is_own = request.is_navigation_request() and request.url.startswith("file:")
        if not (is_own or request.url.startswith(("data:", "blob:"))):
            faults.append(f"request for {request.url}")

    def on_dialog(dialog):
        faults.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    with browser.new_context(offline=True, has_touch=True) as context:
        page = context.new_page()
        page.set_default_timeout(15_000)
        page.on("request", on_request)
        page.on("dialog", on_dialog)
        page.on("pageerror", lambda error: faults.append(f"exception: {error}"))
        page.on("console", lambda x: faults.append(x.text) if x.type == "error" else None)
        yield page
    assert not faults
