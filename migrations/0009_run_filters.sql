-- A run that succeeds never enters this index, so listing the others costs a call nothing.
CREATE INDEX runs_unsuccessful ON runs (workspace_id, status, id)
    WHERE status IN ('failed', 'denied', 'expired');
