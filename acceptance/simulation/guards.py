"""Take one of the product's guards out of its source as it is imported, to show that the checks would notice."""

from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType

# For each guard: its folder, its code, and what takes the place of that.
GUARDS = {
    # A run is written only if it is as the writer last saw it, so a worker that has lost its lease changes nothing.
    "revision": ("engine", "runs.c.revision == revision", "runs.c.revision >= revision"),
    # A send is on disk as `dispatched` before it is made.
    "dispatched": ("delivery", 'course.become("dispatched",', 'course.become("prepared",'),
    # A lookup proves that nothing landed only if it began `settle` seconds after the sender was gone.
    "settle": ("delivery", " and ripe_ms is not None and began_ms >= ripe_ms", ""),
    # The commit that dispatches looks for a fence.
    "fence": ("delivery", "if fence := fences.barring(course.tx, effect.adapter):", "if fence := None:"),
    # A task is accepted only with a proof of each item.
    "evidence": ("owner", "for item, facts in proofs.items() if not facts]", "for item in ()]"),
}


def remove(guard: str) -> None:
    """Call it before remit is imported."""
    folder, code, stand_in = GUARDS[guard]
    files = (Path(__file__).resolve().parents[2] / folder).rglob("*.py")
    found = [path for path in files for _ in range(path.read_text().count(code))]
    if len(found) != 1:
        raise LookupError(f"The guard `{guard}` has changed: {folder}/ has `{code}` {len(found)} times, and not once.")
    path, source = found[0], found[0].read_text()
    load = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if Path(loader.path).resolve() != path:
            return load(loader, name)
        return compile(source.replace(code, stand_in), path, "exec")

    SourceFileLoader.get_code = get_code
