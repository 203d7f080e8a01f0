"""This process's peak memory."""

import resource
import sys


def peak() -> dict:
    unit_bytes = 1 if sys.platform == "darwin" else 1024
    return {"mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit_bytes / 1e6}
