"""Makes a long history or queue from copies of a real job, since running them all would take too long."""

import sqlite3
from contextlib import closing
from pathlib import Path

NUMBERS = "WITH numbers(number) AS (VALUES (:first) UNION ALL SELECT number + 1 FROM numbers WHERE number < :last)"
NAME = "'run-' || number"
FOLDER = "'jobs/' || number || '-00000000'"
OWN_COLUMNS = {
    "id": "number",
    "name": NAME,
    "words": f"{NAME} || substr(words, length(name) + 1)",
    "request_key": "lower(hex(randomblob(16)))",
    "folded": f"json_replace(folded, '$.id', number, '$.files_of', number, '$.name', {NAME},"
    f" '$.folder', {FOLDER}, '$.files', {FOLDER})",
}


def copy_job(home: Path, original: int, count: int) -> range:
    """Adds copies of an ended or queued job of one task, and of its events, and returns their ids.

    Each has its own key, and is named run-ID. A queued one can run. The home's server must be stopped.
    """
    with closing(sqlite3.connect(home / "stoker.db")) as database, database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -65536")
        first = database.execute("SELECT max(id) + 1 FROM jobs").fetchone()[0]
        columns = ", ".join(OWN_COLUMNS.get(row[1], row[1]) for row in database.execute("PRAGMA table_info(jobs)"))
        for statement in (
            "CREATE TEMP TABLE job AS SELECT * FROM jobs WHERE id = :original",
            "CREATE TEMP TABLE history AS SELECT * FROM events"
            " WHERE id > :original << 20 AND id < (:original + 1) << 20",
            f"{NUMBERS} INSERT INTO jobs SELECT {columns} FROM numbers CROSS JOIN job",
            f"{NUMBERS} INSERT INTO events"
            " SELECT id + ((number - :original) << 20), time, type, state, message, data"
            " FROM numbers CROSS JOIN history",
            "UPDATE documents SET uses = uses + :last - :first + 1"
            " WHERE id IN (SELECT spec FROM job UNION SELECT origin FROM job)",
        ):
            database.execute(statement, {"original": original, "first": first, "last": first + count - 1})
    return range(first, first + count)
