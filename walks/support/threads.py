"""Python threads for kernels that release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def available_cores() -> int:
    """The cores that this process may use, within its affinity mask and its container's quota."""
    from joblib import cpu_count

    return int(cpu_count())


def thread_map(function: Callable[[T], R], items: Iterable[T], workers: int) -> list[R]:
    """Results in order. On Ctrl-C or an error, work that has not started is dropped."""
    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


def streamed_map(function: Callable[[T], R], items: Iterable[T], workers: int | None = None) -> Iterator[R]:
    """Results in order, while threads work on the next few items. A lone item starts no thread."""
    items = iter(items)
    first = list(islice(items, 2))
    workers = 1 if len(first) < 2 else workers or available_cores()
    if workers == 1:
        yield from map(function, chain(first, items))
        return
    with ThreadPoolExecutor(workers) as pool:
        running = deque[Future[R]]()
        for item in chain(first, items):
            running.append(pool.submit(function, item))
            if len(running) > workers + 1:
                yield running.popleft().result()
        yield from (future.result() for future in running)
