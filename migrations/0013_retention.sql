-- The last build whose events have been pruned, so that no pass reads the older ones again.
ALTER TABLE installation ADD COLUMN events_pruned_through TEXT NOT NULL DEFAULT '';
