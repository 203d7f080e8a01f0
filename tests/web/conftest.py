"""A real server on loopback, clients for each role, and the system's Chromium."""

import contextlib
import os
import shutil

import pytest

from served import serve
from showcase import Showcase


@pytest.fixture
async def site(ledger):
    """The showcase's workflows, with no work yet."""
    async with serve(Showcase(), ledger) as site:
        yield site


@pytest.fixture
async def lone_site(tmp_path):
    """The same on SQLite alone, for what no database has a part in."""
    async with serve(Showcase(), tmp_path / "ledger.db") as site:
        yield site


@pytest.fixture
async def browser():
    from playwright.async_api import async_playwright, expect

    if not (program := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    expect.set_options(timeout=30_000)
    async with async_playwright() as playwright, contextlib.AsyncExitStack() as stack:
        yield await stack.enter_async_context(await playwright.chromium.launch(executable_path=program))
