"""Run a function in a fork of this process, which starts with everything imported and compiled."""

import os
import pickle
import sys
import traceback
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def fork(main: Callable[[], object]) -> int:
    """Gives its pid."""
    sys.stdout.flush()
    if pid := os.fork():
        return pid
    try:
        main()
        sys.stdout.flush()
        os._exit(0)
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(1)


def in_a_fork(main: Callable[[], T]) -> T:
    source, sink = os.pipe()
    with open(source, "rb") as reader:  # noqa: PTH123
        pid = fork(lambda: os.write(sink, pickle.dumps(main())))
        os.close(sink)
        answer = reader.read()
    if os.waitpid(pid, 0)[1]:
        raise ChildProcessError("a fork of the simulation has failed")
    return pickle.loads(answer)
