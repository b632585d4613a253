-- +goose Up
-- Until when one process has the renewal of the account's token to itself.
ALTER TABLE accounts ADD COLUMN renewing_until BIGINT NOT NULL DEFAULT 0;
