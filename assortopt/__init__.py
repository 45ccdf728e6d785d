"""Exact, fast assortment oracles, and the bandit learners that call them.

The public names are listed in `assortopt.api`. They load on first use, so the command line starts quickly.
"""

from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from assortopt.api import *  # noqa: F403
else:

    def _public() -> dict[str, object]:
        import assortopt.api as api

        globals().update({name: getattr(api, name) for name in api.__all__}, __all__=api.__all__)
        return globals()

    def __getattr__(name: str) -> object:
        if (name == "__all__" or not name.startswith("_")) and name in _public():
            return globals()[name]
        raise AttributeError(f"module 'assortopt' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(_public()["__all__"])
