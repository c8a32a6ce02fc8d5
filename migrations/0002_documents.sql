-- What research has fetched for a connector. Each of its connections has its own copies, because
-- what a server shows depends on the credentials.
CREATE TABLE documents (
    connection_id TEXT NOT NULL REFERENCES connections (id) ON DELETE CASCADE,
    -- The method and the URL.
    request TEXT NOT NULL,
    -- A digest of the URLs in force. Rows of another edition are not used.
    edition TEXT NOT NULL,
    fresh_until BIGINT NOT NULL,
    -- JSON: what the body is, or why there is none.
    outcome TEXT NOT NULL,
    -- Last, so that SQLite reads the other columns without passing through it.
    body BYTEA NOT NULL,
    PRIMARY KEY (connection_id, request)
);

-- When a connector's `openapi_url` is next asked whether the spec has changed, and with which headers.
CREATE TABLE spec_checks (
    connector_id TEXT PRIMARY KEY REFERENCES connectors (id) ON DELETE CASCADE,
    conditions TEXT NOT NULL,
    fresh_until BIGINT NOT NULL
);

INSERT INTO spec_checks (connector_id, conditions, fresh_until) SELECT id, '[]', 0 FROM connectors;
