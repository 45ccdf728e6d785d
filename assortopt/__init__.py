"""Exact, fast assortment oracles, and the bandit learners that call them.

The public names are listed in `__init__.pyi`. Each is imported on first use, so that a program loads only
the libraries that it needs.
"""

import ast
import importlib.util
import os

__version__ = "0.2.0"


def _check_oracles_package() -> None:
    """Our package `oracles` loses to a module of that name beside the user's script."""
    spec = importlib.util.find_spec("oracles")
    if spec and spec.origin and not os.path.exists(os.path.join(os.path.dirname(spec.origin), "jit.py")):
        culprit = os.path.dirname(spec.origin) if spec.submodule_search_locations else spec.origin
        raise ImportError(f"{culprit} hides assortopt's own package 'oracles': give yours another name")


def _read_stub() -> dict[str, str]:
    with open(os.path.join(os.path.dirname(__file__), "__init__.pyi"), encoding="utf-8") as stub:
        imports = [node for node in ast.parse(stub.read()).body if isinstance(node, ast.ImportFrom)]
    return {alias.name: str(node.module) for node in imports for alias in node.names}


_check_oracles_package()
_HOMES = _read_stub()
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'assortopt' has no attribute {name!r}")
    globals()[name] = value = getattr(importlib.import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__
