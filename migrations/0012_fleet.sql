-- Workers list themselves beside the API processes, for the operator to see.
ALTER TABLE servers ADD COLUMN role TEXT NOT NULL DEFAULT 'api';
ALTER TABLE servers ADD COLUMN host TEXT NOT NULL DEFAULT '';
ALTER TABLE servers ADD COLUMN version TEXT NOT NULL DEFAULT '';
ALTER TABLE servers ADD COLUMN slots BIGINT NOT NULL DEFAULT 0;
ALTER TABLE servers ADD COLUMN started_at BIGINT NOT NULL DEFAULT 0;

-- The process that claimed the build last, and when. Only the fence decides who may write.
ALTER TABLE builds ADD COLUMN claimed_by TEXT;
ALTER TABLE builds ADD COLUMN claimed_at BIGINT;
-- The W3C trace context of the request that made the build, for its workers to continue.
ALTER TABLE builds ADD COLUMN traceparent TEXT;

-- The queue's depth and age come from this index alone, however many builds have ended.
CREATE INDEX builds_open_by_age ON builds (status, created_at) WHERE ended_at IS NULL;
