-- What a deleted study with unfinished trials leaves to later studies of its name, since results for
-- those trials may still arrive.
CREATE TABLE IF NOT EXISTS asktell_successions (
    name TEXT PRIMARY KEY,
    body TEXT NOT NULL  -- JSON: the last trial id, and the ids and tickets of the unfinished trials
);
