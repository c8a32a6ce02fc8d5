-- Counted under the workspace's lock, so that the queue limit costs the same at any backlog.
ALTER TABLE workspaces ADD COLUMN open_builds BIGINT NOT NULL DEFAULT 0;
UPDATE workspaces SET open_builds =
    (SELECT COUNT(*) FROM builds WHERE workspace_id = workspaces.id AND ended_at IS NULL);
-- The turn of its latest build.
ALTER TABLE workspaces ADD COLUMN last_turn BIGINT NOT NULL DEFAULT 0;

-- Statistics taken on a quiet day say that every index of open builds is empty. PostgreSQL then
-- reads the whole of any that a query's conditions allow, however long the backlog has grown. So
-- each has a condition of its own, which only the queries that it is meant for state.
DROP INDEX builds_backlog;
DROP INDEX builds_queued;
DROP INDEX builds_reserved_key;
DROP INDEX builds_same_brief;
-- `turn` is -1 once a build is claimed, and 0 if it is then lost or handed back.
CREATE INDEX builds_in_line ON builds (turn, id) WHERE turn >= 0;
-- While it is under way, a build reserves its tool's key, and stands for any repeat of its brief.
CREATE UNIQUE INDEX builds_reserved_key ON builds (workspace_id, action_key)
    WHERE status IN ('queued', 'running') AND action_key IS NOT NULL;
CREATE UNIQUE INDEX builds_same_brief ON builds (agent_id, brief_hash)
    WHERE status IN ('queued', 'running') AND brief_hash <> '';
