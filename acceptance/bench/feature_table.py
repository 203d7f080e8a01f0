"""The measure of every feature through every interface, small and at ten times the size."""

from bench import Bench
from measure import Measure
from report import shown, table

INTERFACES = "Python", "CLI", "HTTP", "MCP"
SCALES = 1, 10


def features(calls: int) -> Measure:
    def take(bench: Bench) -> dict:
        taken = {scale: bench.apart(str(scale)).call("features.costs", scale=scale, calls=calls) for scale in SCALES}
        return {f"{name}|{scale}": ms for scale, costs in taken.items() for name, ms in costs.items()}

    return Measure(take, [], rounds=1, table=by_interface)


def by_interface(ms: dict[str, float]) -> str:
    def cells(feature: str) -> list[str]:
        pairs = [[ms[key] for n in SCALES if (key := f"{feature}|{each}|{n}") in ms] for each in INTERFACES]
        growth = max(large / small for small, large in filter(None, pairs))
        return [feature, *(" → ".join(map(shown, pair)) for pair in pairs), f"{growth:.1f}x"]

    rows = [cells(feature) for feature in dict.fromkeys(name.partition("|")[0] for name in ms)]
    title = "Each feature, in ms of processor time, small → ten times the size"
    return table(title, ["Feature", *(f"{each}:" for each in INTERFACES), "Largest growth:"], rows)
