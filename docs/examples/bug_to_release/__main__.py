"""Take a bug in the sample shop from its report to production, as one owned task.

    python docs/examples/bug_to_release [NEW_FOLDER]

The model follows a script unless REMIT_MODEL names one. Everything else is local. A folder that is named is kept.
"""

import asyncio
import json
import os
import sys
import tempfile
from pathlib import Path

import httpx
from sample_world import TOKEN, World
from shop_script import Scripts, replies

from remit.delivery import allow
from remit.host import Host
from remit.owner import Stage
from remit.workflows import built_in

REPORT = {
    "goal": "With 10% off, an item of 105 cents is quoted at 94. It should be 95: half a cent rounds up.",
    "repository": "shop",
    "environment": "uat3",
    "tag": "v1.0.1",
}
PLAN = json.loads(Path(__file__).with_name("plan.json").read_text())
UNASKED = "workspace.*", "file.write", "checks.run", "scenarios.run", "git.*", "github.*", "uat.*"


def show_prices(world):
    for name, url in world.hosting.urls.items():
        with httpx.Client(base_url=url, trust_env=False, timeout=30) as shop:
            total, version = shop.get("/quote/visitor/105/10").json()["total"], shop.get("/status").json()["version"]
        print(f"  {name} runs {version}, and quotes {total}")


def agrees(question):
    if sys.stdin.isatty():
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    print(f"{question} There is no terminal, so the example says yes.")
    return True


async def see_through(world, host, task):
    """Act as the person whom the task waits for. Gives its last state."""
    told = 0
    while True:
        state = await task.settled()
        async for event in task.events(after=told, follow=False):
            told, what = event.seq, event.kind.replace("workflow.repair.accepted", "stage.repaired")
            if what in ("stage.accepted", "stage.rejected", "stage.repaired"):
                why = event.data.get("message") or event.data.get("reason")
                print(f"  {event.data['stage']} {what.removeprefix('stage.')}{f': {why}' if why else ''}")
        if state.reason == "confirmation":
            show_prices(world)
            if agrees(f"Confirm {state.current.name}?"):
                await task.confirm(state.current, revision=state.revision)
                continue
        elif state.reason == "approval":
            (effect,) = await host.effects.list(state="asking")
            if agrees(f"Approve {effect.adapter}?"):
                await host.effects.approve(effect.id)
                continue
        return state


async def story(world):
    os.environ["SHOP_GITHUB_TOKEN"] = TOKEN
    os.environ["no_proxy"] = f"127.0.0.1,{os.environ.get('no_proxy', '')}"
    world.open_shop()
    print(f"Bug: {REPORT['goal']}")
    show_prices(world)
    plan = [Stage(**each | {"workflow": built_in(each["workflow"], world.config)}) for each in PLAN]
    model, ledger = os.environ.get("REMIT_MODEL") or Scripts(replies), world.folder / ".remit" / "ledger.db"
    ledger.parent.mkdir()
    async with Host(ledger, create=True, model=model, authorize=allow(*UNASKED)) as host:
        items = [item for stage in plan for item in stage.proves]
        state = await see_through(world, host, await host.open_task("Fix the rounding", REPORT, items, plan))
    if state.status != "accepted":
        print(f"The task waits ({state.reason}). {state.error.message if state.error else ''}")
        return 1
    print("The task is accepted.")
    for item in state.acceptance:
        print(f"  proved: {item.text}")
    show_prices(world)
    print(f"Main's history, tagged {world.git('tag', '--points-at', 'main')}:")
    print(world.git("log", "--topo-order", "--format=- %s", "main"))
    return 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else f"{scratch}/example").resolve()
        if folder.exists():
            sys.exit(f"{folder} exists. Name a new folder.")
        with World(folder) as world:
            sys.exit(asyncio.run(story(world)))
