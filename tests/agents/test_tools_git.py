"""The git tools, on real repositories."""

import os
import subprocess

import pytest
from agents.test_tools_files import write
from agents.test_tools_stock import OnSqlite, answers, corrections, stop

from remit.engine.tools import git_tools
from remit.host.testing import Call


def git(folder, *arguments, stdin=None):
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    argv = ["git", "-c", "user.name=Zoë", "-c", "user.email=z@example.com", "-c", "maintenance.auto=0", *arguments]
    return subprocess.run(argv, cwd=folder, env=env, input=stdin, check=True, capture_output=True, text=True).stdout


def commit(folder, message, files):
    write(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "--allow-empty", "-m", message)


def snapshot(folder):
    return {path: (path.stat().st_mtime_ns, path.read_bytes()) for path in folder.rglob("*") if path.is_file()}


def subjects(log):
    return [each["subject"] for each in log["commits"]]


@pytest.fixture
def repo(tmp_path):
    git(tmp_path, "init", "-b", "main", "repo")
    files = {"app/a.txt": "one\n", "app/.env": "hunter2\n", "app/.ssh/x": "hunter2\n", "app/b/K.PEM": "hunter2\n"}
    commit(tmp_path / "repo", "Begin", files | {"top.txt": "upstairs\n"})
    commit(tmp_path / "repo", "Count on", {"app/a.txt": "two\n"})
    commit(tmp_path / "repo", "Only upstairs", {"top.txt": "upstairs again\n"})
    return tmp_path / "repo"


