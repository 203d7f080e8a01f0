"""The console, in a real browser."""

import asyncio
import contextlib
import re
from datetime import timedelta

from playwright.async_api import expect

from remit.engine import Workflow
from remit.owner import Caller, Stage
from served import answer, refusal, serve
from showcase import Claim, Showcase
from support import Gate, waiting_for

MARKUP = (
    "\"'></pre></textarea></title><img src=x onerror=alert(1)><script>alert(2)</script>{{7*7}}`<i id=planted>`\u202e"
)


@contextlib.asynccontextmanager
async def tab(browser, site, role, path="/", **options):
    """Signed in through the page. Nothing may throw, break the content policy or be asked of another server."""
    async with await browser.new_context(base_url=site.url, **options) as context:
        page, troubles = await context.new_page(), []
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and troubles.append(line.text))
        page.on("request", lambda request: request.url.startswith(site.url) or troubles.append(request.url))
        await page.goto(path)
        await page.get_by_label("Token").fill(site.tokens[role])
        await page.get_by_label("Token").press("Enter")
        await expect(page.get_by_role("navigation", name="Sections")).to_be_visible()
        await page.wait_for_load_state()
        yield page
        assert troubles == []


def card(page, text):
    return page.locator("article", has_text=text)


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


async def test_inbox_approves_answers_resolves_retries_and_confirms(browser, lone_site):
    case = await lone_site.case.fill(lone_site.host)
    async with tab(browser, lone_site, "operator") as page:
        approval = card(page, "order-A48000")
        for words in '"cents": 48000', "acct_main (live)", "100.00 or more":
            await expect(approval).to_contain_text(words)
        await button(approval, "Approve").click()
        await expect(approval).to_have_count(0)

        await card(page, "complaint-88").get_by_label("Your answer").fill("No.\nIt was a gift.")
        await button(card(page, "complaint-88"), "Answer").click()
        await expect(card(page, "complaint-88")).to_have_count(0)

        await (unknown := card(page, "order-A13")).get_by_text("It happened…").click()
        await unknown.get_by_label("number").fill("nine")
        await button(unknown, "Record the receipt").click()
        await expect(page.get_by_role("alert")).to_contain_text("number: write a number")
        await unknown.get_by_label("number").fill("9007199254740993")
        await button(unknown, "Record the receipt").click()
        await expect(unknown).to_have_count(0)

        case.broken = False
        for text, name in ("order-A7", "Retry"), ("Release 1.4.0", "Confirm"):
            await button(card(page, text), name).click()
            await expect(card(page, text)).to_have_count(0)

    assert "refund 9007199254740993" in await case.runs["outcome"].result()
    for each in *(case.runs[name] for name in ("approval", "question", "recovery")), case.tasks["confirmation"]:
        await each.result()
    assert [case.paid.count(cents) for cents in (48000, 13, 7)] == [1, 1, 1]
    assert {"answer": "No.\nIt was a gift."} in [each.content for each in await case.runs["question"].conversation()]
    (effect,) = await lone_site.host.effects.list(run=case.runs["approval"])
    assert effect.approved_by == "olga"


async def test_all_is_done_by_keyboard_and_a_live_page_keeps_what_is_typed(browser, lone_site):
    host, refund = lone_site.host, lone_site.case.refund
    first = await host.start(refund, Claim(order="A", cents=10_000), "first")
    await waiting_for(first, "approval")
    async with tab(browser, lone_site, "approver") as page:

        async def tab_to(text):
            for _ in range(40):
                await page.keyboard.press("Tab")
                if await page.evaluate("document.activeElement.innerText") == text:
                    return
            raise AssertionError(f"Tab never reaches {text}")

        await tab_to("Deny…")
        for key in "Enter", "Tab":
            await page.keyboard.press(key)
        await page.keyboard.type("too ")
        second = await host.start(refund, Claim(order="B", cents=20_000), "second")
        await expect(page).to_have_title("(2) Inbox · remit")
        await page.keyboard.type("much")
        await expect(button(card(page, "first"), "Deny")).to_be_enabled()
        await page.keyboard.press("Control+Enter")
        await expect(card(page, "first")).to_have_count(0)
        await tab_to("Approve")
        await expect(button(page, "Approve")).to_be_enabled()
        await page.keyboard.press("Enter")
        await expect(page.get_by_text("Nothing waits for a person")).to_be_visible()
        await tab_to("Sign out")
        await page.keyboard.press("Enter")
        await expect(page.get_by_label("Token")).to_be_visible()
    assert (await first.settled()).error.message.endswith("denied by abe: too much")
    assert "200.00" in await second.result()


