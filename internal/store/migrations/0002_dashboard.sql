-- +goose Up
ALTER TABLE runs ADD COLUMN pull_state TEXT NOT NULL DEFAULT '';
-- By GitHub's clock, so that a late delivery cannot undo a newer one.
ALTER TABLE runs ADD COLUMN pull_updated_at BIGINT NOT NULL DEFAULT 0;
-- Milliseconds from the request to its pull request.
ALTER TABLE runs ADD COLUMN pull_wait BIGINT NOT NULL DEFAULT 0;
-- Runs that were started together share the id of the first.
ALTER TABLE runs ADD COLUMN link_id TEXT NOT NULL DEFAULT '';

CREATE INDEX runs_by_repo ON runs (repo_id, id);
CREATE INDEX runs_by_state ON runs (state, id);
CREATE INDEX runs_by_repo_state ON runs (repo_id, state, id);
CREATE INDEX runs_by_link ON runs (link_id) WHERE link_id <> '';
-- It holds all that the overview reads, in the order in which that is added up.
CREATE INDEX runs_by_day ON runs ((created_at / 86400000), state, pull_state, repo_id, cost_usd, pull_wait, created_at);

CREATE TABLE idempotency_keys (
    name        TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    answer      TEXT NOT NULL DEFAULT ''
);

CREATE TABLE screenshots (
    turn_id    TEXT NOT NULL REFERENCES turns (id),
    seq        BIGINT NOT NULL,
    name       TEXT NOT NULL,
    media_type TEXT NOT NULL,
    data       BYTEA NOT NULL,
    PRIMARY KEY (turn_id, seq)
);

CREATE TABLE accounts (
    user_id      BIGINT PRIMARY KEY,
    login        TEXT NOT NULL,
    sealed_token BYTEA NOT NULL,
    opens_pulls  BOOLEAN NOT NULL DEFAULT FALSE,
    -- When the account's grants were read from GitHub.
    checked_at   BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE grants (
    user_id         BIGINT NOT NULL REFERENCES accounts (user_id) ON DELETE CASCADE,
    repo_id         BIGINT NOT NULL,
    repo_owner      TEXT NOT NULL,
    repo_name       TEXT NOT NULL,
    installation_id BIGINT NOT NULL,
    can_write       BOOLEAN NOT NULL,
    PRIMARY KEY (user_id, repo_id)
);

CREATE TABLE sessions (
    digest     TEXT PRIMARY KEY,
    -- The operator has no account.
    user_id    BIGINT REFERENCES accounts (user_id) ON DELETE CASCADE,
    expires_at BIGINT NOT NULL
);