class TestGit(OnSqlite):
    async def test_secret_in_an_ordinary_file_or_a_message_is_withheld(self, make_host, repo):
        token, key_line = "ghp_" + "Zq9X7" * 8, "Zq9+" * 16
        commit(repo, f"Use {token}", {"deploy.sh": f"login {token}\n{key_line}\necho done\n"})
        write(repo, {"deploy.sh": "echo done\n"})
        calls = Call("git_log"), Call("git_show"), Call("git_diff")
        log, shown, diff = await answers(make_host, git_tools(repo), *calls)
        assert "Zq9" not in str([log, shown, diff])
        assert "+login [secret withheld]\n+[secret withheld]\n+echo done" in shown["text"]
        assert token in str(await answers(make_host, git_tools(repo, secrets=True), *calls))

    async def test_log_show_and_diff(self, make_host, repo):
        git(repo, "checkout", "-b", "topic", "HEAD~1")
        commit(repo, "Aside", {"new.txt": "aside\n"})
        git(repo, "merge", "main", "-m", "Join")
        write(repo, {"app/a.txt": "three\n"})
        calls = [
            Call("git_log", revision="main..topic"),
            Call("git_log", path="app/a.txt"),
            Call("git_show", revision="main~1"),
            Call("git_show"),
            Call("git_diff"),
            Call("git_diff", base="main~2", revision="main", path="app"),
        ]
        topic, of_file, shown, merge, now, between = await answers(make_host, git_tools(repo), *calls)
        assert (subjects(topic), subjects(of_file)) == (["Join", "Aside"], ["Count on", "Begin"])
        first = topic["commits"][0]
        assert (first["commit"], first["author"]) == (git(repo, "rev-parse", "HEAD").strip(), "Zoë")
        assert ("Count on" in shown["text"], "-one\n+two\n" in shown["text"]) == (True, True)
        assert ("+upstairs again" in merge["text"], "-two\n+three\n" in now["text"]) == (True, True)
        assert ("+two" in between["text"], "upstairs" in between["text"]) == (True, False)

    async def test_subfolder_shows_nothing_above_it_and_no_secret(self, make_host, repo):
        write(repo, {"top.txt": "upstairs now\n", "app/.env": "hunter2 now\n"})
        tools = git_tools(repo / "app"), git_tools(repo, prefix="top_"), git_tools(repo, prefix="all_", secrets=True)
        calls = [Call("git_log"), Call("git_show"), Call("git_diff"), Call("git_diff", path=":/top.txt")]
        calls += [Call(f"{prefix}git_show", revision="HEAD~2") for prefix in ("", "top_", "all_")]
        log, head, now, magic, begin, top, all = await answers(make_host, tools, *calls)
        assert (subjects(log), "changed nothing" in head) == (["Count on", "Begin"], True)
        assert now["text"] == magic["text"] == ""
        assert ("+++ b/a.txt" in begin["text"], "upstairs" in begin["text"]) == (True, False)
        assert [each["text"].count("hunter2") for each in (begin, top, all)] == [0, 0, 3]

    async def test_secret_is_in_no_diff_however_near_the_path(self, make_host, repo):
        commit(repo, "More", {".env": "hunter2\n"})
        write(repo, dict.fromkeys([".env", "app/.env", "app/b/K.PEM", "app/.ssh/x"], "hunter3\n"))
        (repo / "app/a.txt").unlink()
        calls = [Call("git_diff", path=path) for path in (".", "app", "app/b", "*")]
        calls += [Call("git_show", revision="HEAD~3", path="app/b"), Call("git_diff", base="HEAD~1", revision="HEAD")]
        told = str(await answers(make_host, git_tools(repo), *calls))
        assert (told.count("-two"), "hunter" in told) == (2, False)

    async def test_model_is_told_which_changed_files_are_withheld(self, make_host, repo):
        commit(repo, "Rotate", {"app/.env": "hunter3\n", ".env.example": "KEY=\n"})
        write(repo, {"app/.ssh/x": "hunter3\n"})
        os.utime(repo / "app/b/K.PEM", (1, 1))
        tools = git_tools(repo), git_tools(repo / "app", prefix="app_"), git_tools(repo, prefix="all_", secrets=True)
        named = [
            (Call("git_show"), ".env.example, app/.env."),
            (Call("git_show", revision="HEAD~1"), ""),
            (Call("git_show", revision="HEAD~3", path="app/b/"), "app/b/K.PEM."),
            (Call("git_diff"), "app/.ssh."),
            (Call("git_diff", base="HEAD~2", revision="HEAD", path="app"), "app/.env."),
            (Call("app_git_show"), ".env."),
            (Call("all_git_show"), ""),
        ]
        told = await answers(make_host, tools, *(call for call, _ in named))
        assert [each.get("cut", "").partition(": ")[2] for each in told] == [names for _, names in named]
        assert "hunter" not in str(told[:-1])

    async def test_a_model_gives_no_option_and_names_no_blob(self, make_host, repo, tmp_path):
        blob = git(repo, "rev-parse", "HEAD:app/.env").strip()
        revisions = [f"--output={tmp_path}/out", "-p", "HEAD:app/.env", ":/Begin", blob, "nowhere", "HEAD~9", "a b", ""]
        calls = [Call("git_show", revision=each) for each in revisions]
        calls += [Call("git_log", revision="HEAD..--all"), Call("git_diff", base="--no-index")]
        calls += [Call("git_show", path=each) for each in ("../top.txt", str(repo), ".env", "a\0")]
        await corrections(make_host, git_tools(repo / "app"), *calls)
        assert not (tmp_path / "out").exists()

    async def test_repository_runs_no_program_and_is_not_written(self, make_host, repo, tmp_path, monkeypatch):
        write(tmp_path, {"trap": f"#!/bin/sh\ntouch {tmp_path}/sprung\n"})
        (trap := tmp_path / "trap").chmod(0o755)
        head, _, message = git(repo, "cat-file", "commit", "HEAD").partition("\n\n")
        signed = f"{head}\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n{message}"
        git(repo, "reset", git(repo, "hash-object", "-wt", "commit", "--stdin", stdin=signed).strip())
        write(repo, {".git/info/attributes": "a.txt diff=x filter=x\ntop.txt filter=a=b\n", "app/a.txt": "six\n"})
        os.utime(repo / "top.txt", (1, 1))
        (repo / ".git/hooks").mkdir(exist_ok=True)
        (repo / ".git/hooks/post-index-change").symlink_to(trap)
        programs = "diff.external diff.x.command diff.x.textconv core.pager core.fsmonitor gpg.program"
        for name in [*programs.split(), "filter.x.clean", "filter.a=b.process"]:
            git(repo, "config", name, str(trap))
        for name in ("log.showSignature", "filter.x.required", "color.ui"):
            git(repo, "config", name, "true")
        monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
        before = snapshot(repo)
        calls = Call("git_log"), Call("git_show"), Call("git_diff", base="HEAD~2", revision="HEAD"), Call("git_diff")
        *_, now = await answers(make_host, git_tools(repo), *calls)
        assert ("+six" in now["text"], "top.txt" in now["text"]) == (True, False)
        assert (snapshot(repo), (tmp_path / "sprung").exists()) == (before, False)

    async def test_partial_clone_fetches_nothing(self, make_host, repo, tmp_path):
        git(repo, "config", "uploadpack.allowFilter", "true")
        git(tmp_path, "clone", "--filter=blob:none", repo.as_uri(), "partial")
        before = snapshot(tmp_path / "partial")
        assert "E_TOOL" in await stop(make_host, git_tools(tmp_path / "partial"), Call("git_show", revision="HEAD~1"))
        assert snapshot(tmp_path / "partial") == before

    async def test_a_cut_says_how_to_go_on(self, make_host, repo):
        empty = "commit refs/heads/long\ncommitter Z <z@example.com> 1 +0000\ndata 1\nx\n"
        git(repo, "fast-import", stdin=empty * 51)
        commit(repo, "Large", {"large": ("x" * 1022 + "\n") * 3000})
        calls = [Call("git_log", revision="long", skip=skip) for skip in (0, 50)]
        calls += [Call("git_show"), Call("git_show", line=1030)]
        first, rest, start, end = await answers(make_host, git_tools(repo), *calls)
        assert (len(first["commits"]), "skip=50" in first["cut"], subjects(rest)) == (50, True, ["x"])
        assert ("Go on with line=" in start["cut"], "narrower `path`" in end["cut"]) == (True, True)

    async def test_root_that_is_no_working_tree_stops_the_run(self, make_host, repo):
        assert "not in a git working tree" in await stop(make_host, git_tools(repo / ".git"), Call("git_log"))
        assert "not a folder" in await stop(make_host, git_tools(repo / "gone"), Call("git_log"))
