"""An open pull request is not a merge, and a merge is not a deploy."""

import httpx

UAT = "feature/uat3-base"


def price(yard):
    return httpx.get(f"{yard.hosting.urls['uat']}/quote/test/105/10", timeout=30).json()["total"]


async def test_v7_each_step_changes_only_what_its_state_says(yard):
    yard.open_shop()
    opened = yard.candidate()
    assert (yard.tip(UAT), price(yard)) == (opened["base"], 94)
    merged = (await yard.run("uat-merge", opened)).result
    assert (merged["state"], yard.tip(UAT), price(yard)) == ("merged", opened["commit"], 94)
    live = (await yard.run("uat-deploy", yard.in_uat(merged["commit"]))).result
    assert (live["state"], price(yard)) == ("deployed", 95)