async def test_page_that_is_out_of_date_approves_nothing(browser, lone_site):
    run = await lone_site.host.start(lone_site.case.refund, Claim(order="A", cents=10_000))
    await waiting_for(run, "approval")
    async with tab(browser, lone_site, "approver", f"/runs/{run.id}") as page:
        await page.route(page.url, lambda route: route.abort())
        await expect(page.get_by_text("This page may be out of date")).to_be_visible()
        await run.change_input(Claim(order="A", cents=90_000))
        await waiting_for(run, "approval")
        await button(page, "Approve").click()
        await expect(page.get_by_role("alert")).to_contain_text("is abandoned, and cannot be approved")
        await page.unroute_all()
        await expect(page.locator("article")).to_contain_text("90000")
    assert ((await run.state()).reason, lone_site.case.paid) == ("approval", [])


async def test_verdict_from_a_page_that_is_out_of_date_is_refused(browser, lone_site):
    lead, worker = (lone_site.host.board(Caller("team", id, id == "lead")) for id in ("lead", "worker"))
    id = (await lead.open("Mend it")).id
    await worker.fact(id, "fact", "It is mended.")
    await worker.submit(id)
    async with tab(browser, lone_site, "operator", f"/board/{id}") as page:
        await page.route(page.url, lambda route: route.abort())
        await expect(page.get_by_text("This page may be out of date")).to_be_visible()
        await lead.reject(id, "It is not.")
        await worker.claim(id)
        await worker.submit(id)
        await page.get_by_text("Accept…").click()
        await button(page, "Accept").click()
        await expect(page.get_by_role("alert")).to_contain_text("has had a verdict since")
    seen = {"status": "submitted", "generation": (await lead.detail(id)).generation}
    rivals = await asyncio.gather(
        *(lone_site.operator.post(f"/api/board/tasks/{id}/reject", json=seen | {"reason": "no"}) for _ in range(4)),
        *(lone_site.operator.post(f"/api/board/tasks/{id}/accept", json=seen) for _ in range(4)),
    )
    first, *late = sorted(rivals, key=lambda response: response.status_code)
    answer(first)
    for response in late:
        refusal(response, 409, "E_STALE")


async def test_second_click_does_not_approve_what_slides_under_the_pointer(browser, lone_site):
    runs = await lone_site.host.start_many(lone_site.case.refund, [Claim(order=n, cents=10_000) for n in "AB"])
    for run in runs:
        await waiting_for(run, "approval")
    async with tab(browser, lone_site, "approver") as page:
        posts = []
        page.on("request", lambda request: request.method == "POST" and posts.append(request.url))
        # In the page, so that no slowness of this test can stand between the change and the click.
        slid = await page.evaluate("""() => new Promise((done) => {
            const [first, second] = document.querySelectorAll("button.primary");
            const { x, y } = first.getBoundingClientRect();
            new MutationObserver(() => {
                if (first.isConnected) return;
                const under = document.elementFromPoint(x + 5, y + 5);
                under.click();
                done(under === second);
            }).observe(document.querySelector("main"), { childList: true, subtree: true });
            first.click();
        })""")
        await expect(button(page, "Approve")).to_be_enabled()
        assert (slid, len(posts)) == (True, 1)
    assert (await runs[1].state()).reason == "approval"


