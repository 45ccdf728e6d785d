"""Writing a file whole or not at all, and never over one that must be kept."""

import glob
import io
import os
import stat
import uuid
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from oracles.errors import InputError

FilePath = str | os.PathLike[str]


def check_output(path: FilePath, inputs: Iterable[object] = (), *, is_state: bool = False) -> None:
    """Refuse an output that would destroy something. A command calls this before long work, to fail early.

    `inputs` are the job's sources, under any name or link; those that are not files are ignored. Only a saved model
    or learner (`is_state`) may take the place of another.
    """
    if not os.path.exists(path):
        return
    mode = os.stat(path).st_mode
    if not stat.S_ISREG(mode):
        raise InputError(f"cannot write {path}: it is a folder, pipe or device, not a regular file")
    for source in inputs:
        if isinstance(source, str | os.PathLike) and os.path.exists(source) and os.path.samefile(source, path):
            raise InputError(f"cannot write {path}: that would overwrite the input {source}")
    if not is_state and _holds_state(path):
        raise InputError(f"cannot write {path}: that would overwrite a saved model or learner")
    if not (os.access(path, os.W_OK) and mode & 0o222):  # access() lets root write anything
        raise InputError(f"cannot write {path}: it is read-only")


@contextmanager
def replacing(path: FilePath, inputs: Iterable[object] = ()) -> Iterator[BinaryIO]:
    """A file whose content takes the place of `path` once it is safely on disk, if `check_output` allows."""
    yield (content := io.BytesIO())
    check_output(path, inputs, is_state=_holds_state(content))
    target = Path(os.path.realpath(path))
    with _reporting(path):
        # Killed writers leave their drafts behind. A live writer whose draft is removed here just starts again.
        for draft in target.parent.glob(f".{glob.escape(target.name)}.{'[0-9a-f]' * 32}.tmp"):
            _discard(draft)
        while not _replace(target, content.getvalue()):
            pass


@contextmanager
def undone_on_error(path: FilePath) -> Iterator[None]:
    """Put the file at `path` back as it was if the block fails. The caller must keep other writers out."""
    target = Path(os.path.realpath(path))
    backup = target.with_name(f".{target.name}.undo")
    check_output(path, is_state=True)
    try:
        with _reporting(path):  # copied first, so that undoing needs no free space
            _discard(backup)
            _create(backup, target.read_bytes(), like=target)
        try:
            yield
        except BaseException:
            _move(backup, target)
            raise
    finally:
        _discard(backup)


def _replace(target: Path, content: bytes) -> bool:
    """Write `content` to a draft and move it to `target`. False if another writer removed the draft first."""
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    try:
        _create(draft, content, like=target)
        try:
            _move(draft, target)
        except FileNotFoundError:
            return False
        return True
    finally:
        _discard(draft)


def _create(path: Path, content: bytes, like: Path) -> None:
    """Write a new file to disk, with the permissions of `like` and, as far as this account may, its group and owner."""
    with open(path, "xb") as file:
        if os.name == "posix" and like.exists():
            old = like.stat()
            with suppress(OSError):
                os.fchown(file.fileno(), -1, old.st_gid)
                os.fchown(file.fileno(), old.st_uid, -1)
            os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _move(source: Path, target: Path) -> None:
    os.replace(source, target)
    # A new name survives a power cut only once its folder is synced. Windows and some file systems cannot do that.
    with suppress(OSError):
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def _holds_state(file: FilePath | BinaryIO) -> bool:
    try:
        with zipfile.ZipFile(file) as archive:
            return "state.json" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


@contextmanager
def _reporting(path: FilePath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
