-- +goose Up
CREATE TABLE feeds (
    kind        TEXT NOT NULL,
    environment TEXT NOT NULL,
    name        TEXT NOT NULL,
    due_at      BIGINT NOT NULL,
    failing     BOOLEAN NOT NULL,
    details     TEXT NOT NULL, -- JSON
    PRIMARY KEY (kind, environment, name)
);
CREATE INDEX feeds_by_time ON feeds (due_at);
