"""The saved format: a zip archive of `state.json` and `arrays.bin`."""

import json
import os
import zipfile
import zlib
from pathlib import Path
from typing import Any

from assortopt.io.atomic import replacing
from assortopt.storage.codec import Encoder, decode
from oracles.checks import as_oracle
from oracles.errors import InputError

FORMAT, VERSION = "assortopt", 1


def save(value: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model or a learner, with its random state and the decisions that await feedback.

    The write is atomic: a crash leaves the old file or the new one. Your own oracle is not stored; give it to `load`.
    """
    if isinstance(value, str | os.PathLike) or not isinstance(path, str | os.PathLike):
        raise InputError("save takes the model or learner first, then the path")
    encoder = Encoder()
    document = {"format": FORMAT, "version": VERSION, "value": encoder.encode(value)}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("state.json", json.dumps(document))
        archive.writestr("arrays.bin", b"".join(encoder.chunks))


def load(path: str | os.PathLike[str], *, oracle: Any = None, solver: Any = None) -> Any:
    """Read what `save` wrote. A learner goes on exactly as if it had never stopped.

    `oracle`, and `solver` for `CBMNL`, replace the learner's. They are needed if it was saved with your own.
    """
    plugs = {name: plug for name, plug in (("oracle", as_oracle(oracle)), ("solver", solver)) if plug is not None}
    try:
        with zipfile.ZipFile(Path(path)) as archive:
            document = json.loads(archive.read("state.json"))
            if document["format"] != FORMAT:
                raise KeyError(FORMAT)
            if document["version"] > VERSION:
                raise InputError(
                    f"it has format version {document['version']}, newer than {VERSION}: upgrade assortopt"
                )
            return decode(document["value"], archive.read("arrays.bin"), plugs)
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot load {path}: {error.strerror}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError, RuntimeError):
        raise InputError(f"cannot load {path}: it is truncated, damaged, or not a file that assortopt saved") from None
