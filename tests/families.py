"""Small parents and children, which the tests of flow share."""

from remit.delivery import Adapter, NotApplied, allow
from remit.engine import Workflow
from support import until

ALLOW = allow("*")


class Till(Adapter[int, int]):
    """A platform in memory that pays as often as it is asked to."""

    name = "till.pay"
    settle = 0

    def __init__(self, gate=None):
        self.books, self.gate = {}, gate

    @property
    def paid(self):
        return sorted(self.books.values())

    def execute(self, request, key):
        self.books[key if key not in self.books else object()] = request
        if self.gate:
            self.gate.wait()
        return request

    def reconcile(self, request, key):
        return self.books.get(key, NotApplied())


def leaf(work=lambda requirement: requirement * 2, id="leaf", **options):
    wf = Workflow(id, input=int)
    wf.node(work, id="work", **options)
    return wf


def payer(till, id="payer", hold=None, request=lambda requirement: requirement):
    """Pays its input. With `hold`, items from that number on first wait for the signal `go`."""
    wf = Workflow(id, input=int)
    if hold is not None:
        wf.signal("go", when=lambda requirement: requirement >= hold)
    wf.effect(till, id="pay")(request)
    return wf


def mapping(child, id="parent", contract=None, **options):
    wf = Workflow(id, contract=contract)
    wf.map(child, id="each", **options)(lambda requirement: requirement)
    return wf


async def children(host, run):
    """Oldest first."""
    return (await host.runs(parent=run, limit=1000))[::-1]


async def child_statuses(host, run):
    return [state.status for state in await children(host, run)]


async def wait_for_children(host, run, *statuses):
    async def look():
        return await child_statuses(host, run) == list(statuses)

    await until(look)
