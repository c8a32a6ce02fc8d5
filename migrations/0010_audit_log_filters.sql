-- The audit log only grows, so each of its filters has an index.
CREATE INDEX audit_log_by_agent ON audit_log (agent_id, id);
CREATE INDEX audit_log_by_subject ON audit_log (workspace_id, subject, id);
CREATE INDEX audit_log_by_agent_and_subject ON audit_log (agent_id, subject, id);
