-- Every statement runs unchanged on SQLite and on PostgreSQL.
-- Times are Unix milliseconds, and 0 stands for "none".

-- +goose Up
CREATE TABLE runs (
    id              TEXT PRIMARY KEY,
    repo_id         BIGINT NOT NULL,
    repo_owner      TEXT NOT NULL,
    repo_name       TEXT NOT NULL,
    installation_id BIGINT NOT NULL,
    issue_number    BIGINT,
    generation      BIGINT NOT NULL,
    base_branch     TEXT NOT NULL DEFAULT '',
    branch          TEXT NOT NULL DEFAULT '',
    head_sha        TEXT NOT NULL DEFAULT '',
    pull_number     BIGINT NOT NULL DEFAULT 0,
    pull_closed     BOOLEAN NOT NULL DEFAULT FALSE,
    reviewed        BOOLEAN NOT NULL DEFAULT FALSE,
    asked_at        BIGINT NOT NULL DEFAULT 0,
    last_seq        BIGINT NOT NULL DEFAULT 0,
    title           TEXT NOT NULL DEFAULT '',
    state           TEXT NOT NULL DEFAULT 'queued',
    cost_usd        DOUBLE PRECISION NOT NULL DEFAULT 0,
    created_at      BIGINT NOT NULL,
    updated_at      BIGINT NOT NULL,
    UNIQUE (repo_id, issue_number, generation)
);
CREATE INDEX runs_by_pull ON runs (repo_id, pull_number);
CREATE INDEX runs_by_head ON runs (repo_id, head_sha);
CREATE INDEX runs_reviewed_by_base ON runs (repo_id, base_branch) WHERE reviewed AND NOT pull_closed;

CREATE TABLE turns (
    id          TEXT PRIMARY KEY,
    run_id      TEXT NOT NULL REFERENCES runs (id),
    seq         BIGINT NOT NULL,
    installation_id BIGINT NOT NULL,
    -- Of an installation's turns that have not started, one is "next" and the others are "behind".
    place       TEXT NOT NULL,
    progress    TEXT NOT NULL DEFAULT '{}',
    brief       TEXT NOT NULL DEFAULT '',
    result      TEXT NOT NULL DEFAULT 'null',
    patch       BYTEA,
    job_id      BIGINT NOT NULL DEFAULT 0,
    fence       BIGINT NOT NULL DEFAULT 0,
    crashes     BIGINT NOT NULL DEFAULT 0,
    lease_until BIGINT NOT NULL DEFAULT 0,
    due_at      BIGINT NOT NULL DEFAULT 0,
    created_at  BIGINT NOT NULL,
    finished_at BIGINT NOT NULL DEFAULT 0,
    UNIQUE (run_id, seq)
);
CREATE UNIQUE INDEX turns_one_active_per_run ON turns (run_id) WHERE finished_at = 0;
CREATE INDEX turns_to_prune ON turns (finished_at) WHERE brief <> '';
CREATE INDEX turns_unfinished ON turns (id) WHERE finished_at = 0;
CREATE INDEX turns_waiting ON turns (installation_id, place, id) WHERE finished_at = 0;

CREATE TABLE requests (
    id          TEXT PRIMARY KEY,
    identity    TEXT NOT NULL UNIQUE,
    repo_id     BIGINT NOT NULL,
    number      BIGINT NOT NULL,
    data        TEXT NOT NULL,
    job_id      BIGINT NOT NULL DEFAULT 0,
    fence       BIGINT NOT NULL DEFAULT 0,
    crashes     BIGINT NOT NULL DEFAULT 0,
    lease_until BIGINT NOT NULL DEFAULT 0,
    due_at      BIGINT NOT NULL DEFAULT 0,
    created_at  BIGINT NOT NULL,
    finished_at BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX requests_by_job ON requests (job_id) WHERE finished_at = 0;
CREATE INDEX requests_unadmitted ON requests (repo_id, number, id) WHERE finished_at = 0;

-- One request can wake several runs, as when their base branch moves.
CREATE TABLE turn_requests (
    run_id     TEXT NOT NULL REFERENCES runs (id),
    seq        BIGINT NOT NULL,
    turn_id    TEXT NOT NULL REFERENCES turns (id),
    request_id TEXT NOT NULL REFERENCES requests (id),
    PRIMARY KEY (run_id, seq)
);
CREATE INDEX turn_requests_by_request ON turn_requests (request_id);
CREATE INDEX turn_requests_by_turn ON turn_requests (turn_id, seq);

CREATE TABLE journal (
    turn_id TEXT NOT NULL REFERENCES turns (id),
    round   BIGINT NOT NULL,
    seq     BIGINT NOT NULL,
    kind    TEXT NOT NULL,
    data    BYTEA NOT NULL,
    PRIMARY KEY (turn_id, round, seq)
);

CREATE TABLE events (
    run_id     TEXT NOT NULL REFERENCES runs (id),
    seq        BIGINT NOT NULL,
    turn_id    TEXT NOT NULL REFERENCES turns (id),
    data       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (run_id, seq)
);

CREATE TABLE github_writes (
    name       TEXT PRIMARY KEY,
    done       BOOLEAN NOT NULL DEFAULT FALSE,
    result     TEXT NOT NULL DEFAULT '',
    created_at BIGINT NOT NULL
);

CREATE TABLE handled (
    run_id TEXT NOT NULL REFERENCES runs (id),
    item   TEXT NOT NULL,
    PRIMARY KEY (run_id, item)
);

CREATE TABLE daily_spend (
    installation_id BIGINT NOT NULL,
    day             TEXT NOT NULL,
    usd             DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (installation_id, day)
);

CREATE TABLE marks (
    name TEXT PRIMARY KEY,
    at   BIGINT NOT NULL
);
