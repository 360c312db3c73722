-- One schema for PostgreSQL and SQLite: only BIGINT and TEXT. Times are milliseconds since 1970.
-- There are no foreign keys, which would cost a look-up for each row: every write holds its study's row.

CREATE TABLE asktell_studies (
    id         BIGINT PRIMARY KEY,
    name       TEXT   NOT NULL UNIQUE,
    version    BIGINT NOT NULL,  -- of the definition in force
    revision   BIGINT NOT NULL,  -- grows with every write to the study or its trials
    tally      TEXT   NOT NULL,  -- JSON: counts, the last trial id, whether it is paused
    memory     TEXT   NOT NULL,  -- JSON: the optimiser's warm start
    created_at BIGINT NOT NULL
);

CREATE TABLE asktell_definitions (
    study_id BIGINT NOT NULL,
    version  BIGINT NOT NULL,
    body     TEXT   NOT NULL,  -- JSON
    PRIMARY KEY (study_id, version)
);

-- `body` is the trial as JSON. The other columns repeat what queries look for.
CREATE TABLE asktell_trials (
    study_id  BIGINT NOT NULL,
    id        BIGINT NOT NULL,
    revision  BIGINT NOT NULL,
    state     TEXT   NOT NULL,
    worker    TEXT,
    trial_key TEXT,
    last_step BIGINT,
    body      TEXT   NOT NULL,
    PRIMARY KEY (study_id, id)
);
-- Each index leads with its own expression, which a query repeats to choose it. PostgreSQL takes a study
-- that is not yet in its statistics for one row, and would scan all of it through any index on `study_id`.
CREATE INDEX asktell_trials_revision ON asktell_trials ((study_id + 1), revision, id);
CREATE INDEX asktell_trials_state ON asktell_trials ((study_id + 2), state, id);
CREATE INDEX asktell_trials_worker ON asktell_trials ((study_id + 3), worker, id) WHERE worker IS NOT NULL;
CREATE UNIQUE INDEX asktell_trials_key ON asktell_trials ((study_id + 4), trial_key) WHERE trial_key IS NOT NULL;

CREATE TABLE asktell_progress (
    study_id BIGINT NOT NULL,
    trial_id BIGINT NOT NULL,
    step     BIGINT NOT NULL,
    body     TEXT   NOT NULL,  -- JSON: values by metric
    PRIMARY KEY (study_id, trial_id, step)
);

-- The first reply to each request that carried an Idempotency-Key.
CREATE TABLE asktell_replies (
    study_id   BIGINT NOT NULL,
    slot       TEXT   NOT NULL,  -- digest of the caller and the key
    request    TEXT   NOT NULL,  -- digest of the path and the body
    status     BIGINT NOT NULL,
    body       TEXT   NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (study_id, slot)
);
CREATE INDEX asktell_replies_age ON asktell_replies (created_at);

CREATE TABLE asktell_tokens (
    id         TEXT PRIMARY KEY,
    digest     TEXT   NOT NULL UNIQUE,  -- the secret itself is never stored
    role       TEXT   NOT NULL,
    study_glob TEXT,
    label      TEXT,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);
