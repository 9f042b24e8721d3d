-- What a task is judged by, beside the checks. It is in the store so that any worker can read it.

-- Files of the user's that were frozen at admission: hidden tests, and scripts for `--must`.
CREATE TABLE file_sets (
    id TEXT PRIMARY KEY,  -- a hash of the data
    data TEXT NOT NULL  -- JSON
);

CREATE TABLE exams (
    id TEXT PRIMARY KEY,  -- the attempts at one task share it
    data TEXT NOT NULL  -- JSON
);
