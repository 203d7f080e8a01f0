"""The help desk's example, from a message in a browser to an accepted task and its reply."""

import json
from pathlib import Path

from playwright.async_api import expect

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "help_desk.py"


async def test_message_becomes_an_accepted_task_and_its_reply(browser, bare_project):
    bare_project.env.pop("REMIT_MODEL", None)
    url = json.loads(bare_project.spawn(f"remit serve {EXAMPLE} --port 0 --json").stdout.readline())["url"]
    token = bare_project.json("remit token create dana --role approver")["token"]
    async with await browser.new_context(extra_http_headers={"Authorization": f"Bearer {token}"}) as context:
        page = await context.new_page()
        await page.goto(url)
        await page.get_by_role("link", name="Chat").click()
        await page.wait_for_load_state()
        await page.get_by_label("Your message").fill("Where is A17? Refund 480 for A17, please.")
        await page.get_by_role("button", name="Send").click()
        for words in "with its lid broken", "Opened task 1, “Refund A17”", '{"cents": 48000, "order": "A17"}':
            await expect(page.locator("main")).to_contain_text(words)
        await page.get_by_role("button", name="Approve").click()
        await expect(page.locator("article").first).to_contain_text("is done.\nWe have refunded 480.00 (refund 1).")
        await page.get_by_role("link", name="task 1").first.click()
        await expect(page.locator(".title")).to_contain_text("accepted")
        await expect(page.locator("#acceptance")).to_contain_text("proved the customer is paid")