async def test_start_form_is_made_from_the_schema_and_the_run_is_watched_live(browser, lone_site):
    async with tab(browser, lone_site, "operator", "/workflows/refund") as page:
        for label, text in {
            "order": "A\u00e917",
            "cents": "12.5",
            "tags": "gift\n\nfragile",
            "address": '{"city": "Oslo"}',
        }.items():
            await page.get_by_label(re.compile(f"^\\s*{label}")).fill(text)
        await page.get_by_label("urgent").select_option("true")
        await button(page, "Start").click()
        await expect(page.get_by_role("alert")).to_contain_text("`cents` is invalid")
        await page.get_by_label("cents").fill("48000")
        await button(page, "Start").click()
        await page.wait_for_url(re.compile("/runs/"))
        await page.locator("summary", has_text="Pay it").click()
        await expect(page.locator(".timeline")).to_contain_text("effect.asking")
        await lone_site.host.effects.approve((await lone_site.host.effects.list())[0].id, by="sam")
        await expect(page.locator(".timeline")).to_contain_text("approved by sam")
        await expect(page.locator("#values")).to_contain_text("We have refunded 480.00")
    wanted = Claim(order="Aé17", cents=48000, urgent=True, tags=["gift", "fragile"], address={"city": "Oslo"})
    assert [each.input for each in await lone_site.host.runs()] == [wanted.model_dump()]


async def test_childs_signal_is_sent_from_its_parent_and_what_is_typed_is_not_kept_for_the_next(browser, lone_site):
    child, parent = Workflow("child"), Workflow("parent")
    for name in "first", "second":
        child.signal(name)
    parent.child(child, id="child")(lambda: None)
    lone_site.host.definitions.hold(parent)
    async with tab(browser, lone_site, "operator", "/workflows/parent") as page:
        await button(page, "Start").click()
        await page.get_by_text("Send it…").click()
        await page.get_by_label("Payload").fill('"for the first"')
        (waiting,) = await lone_site.host.runs(workflow="child")
        await (await lone_site.host.run(waiting.id)).signal("first")
        await expect(page.locator("article")).to_contain_text("when it is sent second")
        await expect(page.get_by_label("Payload")).to_have_value("")
        if not await page.get_by_label("Payload").is_visible():  # The page may have seen the run between its waits.
            await page.get_by_text("Send it…").click()
        await page.get_by_label("Payload").fill("7")
        await button(page, "Send the signal").click()
        assert await (await lone_site.host.run(waiting.parent_id)).result() == 7


async def test_blocked_task_is_given_another_plan_that_keeps_its_later_stages(browser, lone_site):
    case = lone_site.case
    plan = [case.report, Stage(case.release, confirm=True)]
    task = await lone_site.host.open_task("Report", plan=plan, workflows=[case.build])
    await task.settled()
    async with tab(browser, lone_site, "operator") as page:
        await page.get_by_text("Revise the plan…").click()
        box = page.get_by_label("What replaces")
        await box.fill((await box.input_value()).replace('"report"', '"build"'))
        await button(page, "Revise").click()
        await expect(page.locator("article")).to_contain_text("Stage release would start")


async def test_markup_stays_text_on_every_page_and_none_is_wider_than_a_phone(browser, tmp_path):
    async with serve(Showcase(MARKUP), tmp_path / "ledger.db") as site:
        case = await site.case.fill(site.host)
        site.tokens["operator"] = await site.host.tokens.create(MARKUP, "operator")
        paths = [
            *await case.pages(),
            f"/runs?search={MARKUP}",
            f"/runs/{MARKUP.replace('/', '')}",
            f"/board?scope={MARKUP}",
        ]
        async with tab(browser, site, "operator", viewport={"width": 360, "height": 700}) as page:
            for path in paths:
                response = await page.request.get(path)
                html = await response.text()
                assert response.status == (404 if path == paths[-2] else 200), path
                assert not re.search("<img|<script>|<i id|\u202e", html), path
                if html.startswith("<!doctype"):
                    await page.goto(path)
                    assert await page.evaluate("document.documentElement.scrollWidth") <= 360, path
            await page.goto("/")
            await expect(card(page, "bank.refund").first).to_contain_text(MARKUP.replace("\u202e", "\\u202e"))


