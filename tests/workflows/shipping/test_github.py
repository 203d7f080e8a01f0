"""The GitHub client heeds rate limits, follows redirects, and keeps its token to the API."""

import time

import pytest
from local_github import check_run
from sample_world import TOKEN

from remit.delivery.adapters import GitHub
from remit.engine import Failure, Transient


@pytest.fixture
def client(yard):
    yard.candidate()
    return GitHub("example/shop", yard.github.url, "SHOP_GITHUB_TOKEN")


@pytest.mark.parametrize(
    ("status", "message", "headers", "seconds"),
    [
        (403, "API rate limit exceeded", {"x-ratelimit-remaining": "0"}, 900),
        (429, "You have exceeded a secondary rate limit", {"retry-after": "300"}, 300),
        (403, "You have exceeded a secondary rate limit", {"x-ratelimit-remaining": "9"}, 60),
    ],
)
def test_rate_limit_is_waited_out_with_no_further_request(yard, client, status, message, headers, seconds):
    headers = headers | {"x-ratelimit-reset": str(int(time.time()) + 900)}
    yard.github.meddle = lambda *_: (status, {"message": message}, headers)
    for _ in range(2):
        with pytest.raises(Transient) as caught:
            client.pull(1)
        assert seconds / 2 < caught.value.retry_after <= seconds + 1
    assert len(yard.github.requests) == 1


async def test_pull_request_that_meets_the_limit_is_opened_once_it_has_passed(yard):
    def limited(method, path, answer):
        is_first = method == "POST" and yard.github.count("POST") == 1
        return (429, {"message": "secondary rate limit"}, {"retry-after": "0"}) if is_first else answer()

    yard.github.meddle = limited
    assert (await yard.run("main-merge", yard.in_uat())).status == "succeeded"
    assert (yard.github.count("POST"), len(yard.github.pulls)) == (2, 1)


def test_refusal_names_the_tokens_variable_and_never_its_value(yard, client):
    yard.github.meddle = lambda *_: (403, {"message": f"Resource not accessible by {TOKEN}"}, {})
    with pytest.raises(Failure, match=r"accessible by \*\*\*.*Check that SHOP_GITHUB_TOKEN"):
        client.pull(1)


def test_renamed_repository_is_followed_but_no_other_server_gets_the_token(yard, client):
    def moved(to):
        return lambda method, path, answer: (301, {}, {"Location": to}) if "/old/" in path else answer()

    old = GitHub("example/old", yard.github.url, "SHOP_GITHUB_TOKEN")
    yard.github.meddle = moved(f"{client.address}/pulls/1")
    assert old.pull(1).head == "remit/fix"
    yard.github.meddle = moved(f"{yard.hosting.url}/pulls/1")
    with pytest.raises(Failure, match="pointed outside"):
        old.pull(1)
    assert yard.hosting.requests == []


def test_v7_draft_open_closed_and_merged_differ(yard, client):
    seen = []
    for change in ({"draft": True}, {"draft": False}, {"state": "closed"}, {"merged_at": "2025-01-01T00:00:00Z"}):
        yard.github.pulls[0].update(change)
        seen.append((client.pull(1).state, bool(client.pull(1).merge_commit)))
    assert seen == [("draft", False), ("open", False), ("closed", False), ("merged", True)]


def test_cancelled_check_gives_way_to_a_later_run_and_a_failed_one_does_not(yard, client):
    def results(*runs):
        yard.github.check_runs = lambda _: [check_run("ci", said) | {"id": id} for id, said in runs]
        return [each.result for each in client.checks("a" * 40)]

    assert results((2, "success"), (1, "cancelled")) == ["passed"]
    assert results((1, "cancelled"), (2, None)) == ["pending"]
    assert results((2, "cancelled"), (1, "success")) == ["failed", "passed"]
    assert results((2, "skipped"), (1, "cancelled")) == ["skipped", "failed"]
    assert results((2, "success"), (1, "failure")) == ["passed", "failed"]


def test_pull_request_from_another_branch_is_not_taken_for_ours_though_github_lists_it(yard, client):
    yard.github.meddle = lambda *_: (200, yard.github.pulls, {})
    assert [len(list(client.pulls(head, "feature/uat3-base"))) for head in ("remit/fix", "remit/other")] == [1, 0]
