-- Console sessions, and the one-time links that start one. Only a token's hash is stored. Each
-- stands for an API key, and ends when that key does.
CREATE TABLE sessions (
    hash TEXT PRIMARY KEY,
    key_hash TEXT NOT NULL REFERENCES api_keys (hash) ON DELETE CASCADE,
    is_link BOOLEAN NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_key ON sessions (key_hash);

-- What a worker builds with. The console's checklist asks, and an API process has no model settings.
ALTER TABLE servers ADD COLUMN model TEXT;
