-- A cleaned job keeps its record and its log. Its work and its branch are gone.
ALTER TABLE jobs ADD COLUMN cleaned INTEGER NOT NULL DEFAULT 0;
