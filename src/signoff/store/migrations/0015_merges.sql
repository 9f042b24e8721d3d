-- The commit of its target on which a goal's `checked` tip was judged.
ALTER TABLE goals ADD COLUMN checked_on TEXT;

-- JSON: how the goal stood to its target at the last look.
ALTER TABLE goals ADD COLUMN standing TEXT;

-- JSON: the last job that set out to take the target in.
ALTER TABLE goals ADD COLUMN last_update TEXT;

-- What came of merging a job's work, as of that round, into one of the user's branches.
CREATE TABLE merges (
    job TEXT PRIMARY KEY REFERENCES jobs (id),
    round INTEGER NOT NULL,
    branch TEXT NOT NULL,  -- the full name of the ref
    merged_as TEXT,  -- a commit of that branch which holds the work; null if the two do not fit
    at DOUBLE PRECISION NOT NULL
);
