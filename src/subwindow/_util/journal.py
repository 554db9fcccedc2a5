"""Finished work, kept on disk so that an interrupted run can resume."""

import logging
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from subwindow._util.files import PathLike

Stamp = tuple[int, int]

SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS run (basis);
    CREATE TABLE IF NOT EXISTS done (path PRIMARY KEY, size, modified, result);
"""

log = logging.getLogger(__name__)


def stamp_of(path: Path) -> Stamp:
    """A file's size and time of modification, which change when it does."""
    try:
        status = path.stat()
    except OSError:
        return -1, -1
    return status.st_size, status.st_mtime_ns


class Journal:
    """One result for each file, valid for as long as the file does not change."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, path: Path, stamp: Stamp) -> bytes | None:
        """The result for this version of the file, if there is one."""
        row = self._database.execute(
            "SELECT result FROM done WHERE path = ? AND size = ? AND modified = ?",
            (os.fsencode(path.absolute()), *stamp),
        ).fetchone()
        return None if row is None else bytes(row[0])

    def put(self, path: Path, stamp: Stamp, result: bytes) -> None:
        """Record a result; from here on it survives a kill."""
        self._database.execute(
            "REPLACE INTO done VALUES (?, ?, ?, ?)", (os.fsencode(path.absolute()), *stamp, result)
        )

    def __len__(self) -> int:
        return int(self._database.execute("SELECT count(*) FROM done").fetchone()[0])

    @property
    def basis(self) -> bytes | None:
        """Everything besides the files that the results depend on."""
        row = self._database.execute("SELECT basis FROM run").fetchone()
        return None if row is None else bytes(row[0])

    def start(self, basis: bytes) -> None:
        """Keep the results so far if they have the same basis, and otherwise forget them."""
        if basis != self.basis:
            self._database.executescript("BEGIN; DELETE FROM done; DELETE FROM run; COMMIT")
            self._database.execute("INSERT INTO run VALUES (?)", (basis,))
        elif done := len(self):
            log.info("resuming: %d images were already done", done)


@contextmanager
def journal_for(output: PathLike) -> Iterator[Journal]:
    """Open the hidden journal beside `output`. It outlasts the block only to resume from."""
    target = Path(output).resolve()
    path = target.with_name(f".{target.name}.unfinished")
    target.parent.mkdir(parents=True, exist_ok=True)
    keep = True
    try:
        with closing(sqlite3.connect(path, timeout=1, isolation_level=None)) as database:
            database.executescript(SCHEMA)
            journal = Journal(database)
            try:
                yield journal
                keep = False
            finally:
                if keep := keep and len(journal) > 0:
                    log.info("stopped after %d images; run it again to resume", len(journal))
    except sqlite3.OperationalError as error:
        busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
        raise OSError(
            f"cannot write {output}: {'another run is writing it' if busy else error}"
        ) from None
    except sqlite3.DatabaseError:
        raise ValueError(f"{path} is damaged; delete it to start this run afresh") from None
    finally:
        if not keep:
            path.unlink(missing_ok=True)
