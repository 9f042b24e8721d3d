-- Jobs now have line evidence, which an older worker would leave out of its verdict. No table
-- changes: a release refuses a store that has more migrations than it knows.
SELECT 1;
