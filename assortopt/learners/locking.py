"""What makes a learner safe to share between threads."""

from collections.abc import Callable
from functools import wraps
from threading import Lock, RLock
from typing import Any, TypeVar, cast

_Method = TypeVar("_Method", bound=Callable[..., Any])
_making_a_lock = Lock()


class Lockable:
    """Has a lock that is no part of its state: each copy, and each loaded object, gets its own."""

    __slots__ = ("_lock",)  # a slot keeps it out of vars(self)
    _lock: RLock

    @property
    def lock(self) -> RLock:
        """The re-entrant lock that each call holds. Hold it yourself to keep other threads out for longer."""
        try:
            return self._lock
        except AttributeError:  # made on first use, because loading and copying bypass __init__
            with _making_a_lock:
                self._lock = getattr(self, "_lock", None) or RLock()
            return self._lock

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)


def locked(method: _Method) -> _Method:
    """Hold the object's lock while `method` runs.

    The wrapper costs a function call, so methods that run in every round may use `with self.lock` instead.
    """

    @wraps(method)
    def holding(self: Lockable, *args: Any, **options: Any) -> Any:
        with self.lock:
            return method(self, *args, **options)

    return cast(_Method, holding)
