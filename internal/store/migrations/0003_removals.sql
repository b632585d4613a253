-- +goose Up
-- The repositories that the App has lost, so that every worker deletes its own copies of them.
CREATE TABLE removals (
    repo_id    BIGINT PRIMARY KEY,
    removed_at BIGINT NOT NULL
);
