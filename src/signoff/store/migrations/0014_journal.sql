-- The latest events, for `serve` to log.
CREATE TABLE journal (
    number INTEGER PRIMARY KEY,
    text TEXT NOT NULL
);
