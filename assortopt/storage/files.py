"""The saved format: a zip archive of `state.json` and `arrays.bin`."""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

from assortopt.io.atomic import replacing
from assortopt.storage import format_1
from assortopt.storage.records import capture, restorer, validate
from assortopt.storage.schema import Mismatch
from assortopt.storage.values import decode, encode
from oracles.checks import as_oracle
from oracles.errors import InputError

FORMAT, VERSION = "assortopt", 2


def save(value: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model or a learner, with its random state and the decisions that await feedback.

    The write is atomic: a crash leaves the old file or the new one. Your own oracle is not stored; give it to `load`.

    Examples
    --------
    >>> ao.save(ao.FisherUCB(n_features=3, max_items=2), "learner.ao")
    """
    if isinstance(value, str | os.PathLike) or not isinstance(path, str | os.PathLike):
        raise InputError("save takes the model or learner first, then the path")
    records, data = capture(value), bytearray()
    try:
        validate(records)  # a file that would not load must never replace one that does
    except Mismatch as mismatch:
        raise InputError(f"cannot save {path}: {mismatch}") from None
    document = {"format": FORMAT, "version": VERSION, "value": encode(records, data)}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("state.json", json.dumps(document))
        archive.writestr("arrays.bin", data)


def load(path: str | os.PathLike[str], *, oracle: Any = None, solver: Any = None) -> Any:
    """Read what `save` wrote. A learner goes on exactly as if it had never stopped.

    `oracle`, and `solver` for `CBMNL`, replace the learner's. They are needed if it was saved with your own.

    Examples
    --------
    >>> ao.save(ao.FisherUCB(n_features=3, max_items=2), "learner.ao")
    >>> ao.load("learner.ao").max_items
    2
    """
    own_code = {name: code for name, code in (("oracle", as_oracle(oracle)), ("solver", solver)) if code is not None}
    try:
        with zipfile.ZipFile(Path(path)) as archive:
            document = json.loads(archive.read("state.json"))
            if document["format"] != FORMAT:
                raise KeyError(FORMAT)
            if document["version"] > VERSION:
                raise InputError(
                    f"it has format version {document['version']}, newer than {VERSION}: upgrade assortopt"
                )
            records = decode(document["value"], archive.read("arrays.bin"))
        if document["version"] == 1:
            records = format_1.migrate(records)
        validate(records)
        return restorer(own_code)(records)
    except (InputError, Mismatch) as error:
        raise InputError(f"cannot load {path}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot load {path}: {error.strerror}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, RuntimeError):
        raise InputError(f"cannot load {path}: it is truncated, damaged, or not a file that assortopt saved") from None
