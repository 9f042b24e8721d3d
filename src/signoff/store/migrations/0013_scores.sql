-- What a job adds to its agent's tally, from its judged rounds alone. It replaces `counted`
-- and `claimed`, which stay because an older SQLite cannot drop a column.
ALTER TABLE summaries ADD COLUMN score TEXT;  -- JSON; null until it has been added

-- The first round that made a false claim.
ALTER TABLE summaries ADD COLUMN false_round INTEGER;

-- The attempts or the union whose result holds this job's work.
ALTER TABLE summaries ADD COLUMN taken_by TEXT;

-- Portable SQL cannot read JSON, so jobs/summary.py works out a stale row's score and terms anew.
ALTER TABLE summaries ADD COLUMN is_stale INTEGER NOT NULL DEFAULT 1;

CREATE INDEX stale_summaries ON summaries (number) WHERE is_stale = 1;

DELETE FROM tallies;

-- All the summaries of this repository, agent and model, whether they count or not.
ALTER TABLE tallies ADD COLUMN listed INTEGER NOT NULL DEFAULT 0;

ALTER TABLE tallies ADD COLUMN rounds INTEGER NOT NULL DEFAULT 0;

ALTER TABLE tallies ADD COLUMN rejected_rounds INTEGER NOT NULL DEFAULT 0;

ALTER TABLE tallies ADD COLUMN reviews INTEGER NOT NULL DEFAULT 0;

ALTER TABLE tallies ADD COLUMN approved INTEGER NOT NULL DEFAULT 0;

ALTER TABLE tallies ADD COLUMN merged INTEGER NOT NULL DEFAULT 0;
