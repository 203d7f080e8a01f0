"""Make a commit, and move a remote's branch or tag to it."""

from typing import Any

from pydantic import AwareDatetime, Field

from ...engine.errors import Failure
from ...engine.runs.reading.state import View
from ...engine.worker.context import Context
from ..adapter import Mismatch, NotApplied
from .remote import ObjectId, OnRemotes, RefName, Remote
from .unclear import Unclear, reading_back

# A push may have landed however git ends, even by a signal.
_ANY_EXIT = range(-255, 256)


class NewCommit(View):
    """It holds all that goes into a commit, so making it again gives the same one."""

    remote: str
    tree: ObjectId
    parents: list[ObjectId]
    message: str = Field(max_length=50_000, pattern=r"^[^\x00]+$")
    author: str
    email: str
    at: AwareDatetime


class Committed(View):
    commit: str
    tree: str
    parents: list[str]


class RefUpdate(View):
    """Move a branch forward from `expected`, or make a branch or a tag if that is None."""

    remote: str
    ref: RefName = Field(pattern="^refs/(heads|tags)/")
    commit: ObjectId
    expected: ObjectId | None = None


class Pushed(View):
    ref: str
    commit: str


class GitCommit(OnRemotes[NewCommit, Committed]):
    """It runs no hook and signs nothing."""

    name = "git.commit"

    async def execute(self, request: NewCommit, key: str, ctx: Context[Any]) -> Committed:
        remote, date = self.remote(request.remote), f"@{request.at.timestamp():.0f} +0000"
        who = {"NAME": request.author, "EMAIL": request.email, "DATE": date}
        env = {f"GIT_{role}_{name}": value for role in ("AUTHOR", "COMMITTER") for name, value in who.items()}
        parents = (part for parent in request.parents for part in ("-p", parent))
        made = await remote.git(ctx, "commit-tree", *parents, "-m", request.message, request.tree, env=env)
        (remote.store / "refs" / "made" / f"{key}.lock").unlink(missing_ok=True)  # An earlier try's, which was killed.
        await remote.git(ctx, "update-ref", f"refs/made/{key}", made.stdout.strip())
        if isinstance(found := await self.reconcile(request, key, ctx), NotApplied):
            raise Mismatch("the new commit is not in the store")
        return found

    async def reconcile(self, request: NewCommit, key: str, ctx: Context[Any]) -> Committed | NotApplied:
        shown = "--format=%(objectname) %(tree) %(parent)"
        found = (await self.remote(request.remote).git(ctx, "for-each-ref", shown, f"refs/made/{key}")).stdout.split()
        if found and found[1:] != [request.tree, *request.parents]:
            raise Mismatch(f"commit {found[0]} has another tree or other parents")
        return Committed(commit=found[0], tree=found[1], parents=found[2:]) if found else NotApplied()


class GitPush(OnRemotes[RefUpdate, Pushed]):
    """The remote moves the ref only if it is at `expected`, so sending again is safe. No history is ever replaced."""

    name = "git.push"
    idempotent = True
    settle = 30.0

    async def execute(self, request: RefUpdate, key: str, ctx: Context[Any]) -> Pushed:
        remote, ref, commit, expected = self.remote(request.remote), request.ref, request.commit, request.expected
        if (await remote.git(ctx, "cat-file", "-e", commit, also=(1,))).returncode:
            await remote.fetch(ctx, commit)
        if expected:
            behind = await remote.git(ctx, "merge-base", "--is-ancestor", expected, commit, also=(1, 128))
            if behind.returncode or ref.startswith("refs/tags/"):
                raise Failure(
                    "E_REQUEST_REFUSED", f"Moving {ref} from {expected:.12} to {commit:.12} is no fast-forward."
                )
        lease = f"--force-with-lease={ref}:{expected or ''}"
        what = "--porcelain", "--no-follow-tags", "--recurse-submodules=no", lease, remote.url, f"{commit}:{ref}"
        # A real push exits alike for a refused login and for a connection that is lost halfway.
        await remote.git(ctx, "push", "--dry-run", *what, online=True, also=(1,))
        sent = await remote.git(ctx, "push", *what, online=True, also=_ANY_EXIT)
        with reading_back():
            found = await _look(ctx, remote, request)
        if isinstance(found, Pushed):
            return found
        if isinstance(found, Failure):
            raise found
        said = f"{sent.stdout.strip()} {sent.last_words.strip()}"
        if "[remote rejected]" in sent.stdout:
            raise Failure("E_PLATFORM_REFUSED", f"The remote refused {ref}: {said}")
        raise Unclear(said) if sent.returncode else Mismatch(f"the push succeeded, and {ref} has not moved")

    async def reconcile(self, request: RefUpdate, key: str, ctx: Context[Any]) -> Pushed | NotApplied | Failure:
        return await _look(ctx, self.remote(request.remote), request)


async def _look(ctx: Context[Any], remote: Remote, request: RefUpdate) -> Pushed | NotApplied | Failure:
    ref, commit = request.ref, request.commit
    (tip,) = await remote.tips(ctx, ref)
    if tip == request.expected != commit:
        return NotApplied()
    # A branch may have gone on since.
    if tip == commit or (tip and ref.startswith("refs/heads/") and await remote.contains(ctx, tip, commit)):
        return Pushed(ref=ref, commit=commit)
    wanted = f"at {request.expected:.12}" if request.expected else "absent"
    return Failure(
        "E_REF_MOVED", f"{ref} is {f'at {tip:.12}' if tip else 'gone'}, and not {wanted}. It is left as it is."
    )
