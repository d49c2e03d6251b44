"""How every kernel is compiled and cached."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba import njit
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

# Reassociation lets sums vectorise; NaN and infinity keep their meaning.
FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}
# A file that takes part in kernels has one of these.
KERNEL_SOURCE = rb"walks\.support\.compiled|NamedTuple"


@functools.cache
def _source_digest(folder: Path) -> str:
    sources = {*folder.glob("*.py"), *Path(__file__).parents[1].rglob("*.py")}
    compiled = [text for path in sorted(sources) if re.search(KERNEL_SOURCE, text := path.read_bytes())]
    return hashlib.sha256(b"".join(compiled)).hexdigest()


class _FolderCache(FunctionCache):
    """Numba's own key misses edits to the other files that a kernel calls into."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), _source_digest(Path(self._py_func.__code__.co_filename).parent)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """A function that Python calls. It releases the GIL, and is cached on disk if any folder is writable."""
    compiled = njit(nogil=True, fastmath=FAST_MATH, error_model="numpy", **options)(function)
    with contextlib.suppress(RuntimeError):
        compiled._cache = _FolderCache(function)
    return compiled


def lean_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that allocates nothing, and so needs no reference counts: their atomic updates stall threads."""
    return kernel(function, _nrt=False)


def inlined(function: Callable[..., Any]) -> Any:
    """A part of a kernel. It allocates nothing, and Python cannot call it."""
    wrappers = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return njit(fastmath=FAST_MATH, error_model="numpy", forceinline=True, _nrt=False, **wrappers)(function)


@intrinsic
def choose(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no` for a condition that cannot be predicted, which LLVM would otherwise branch on."""
    result = typing.unify_types(yes, no)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return result(condition, result, result), emit