async def test_timeline_is_numbered_and_tells_its_times_apart(browser, lone_site):
    gate, wf = Gate(), Workflow("long")
    wf.signal("go")
    wf.node(lambda: {"report": "x" * 20_000}, id="write", title="Write it")
    wf.node(lambda: gate.wait(), id="hold")
    run = await lone_site.host.start(wf)
    await waiting_for(run, "signal")
    lone_site.host.settings.clock.ahead_ms += timedelta(minutes=90) // timedelta(milliseconds=1)
    async with tab(browser, lone_site, "viewer", f"/runs/{run.id}") as page:
        rows = page.locator(".timeline > li")
        await expect(rows.first).to_have_text(
            re.compile(r"1\s+go signal\s+waiting for signal\s+1 h 3\d min\s+.* working")
        )
        await run.signal("go")
        await expect(rows.last).to_have_text(re.compile(r"3\s+hold\s+running\s+.* this attempt"))
        gate.open()
        await expect(page.locator(".about").first).to_have_text(
            re.compile(r"Total time\s*1 h 3\d min\s+Working time\s*[\d.]+ m?s")
        )
        await expect(rows.nth(1).locator(".gist")).to_have_text("A large output")
        number, what, time = await page.evaluate("""() => [".number", ".what", ".time"].map(
            (part) => document.querySelector(`.timeline ${part}`).getBoundingClientRect().x)""")
        assert number < what < time
        assert "xxx" not in await page.content()
        for words in "Write it", "A large value", "20,000 characters":
            await page.locator("summary", has_text=words).click()
        await expect(page.get_by_text("x" * 20_000)).to_be_visible()


async def test_team_shows_who_said_what_and_takes_a_letter(browser, lone_site):
    run = await lone_site.host.start(lone_site.case.talk)
    await waiting_for(run, "signal")
    async with tab(browser, lone_site, "operator", f"/runs/{run.id}") as page:
        author, critic = (page.locator(f"#member-{run.id}-{name}") for name in ("author", "critic"))
        await expect(author).to_contain_text("1 unread")
        await expect(critic).to_contain_text("1 turn, 2 steps, 30 tokens")
        await critic.get_by_text("What it was told").click()
        await expect(critic).to_contain_text("Too soon.")
        await page.get_by_text("Mail", exact=True).click()
        await expect(page.locator("#letters")).to_contain_text("From the member critic to author")
        await author.get_by_text("Write to author…").click()
        await author.get_by_label("Your letter").fill("Mind the holidays.")
        await button(author, "Post").click()
        await expect(author).to_contain_text("2 unread")
        await expect(page.locator("#letters")).to_contain_text("From the person olga to author")
    letters = (await lone_site.viewer.get(f"/api/runs/{run.id}/letters")).json()
    assert [each["text"] for each in letters] == ["Who tests on Fridays?", "Mind the holidays."]


async def test_pages_say_what_was_recorded_and_no_more(lone_site):
    case, viewer = await lone_site.case.fill(lone_site.host), lone_site.viewer

    async def text(path):
        return " ".join(re.sub("<[^>]*>", " ", (await viewer.get(path)).text).split())

    stage = (await case.tasks["confirmation"].state()).stages[0]
    checks = await text(f"/runs/{stage.run_id}/nodes/checks")
    assert (
        "candidate command result seconds 9f3c1ab pytest -q passed 41.2 9f3c1ab ruff check passed not recorded"
        in checks
    )
    assert re.search("build succeeded .* not accepted yet", await text(f"/runs/{stage.run_id}"))
    again = case.runs["generations"].id
    assert (
        "cents: 900" in await text(f"/runs/{again}"),
        "cents: 20000" in await text(f"/runs/{again}?generation=1"),
    ) == (True, True)
    assert "I will read" not in await text(f"/runs/{case.runs['answered'].id}")
    assert "I will read" in await text(f"/runs/{case.runs['answered'].id}/nodes/assess/conversation")


async def test_large_request_is_approved_only_where_it_is_shown_whole(lone_site):
    run = await lone_site.host.start(lone_site.case.refund, Claim(order="x" * 20_000 + "\u200bEND", cents=10_000))
    id = (await waiting_for(run, "approval")).effect_id
    inbox, whole = [(await lone_site.approver.get(path)).text for path in ("/", f"/effects/{id}")]
    assert ("/approve" in inbox, f"/effects/{id}" in inbox) == (False, True)
    assert ("/approve" in whole, "x" * 20_000 + "\\u200bEND" in whole) == (True, True)
