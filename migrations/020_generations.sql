-- +goose Up
-- The generation in which each subject last changed. One that has no row has not changed since this table was made.
CREATE TABLE generations (
    subject    TEXT PRIMARY KEY,
    generation BIGINT NOT NULL
);
CREATE INDEX recent_generations ON generations (generation);

CREATE TABLE locks (
    subject    TEXT PRIMARY KEY,
    holder     TEXT NOT NULL,
    held_until BIGINT NOT NULL
);

-- Only an extension writes this, so a write that has read the rollout earlier cannot undo one.
ALTER TABLE rollouts ADD COLUMN claim_extended BIGINT NOT NULL DEFAULT 0;
