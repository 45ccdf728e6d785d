"""numba's cache on disk, made so that whatever goes wrong with it only costs a recompile."""

import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.serialize import dumps


class KernelCache(FunctionCache):
    """Takes an entry that cannot be read for a missing one, and goes on when one cannot be written."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _CheckedEntries(self._cache_file)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling damaged bytes can raise anything
            with suppress(OSError):
                self.flush()  # saving reads the index, so a damaged one must go
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # the disk is full, or a damaged index could not be removed
            super().save_overload(sig, data)


class _CheckedEntries:
    """Stores each entry with its key and a checksum. Damaged machine code would unpickle well, and then crash."""

    def __init__(self, files: Any) -> None:
        self.files = files

    def save(self, key: Any, entry: Any) -> None:
        content = dumps((key, entry))
        self.files.save(key, (content, zlib.crc32(content)))

    def load(self, key: Any) -> Any:
        if (stored := self.files.load(key)) is None:
            return None
        content, checksum = stored
        if zlib.crc32(content) != checksum:
            return None
        stored_key, entry = pickle.loads(content)
        return entry if stored_key == key else None

    def flush(self) -> None:
        self.files.flush()
