"""Finished work, kept on disk so that an interrupted run can resume."""

import logging
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from subwindow._util.files import PathLike, naming_failures
from subwindow._util.listing import real_path

Stamp = tuple[int, int]

NO_STAMP: Stamp = (-1, -1)  # of a file that cannot be looked at
SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS run (basis);
    CREATE TABLE IF NOT EXISTS done (path PRIMARY KEY, size, modified, result);
    -- These change nothing, but fail on a file that is read-only or has lost a column.
    UPDATE run SET basis = basis WHERE 0;
    UPDATE done SET (path, size, modified, result) = (0, 0, 0, 0) WHERE 0;
"""
# A flipped bit in the header can make a file read-only, and one in the schema a plain error.
_DAMAGE = (
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_CORRUPT_INDEX,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_READONLY,
    sqlite3.SQLITE_ERROR,
)

log = logging.getLogger(__name__)


def stamp_of(path: Path) -> Stamp:
    """A file's size and time of modification, which change when it does."""
    try:
        status = path.stat()
    except OSError:
        return NO_STAMP
    return status.st_size, status.st_mtime_ns


class Journal:
    """One result for each file, valid for as long as the file does not change.

    SQLite does not notice a changed bit, so each entry has a checksum. A damaged one is absent.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self.entries = "images"  # what messages call them

    def get(self, path: Path, stamp: Stamp) -> bytes | None:
        """The result for this version of the file, if there is one."""
        key = _key(path, stamp)
        query = "SELECT CAST(result AS BLOB) FROM done WHERE path = ? AND size = ? AND modified = ?"
        return _verified(self._database.execute(query, key).fetchone(), key)

    def put(self, path: Path, stamp: Stamp, result: bytes) -> None:
        """Record a result; from here on it survives a kill."""
        key = _key(path, stamp)
        entry = _checksum(result, key) + result
        self._database.execute("REPLACE INTO done VALUES (?, ?, ?, ?)", (*key, entry))

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM done").fetchone()[0])

    @property
    def basis(self) -> bytes | None:
        """Everything besides the files that the results depend on."""
        return _verified(self._database.execute("SELECT CAST(basis AS BLOB) FROM run").fetchone())

    def start(self, basis: bytes) -> None:
        """Keep the results so far if they have the same basis, and otherwise forget them."""
        if basis != self.basis:
            self._database.executescript("BEGIN; DELETE FROM done; DELETE FROM run; COMMIT")
            self._database.execute("INSERT INTO run VALUES (?)", (_checksum(basis) + basis,))
        elif done := len(self):
            log.info("resuming: %d %s were already done", done, self.entries)


@contextmanager
def journal_for(output: PathLike, part: str = "") -> Iterator[Journal]:
    """Open the hidden journal beside `output`, or that of one `part` of the folder `output`.

    It outlasts the block only to resume from.
    """
    target = real_path(output) / part
    path = target.with_name(f".{target.name}.unfinished")
    with naming_failures(output):
        target.parent.mkdir(parents=True, exist_ok=True)
    keep = True
    try:
        with closing(_connect(path)) as database:
            journal = Journal(database)
            try:
                yield journal
                keep = False
            finally:
                if keep := keep and len(journal) > 0:
                    done = f"{len(journal)} {journal.entries}"
                    log.info("stopped after %s; run it again to resume", done)
    except sqlite3.DatabaseError as error:
        busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        raise OSError(
            f"cannot write {output}: {'another run is writing it' if busy else error}"
        ) from None
    finally:
        if not keep:
            path.unlink(missing_ok=True)


def _connect(path: Path) -> sqlite3.Connection:
    """The journal at `path`, or a new one if that is damaged beyond single entries."""
    try:
        return _checked(path)
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:  # SQLite may quote the damage.
        if getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) not in _DAMAGE:
            raise
    log.warning("%s is damaged, so this run starts afresh", path)
    path.unlink()
    return _checked(path)


def _checked(path: Path) -> sqlite3.Connection:
    with ExitStack() as on_failure:
        database = sqlite3.connect(path, timeout=1, isolation_level=None)
        on_failure.callback(database.close)
        database.executescript(SCHEMA)
        if database.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
            raise sqlite3.DatabaseError
        on_failure.pop_all()
    return database


def _key(path: Path, stamp: Stamp) -> tuple[bytes, int, int]:
    return os.fsencode(path.absolute()), int(stamp[0]), int(stamp[1])


def _checksum(content: bytes, key: object = None) -> bytes:
    return zlib.crc32(content, zlib.crc32(repr(key).encode())).to_bytes(4)


def _verified(row: tuple[bytes | None] | None, key: object = None) -> bytes | None:
    entry = (row and row[0]) or b""
    return entry[4:] if entry[:4] == _checksum(entry[4:], key) else None
