CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    repo TEXT NOT NULL,
    mode TEXT NOT NULL,
    spec TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('queued', 'running', 'finished')),
    -- The current round's number is the lease: a write that names another one does nothing.
    round INTEGER NOT NULL,
    phase TEXT,
    activity TEXT,
    pid INTEGER,
    verdict TEXT CHECK (verdict IN ('proven', 'review', 'rejected', 'incomplete')),
    created_at DOUBLE PRECISION NOT NULL,
    CHECK ((state = 'finished') = (verdict IS NOT NULL))
);

CREATE INDEX jobs_by_repo ON jobs (repo, created_at);

CREATE INDEX unfinished_jobs ON jobs (id) WHERE state <> 'finished';

CREATE TABLE rounds (
    job TEXT NOT NULL REFERENCES jobs (id),
    number INTEGER NOT NULL,
    kind TEXT NOT NULL,
    message TEXT,
    result TEXT,
    started_at DOUBLE PRECISION NOT NULL,
    finished_at DOUBLE PRECISION,
    PRIMARY KEY (job, number)
);

-- What unfinished jobs take from each limit. A scope is a name, such as 'agent:codex'.
CREATE TABLE holds (
    scope TEXT NOT NULL,
    job TEXT NOT NULL REFERENCES jobs (id),
    PRIMARY KEY (scope, job)
);
