#include "store/schema.h"

const char *const schema_migrations[] = {
    /* Version 1 */

    "CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);"
    "INSERT INTO users VALUES (1, 'owner');"

    /* The highest id ever deleted, so that no id is given twice. */
    "CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID;"
    "INSERT INTO counters VALUES ('deleted_job', 0);"

    /* Specs and submitters' environments, stored once however many jobs use them. */
    "CREATE TABLE documents (id INTEGER PRIMARY KEY, owner INTEGER NOT NULL REFERENCES users,"
    "    uses INTEGER NOT NULL, hash TEXT NOT NULL, body TEXT NOT NULL, UNIQUE (owner, hash));"

    /* `folded` is the job's state; the columns before it repeat the parts that are searched. `framework` is
     * the one that the job runs in, or 0 if it is one; `sweep` the one that it is a trial of. A job is
     * `owing` if something is left to do once it has ended. */
    "CREATE TABLE jobs (id INTEGER PRIMARY KEY, owner INTEGER NOT NULL REFERENCES users,"
    "    name TEXT NOT NULL, state TEXT NOT NULL, deleting INTEGER NOT NULL DEFAULT 0, resumes INTEGER,"
    "    owing INTEGER NOT NULL DEFAULT 0, sweep INTEGER,"
    "    framework INTEGER, package TEXT, request_key TEXT, spec INTEGER NOT NULL, origin INTEGER NOT NULL,"
    "    folded TEXT NOT NULL);"
    "CREATE INDEX jobs_by_name ON jobs (owner, name);"
    "CREATE INDEX jobs_by_state ON jobs (state, sweep);"
    "CREATE INDEX jobs_owing ON jobs (owing) WHERE owing;"
    "CREATE INDEX jobs_by_framework ON jobs (framework, state) WHERE framework IS NOT NULL;"
    "CREATE INDEX jobs_resuming ON jobs (resumes) WHERE resumes IS NOT NULL;"

    /* The state of a job's tasks but the first, which is in the job's own. `id` is (job << 20) + rank. */
    "CREATE TABLE tasks (id INTEGER PRIMARY KEY, folded TEXT NOT NULL);"

    /* A row for each job that owes an upload, with the variables that hold its key. */
    "CREATE TABLE uploads (id INTEGER PRIMARY KEY, body TEXT NOT NULL);"

    /* `id` is (job << 20) + sequence, so a job's events lie together and most inserts append. */
    "CREATE TABLE events (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, type TEXT NOT NULL,"
    "    state TEXT NOT NULL, message TEXT NOT NULL, data TEXT NOT NULL);",

    /* Version 2 */

    /* Secrets and storage keys, as server/secrets/vault.c seals them. */
    "CREATE TABLE vault (owner INTEGER NOT NULL REFERENCES users, kind INTEGER NOT NULL, name TEXT NOT NULL,"
    "    sealed TEXT NOT NULL, updated_at INTEGER NOT NULL, PRIMARY KEY (owner, kind, name));"

    /* Accounts. A password and a token are stored as hashes. The server's own user has no `account`. */
    "ALTER TABLE users ADD account TEXT;"
    "ALTER TABLE users ADD is_admin INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE users ADD is_disabled INTEGER NOT NULL DEFAULT 0;"
    "ALTER TABLE users ADD password TEXT;"
    "ALTER TABLE users ADD created_at INTEGER;"
    "UPDATE users SET is_admin = 1 WHERE id = 1;"
    "CREATE TABLE tokens (id TEXT PRIMARY KEY, owner INTEGER NOT NULL REFERENCES users, name TEXT NOT NULL,"
    "    hash TEXT NOT NULL, is_login INTEGER NOT NULL, created_at INTEGER NOT NULL, expires_at INTEGER,"
    "    used_at INTEGER) WITHOUT ROWID;"
    /* `owner` is 0 for a stranger, and `number` counts each owner's entries. */
    "CREATE TABLE audit (id INTEGER PRIMARY KEY, owner INTEGER NOT NULL, number INTEGER NOT NULL,"
    "    time INTEGER NOT NULL, acted_for INTEGER, address TEXT, token TEXT, action TEXT NOT NULL,"
    "    status INTEGER, job INTEGER, detail TEXT);"
    "CREATE INDEX audit_by_owner ON audit (owner, number);"
    "CREATE INDEX audit_by_acted_for ON audit (acted_for) WHERE acted_for IS NOT NULL;"
    /* So that a user's list reads no other user's rows. */
    "DROP INDEX jobs_by_state;"
    "CREATE INDEX jobs_by_state ON jobs (state, sweep, owner);"

    /* The open pages of jobs. */
    "CREATE TABLE pages (label TEXT PRIMARY KEY, owner INTEGER NOT NULL REFERENCES users, body TEXT NOT NULL)"
    "    WITHOUT ROWID;"

    /* What each task has had, which outlasts its job; and each user's sum for fair share, as of `time`. */
    "CREATE TABLE uses (ended_at INTEGER NOT NULL, job INTEGER NOT NULL, attempt INTEGER NOT NULL,"
    "    rank INTEGER NOT NULL, owner INTEGER NOT NULL REFERENCES users, queue TEXT,"
    "    started_at INTEGER NOT NULL, milligpus INTEGER NOT NULL, npus INTEGER NOT NULL,"
    "    millicores INTEGER NOT NULL, PRIMARY KEY (ended_at, job, attempt, rank)) WITHOUT ROWID;"
    "CREATE TABLE shares (owner INTEGER PRIMARY KEY REFERENCES users, hours REAL NOT NULL,"
    "    time INTEGER NOT NULL);"
    /* Nodes that are drained, or whose driver a task of `owner` has reported. */
    "CREATE TABLE nodes (cloud TEXT NOT NULL, name TEXT NOT NULL, owner INTEGER NOT NULL REFERENCES users,"
    "    drained_at INTEGER, drained_by INTEGER, reason TEXT, driver TEXT, cuda TEXT,"
    "    PRIMARY KEY (cloud, name)) WITHOUT ROWID;"

    /* A user's disk quota (0 for no limit, NULL for the default), last census and file password's hash. */
    "CREATE TABLE disks (owner INTEGER PRIMARY KEY REFERENCES users, quota INTEGER, measured_at INTEGER,"
    "    parts TEXT NOT NULL DEFAULT '[]', password TEXT);"

    /* Each version of a saved image; see store/image_table.h. */
    "CREATE TABLE images (id INTEGER PRIMARY KEY, owner INTEGER NOT NULL REFERENCES users,"
    "    name TEXT NOT NULL, reference TEXT NOT NULL, size INTEGER NOT NULL, base TEXT NOT NULL,"
    "    job INTEGER NOT NULL, created_at INTEGER NOT NULL, digest TEXT, cloud TEXT, site TEXT, socket TEXT);"

    /* What store/job_search.h searches, all in one index. `words` is NULL for a trial or a framework. */
    "ALTER TABLE jobs ADD cloud TEXT;"
    "ALTER TABLE jobs ADD queue TEXT;"
    "ALTER TABLE jobs ADD words TEXT;"
    "UPDATE jobs SET cloud = json_extract(folded, '$.cloud'), queue = json_extract(folded, '$.queue'),"
    "    words = lower(name || char(10) || substr(ifnull(json_extract(folded, '$.command'), ''), 1, 200))"
    "    WHERE sweep IS NULL AND framework IS NOT 0;"
    "CREATE INDEX jobs_listed ON jobs (owner, state, id, cloud, queue, framework, words) WHERE words IS NOT NULL;",

    /* Version 3 */

    /* An index with the state in it is written at every event, so a job is in few of those. */
    "DROP INDEX jobs_by_state;"
    "DROP INDEX jobs_owing;"
    "CREATE INDEX jobs_live ON jobs (id, framework)"
    "    WHERE owing OR state NOT IN ('succeeded', 'failed', 'stopped');"
    "CREATE INDEX jobs_by_sweep ON jobs (sweep) WHERE sweep IS NOT NULL;"
    "CREATE INDEX jobs_by_package ON jobs (owner, package) WHERE package IS NOT NULL;"

    /* So that counting reads no job. Those that are listed have `words`. */
    "CREATE TABLE job_counts (owner INTEGER NOT NULL REFERENCES users, is_listed INTEGER NOT NULL,"
    "    state TEXT NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (owner, is_listed, state)) WITHOUT ROWID;"
    "INSERT INTO job_counts SELECT owner, words IS NOT NULL, state, count(*) FROM jobs GROUP BY 1, 2, 3;"
    "CREATE TRIGGER count_new_job AFTER INSERT ON jobs BEGIN"
    "    INSERT INTO job_counts VALUES (new.owner, new.words IS NOT NULL, new.state, 1)"
    "    ON CONFLICT DO UPDATE SET count = count + 1; END;"
    "CREATE TRIGGER count_changed_job AFTER UPDATE OF state ON jobs WHEN new.state != old.state BEGIN"
    "    UPDATE job_counts SET count = count - 1"
    "    WHERE owner = old.owner AND is_listed = (old.words IS NOT NULL) AND state = old.state;"
    "    INSERT INTO job_counts VALUES (new.owner, new.words IS NOT NULL, new.state, 1)"
    "    ON CONFLICT DO UPDATE SET count = count + 1; END;"
    "CREATE TRIGGER count_deleted_job AFTER DELETE ON jobs BEGIN"
    "    UPDATE job_counts SET count = count - 1"
    "    WHERE owner = old.owner AND is_listed = (old.words IS NOT NULL) AND state = old.state; END;",
};

const size_t schema_version = sizeof schema_migrations / sizeof *schema_migrations;
