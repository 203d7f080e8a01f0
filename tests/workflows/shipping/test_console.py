"""What the console shows of the built-ins' real outputs."""

import html
import re
from pathlib import Path
from types import SimpleNamespace

from served import serve


def console(yard):
    return serve(SimpleNamespace(host=lambda ledger, create: yard.host()), yard.ledger)


async def shown(site, run, node):
    response = await site.viewer.get(f"/runs/{run.id}/nodes/{node}")
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", response.text)).split())


async def test_v6_checks_and_acceptance_show_what_ran_and_on_what(yard):
    async with console(yard) as site:
        run = await yard.start(site.host, "engineering", yard.job)
        seen = {node.id: node.output for node in (await run.settled()).nodes}
        checks, acceptance = [await shown(site, run, node) for node in ("checks", "acceptance")]
    for page in checks, acceptance:
        assert f"candidate {seen['edit']['tree']}" in page
        assert all(word in page for word in ("command", "passed", "seconds"))
    assert "test_prices.py" in checks
    assert ("expected" in acceptance, "actual" in acceptance, acceptance.count("total=95") >= 2) == (True, True, True)
    assert "cleanup confirmed" in acceptance


async def test_v5_investigation_shows_a_clone_that_exists_and_no_change(yard):
    async with console(yard) as site:
        run = await yard.start(site.host, "investigation", {"goal": "Why 94?", "repository": "shop"})
        nodes = {node.id: node.output for node in (await run.settled()).nodes}
        page = " ".join([await shown(site, run, node) for node in nodes])
    assert Path(clone := nodes["clone"]["clone"]).is_dir()
    assert (clone in page, "read_file" in page) == (True, True)
    assert not re.search("worktree|changed", page.replace(str(yard.folder), ""), re.I)
