"""Vectors for nodes, words, items and click sessions, from one skip-gram engine.

The names in `__init__.pyi` load on first use, so that a query never imports Numba.
"""

import ast
from importlib import import_module
from pathlib import Path
from typing import Any

_STUB: Any = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes())
_HOME_OF = {alias.name: line.module for line in _STUB.body for alias in line.names}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'graphembed' has no attribute {name!r}")
    return getattr(import_module(_HOME_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
