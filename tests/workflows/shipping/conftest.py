"""The example's world: a real remote, real services and a local GitHub, with ways to make each misbehave."""

import contextlib
import json
import sqlite3
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[3] / "docs" / "examples" / "bug_to_release"
sys.path.append(str(EXAMPLE))

from hosting import Hosting  # noqa: E402
from local_github import LocalGitHub  # noqa: E402
from sample_world import TOKEN, World  # noqa: E402
from shop_script import BUG, RIGHT, Scripts, replies  # noqa: E402

from remit.delivery import allow  # noqa: E402
from remit.host import Host  # noqa: E402
from remit.host.scripted import Call, Submit  # noqa: E402
from remit.owner import Stage  # noqa: E402
from remit.workflows import built_in  # noqa: E402

UAT = "feature/uat3-base"
ITEM = "half a cent rounds up"


class Meddled:
    """`meddle(method, path, answer)` stands between a request and the usual `answer()`."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.requests = []
        self.meddle = lambda method, path, answer: answer()

    def answer(self, method, path, headers, body):
        self.requests.append((method, path, headers))
        usual = super().answer
        return self.meddle(method, path, lambda: usual(method, path, headers, body))

    def count(self, method):
        return sum(each[0] == method for each in self.requests)


class Yard(World):
    def __init__(self, folder):
        super().__init__(folder, type("GitHub", (Meddled, LocalGitHub), {}), type("Hosting", (Meddled, Hosting), {}))
        self.ledger = folder / "ledger.db"
        self.job = {"goal": "Round up.", "repository": "shop", "environment": "uat3", "criteria": [ITEM]}
        self.briefs = []
        self.edit("required_checks", "poll_seconds = 0.02\nrequired_checks")
        self.git("config", "core.logAllRefUpdates", "always")

    def edit(self, old, new):
        text = self.config.read_text()
        assert old in text
        self.config.write_text(text.replace(old, new))

    def command(self, name, code):
        """Have one of the commands of ops.py run this first."""
        ops = self.folder / "ops.py"
        body = "".join(f"    {line}\n" for line in code.splitlines())
        text, last = ops.read_text().rstrip().rsplit("\n", 1)
        ops.write_text(f"{text}\nif sys.argv[1] == {name!r}:\n{body}{last}\n")

    def commit(self, branch, files, start=None):
        """Someone else's push. A file is text, bytes, a Path for a link, or None to remove it."""
        parent = self.git("rev-parse", start or branch)
        self.git("--work-tree=shop", "read-tree", "--reset", "-u", parent)
        for name, content in files.items():
            file = self.folder / "shop" / name
            if content is None:
                file.unlink()
            elif isinstance(content, Path):
                file.symlink_to(content)
            else:
                file.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("--work-tree=shop", "add", ".")
        commit = self.git("commit-tree", "-p", parent, "-m", f"Change {', '.join(files)}", self.git("write-tree"))
        self.git("update-ref", f"refs/heads/{branch}", commit)
        return commit

    def fixed(self):
        return {"prices.py": (EXAMPLE / "shop" / "prices.py").read_text().replace(BUG, RIGHT)}

    def candidate(self):
        """The input of `uat-merge`, for a pull request that is open."""
        base, commit = self.tip(UAT), self.commit("remit/fix", self.fixed(), UAT)
        _, pull, _ = self.github.create({"head": "remit/fix", "base": UAT, "title": "Fix", "body": None})
        return self.in_uat(commit) | {"base": base, "pull": pull["number"]}

    def in_uat(self, commit=None):
        return {"repository": "shop", "environment": "uat3", "commit": commit or self.commit(UAT, self.fixed())}

    def release(self, tag="v2"):
        """The input of `production-release`, for a pull request that is merged."""
        self.commit("remit/done", self.fixed(), "main")
        _, pull, _ = self.github.create({"head": "remit/done", "base": "main", "title": "Fix", "body": None})
        commit = self.github.merge(pull, {})[1]["sha"]
        return {"repository": "shop", "pull": pull["number"], "commit": commit, "tag": tag}

    def tip(self, ref):
        return self.git("rev-parse", "--verify", "--quiet", ref, check=False)

    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:short)", "refs/heads/remit").split()

    def left_over(self):
        """The names in the copies' temporary folder, and in the clones."""
        found = [*(self.folder.parent / "tmp").iterdir(), *self.folder.glob(".remit/clones/*/*")]
        return {each.name for each in [*found, *self.folder.glob(".remit/copies/*")]} - {".git"}

    def quotes(self):
        with contextlib.closing(sqlite3.connect(self.folder / "uat.db")) as database:
            return database.execute("SELECT * FROM quotes").fetchall()

    def submits(self, *plans):
        """An engineer that reads a file, and submits each list of edits in turn until one is taken."""
        moves = [Submit({"subject": "Round up", "plan": "Use whole cents.", "edits": edits}) for edits in plans]
        return [Call("read_file", path="prices.py"), *moves]

    def right(self):
        return [{"path": "prices.py", "old": BUG, "new": RIGHT}]

    def host(self, script=None, authorize=None):
        """`script` is the replies, or a function of the brief. By default the first patch is right."""

        def choose(brief):
            self.briefs.append(brief)
            if script is None:
                return self.submits(self.right()) if "job" in brief else replies(brief)
            return script(brief) if callable(script) else script

        return Host(self.ledger, create=True, model=Scripts(choose), authorize=authorize or allow("*"))

    async def start(self, host, id, given):
        return await host.start(built_in(id, self.config), given)

    async def run(self, id, given, script=None):
        async with self.host(script) as host:
            return await (await self.start(host, id, given)).settled()

    async def open(self, host, requirement, *ids, item=ITEM):
        """A task whose `engineering` stage, or else whose last, proves the item."""
        prover = "engineering" if "engineering" in ids else ids[-1]
        plan = [Stage(built_in(id, self.config), [item] * (id == prover)) for id in ids]
        return await host.open_task("Fix it", requirement, [item], plan)

    async def corrections(self, run):
        return [json.dumps(each.content) for each in await run.conversation() if each.role == "correction"]


@pytest.fixture
def yard(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_GITHUB_TOKEN", TOKEN)
    monkeypatch.setenv("no_proxy", "*")
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    with Yard(tmp_path / "yard") as yard:
        yield yard
