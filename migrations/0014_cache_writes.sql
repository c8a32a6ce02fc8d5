-- Providers charge more for input that they write to their cache.
ALTER TABLE build_steps ADD COLUMN cache_write_tokens BIGINT NOT NULL DEFAULT 0;
