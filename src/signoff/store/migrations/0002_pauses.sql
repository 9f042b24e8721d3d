-- A scope that admits no job: until a time, or with no time until it is lifted.
CREATE TABLE pauses (
    scope TEXT PRIMARY KEY,
    until DOUBLE PRECISION,
    cause TEXT NOT NULL
);
