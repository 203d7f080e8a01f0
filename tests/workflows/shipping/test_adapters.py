"""The git and GitHub adapters keep the adapter's contract, and guard themselves whatever workflow uses them."""

import shutil
from datetime import UTC, datetime

import pytest

from remit.delivery import allow
from remit.delivery.adapters import (
    Checkout,
    Edit,
    FileEdit,
    GitCommit,
    GitHub,
    GitPush,
    NewCommit,
    NewPull,
    OpenPull,
    Patch,
    RefUpdate,
    Remote,
    Workspace,
)
from remit.engine import Retry, Workflow
from remit.host import Host
from remit.host.testing import check_adapter


@pytest.fixture
def remote(yard):
    return Remote((yard.folder / "shop.git").as_uri(), yard.folder / "work")


async def sent(yard, adapter, request):
    workflow = Workflow("one", input=type(request))
    workflow.effect(adapter, id="act", retry=Retry(attempts=0))(lambda requirement: requirement)
    async with Host(yard.ledger, create=True, authorize=allow("*")) as host:
        return await (await host.start(workflow, request)).settled()


async def test_each_agrees_with_its_lookup_and_heeds_no_hook_or_repository_of_the_users(yard, remote, monkeypatch):
    hook = yard.folder / "hooks" / "pre-push"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o755)
    (yard.folder / "gitconfig").write_text(f"[core]\nhooksPath = {hook.parent}\nautocrlf = true\n[commit]\ngpgSign = 1")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(yard.folder / "gitconfig"))
    monkeypatch.setenv("GIT_OBJECT_DIRECTORY", str(yard.folder / "nowhere"))
    at = {"remote": remote.url}
    clone = await check_adapter(Workspace([remote]), Checkout(**at, name="a", start=yard.tip("main")))
    edits = [FileEdit(**each) for each in yard.right()]
    edited = await check_adapter(Edit([remote]), Patch(**at, name="a", tree=clone.tree, edits=edits))
    who = {"author": "remit", "email": "remit@localhost", "at": datetime.now(UTC)}
    new = NewCommit(**at, **who, tree=edited.tree, parents=clone.parents, message="--amend $(x) é")
    commit = (await check_adapter(GitCommit([remote]), new)).commit
    for ref in ("refs/heads/fix", "refs/tags/v1"):
        await check_adapter(GitPush([remote]), RefUpdate(**at, ref=ref, commit=commit))
    github = GitHub("example/shop", yard.github.url, "SHOP_GITHUB_TOKEN")
    proposal = NewPull(repository=github.address, head="fix", base="main", title="Fix", body="")
    assert (await check_adapter(OpenPull([github]), proposal)).commit == commit == yard.tip("v1")
    assert yard.git("show", "-s", "--format=%s", "fix") == "--amend $(x) é"
    assert b"\r" not in (yard.folder / "work" / "clones" / "a" / "prices.py").read_bytes()


@pytest.mark.parametrize("bad", [{"path": ".git/config", "old": "[core]"}, {"path": "prices.py", "old": "absent"}])
async def test_patch_with_one_bad_edit_changes_nothing(yard, remote, bad):
    clone = await check_adapter(Workspace([remote]), Checkout(remote=remote.url, name="a", start=yard.tip("main")))
    edits = [FileEdit(path="first", new="x"), FileEdit(**bad)]
    state = await sent(yard, Edit([remote]), Patch(remote=remote.url, name="a", tree=clone.tree, edits=edits))
    assert state.error.code == "E_PATCH_REJECTED"
    assert not (yard.folder / "work" / "clones" / "a" / "first").exists()


async def test_remote_that_was_not_given_is_refused(yard, remote):
    update = RefUpdate(remote=str(yard.folder / "other.git"), ref="refs/heads/a", commit=yard.tip("main"))
    assert (await sent(yard, GitPush([remote]), update)).error.code == "E_REQUEST_REFUSED"


async def test_remote_that_cannot_be_reached_leaves_no_outcome_in_doubt(yard, remote):
    await check_adapter(Workspace([remote]), Checkout(remote=remote.url, name="a", start=(commit := yard.tip("main"))))
    (yard.folder / "shop.git").rename(yard.folder / "away.git")
    state = await sent(yard, GitPush([remote]), RefUpdate(remote=remote.url, ref="refs/heads/a", commit=commit))
    assert state.reason == "recovery"
    assert "does not appear to be a git repository" in state.error.message


async def test_pull_request_that_a_person_opened_is_taken_over_with_its_text(yard):
    yard.candidate()
    github = GitHub("example/shop", yard.github.url, "SHOP_GITHUB_TOKEN")
    proposal = NewPull(repository=github.address, head="remit/fix", base="feature/uat3-base", title="Other", body="")
    assert (await sent(yard, OpenPull([github]), proposal)).result["number"] == 1
    assert [pull["title"] for pull in yard.github.pulls] == ["Fix"]


async def test_push_whose_git_is_killed_after_it_has_landed_is_read_back(yard, remote, monkeypatch):
    git = yard.folder / "bin" / "git"
    git.parent.mkdir()
    git.write_text(
        f'#!/bin/sh\n{shutil.which("git")} "$@" || exit\ncase "$*" in *"push --porcelain"*) kill -9 $$; esac'
    )
    git.chmod(0o755)
    monkeypatch.setenv("PATH", str(git.parent), prepend=":")
    update = RefUpdate(remote=remote.url, ref="refs/tags/v1", commit=yard.tip("main"))
    assert (await sent(yard, GitPush([remote]), update)).result["commit"] == yard.tip("v1")


async def test_locks_that_a_killed_git_has_left_stop_nothing(yard, remote):
    clone, start = yard.folder / "work" / "clones" / "a", yard.tip("main")
    await check_adapter(Workspace([remote]), Checkout(remote=remote.url, name="a", start=start))
    (fetched,) = (each for each in (remote.store / "refs" / "fetched").rglob("*") if each.is_file())
    fetched.rename(f"{fetched}.lock")
    for name in ("config", "HEAD", "index"):
        (clone / ".git" / f"{name}.lock").touch()
    made = (await sent(yard, Workspace([remote]), Checkout(remote=remote.url, name="a", start=start))).result
    assert made["parents"] == [start]


async def test_remote_that_is_a_shallow_clone_is_refused(yard, remote):
    (yard.folder / "shop.git" / "shallow").write_text(f"{(start := yard.commit('main', {'a': ''}))}\n")
    state = await sent(yard, Workspace([remote]), Checkout(remote=remote.url, name="a", start=start))
    assert "git fetch --unshallow" in state.error.message
