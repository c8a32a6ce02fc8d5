-- The OAuth 2 part of a connection's auth. New auth replaces the row, id and all, so nothing that
-- was under way for the old client can write to the new one.
CREATE TABLE oauth_grants (
    id TEXT PRIMARY KEY,
    connection_id TEXT NOT NULL UNIQUE REFERENCES connections (id) ON DELETE CASCADE,
    -- The client with its tokens, so that a token is never sent to another client's endpoint.
    sealed_grant BYTEA NOT NULL,
    -- Rises with each new access token, and fences writes about an older one.
    serial BIGINT NOT NULL DEFAULT 0,
    -- Whether a new access token can be had without a person.
    renewable BOOLEAN NOT NULL DEFAULT FALSE,
    renew_at BIGINT NOT NULL DEFAULT 0,
    expires_at BIGINT NOT NULL DEFAULT 0,
    -- In the future while one process renews; otherwise when the last renewal ended.
    leased_until BIGINT NOT NULL DEFAULT 0,
    -- Why the last renewal failed.
    failure TEXT,
    -- When a 401 last cut a token's life short.
    rejected_at BIGINT NOT NULL DEFAULT 0
);

-- Visits to a provider that have not come back yet.
CREATE TABLE oauth_authorizations (
    state_sha256 TEXT PRIMARY KEY,
    grant_id TEXT NOT NULL REFERENCES oauth_grants (id) ON DELETE CASCADE,
    sealed_verifier BYTEA NOT NULL,
    redirect_uri TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
