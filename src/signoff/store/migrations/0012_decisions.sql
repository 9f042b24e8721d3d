-- All that people have decided, in order: about a round's work, at a gate, or both. No row changes.
CREATE TABLE decisions (
    number INTEGER PRIMARY KEY,
    job TEXT REFERENCES jobs (id),
    round INTEGER,
    gate INTEGER REFERENCES gates (number),
    action TEXT NOT NULL,
    person TEXT,  -- these two are null for answers that are older than this table
    at DOUBLE PRECISION,
    note TEXT
);

CREATE INDEX decisions_by_job ON decisions (job, number);

CREATE INDEX decisions_by_gate ON decisions (gate, number);

CREATE INDEX gates_by_job ON gates (job, number);

-- The round of its job that a gate asks about.
ALTER TABLE gates ADD COLUMN round INTEGER;

UPDATE gates SET round = (
    SELECT MAX(number) FROM rounds WHERE rounds.job = gates.job AND started_at <= gates.opened_at
);

INSERT INTO decisions (number, job, round, gate, action, note)
SELECT number, job, round, number, state, answer FROM gates WHERE state IN ('approved', 'rejected');

-- Rejected work is now held back by its todo having failed, so that it can be retried or dropped.
UPDATE todos SET state = 'failed', resume = 0, evidence = 'A person rejected the work of job ' || job || '.'
WHERE state IN ('open', 'review') AND number IN (
    SELECT todo FROM blocks JOIN gates ON gates.number = gate
    WHERE gates.state = 'rejected' AND gates.job IS NOT NULL
);

UPDATE gates SET state = 'withdrawn'
WHERE state = 'open' AND goal IN (SELECT name FROM goals WHERE state = 'finished');
