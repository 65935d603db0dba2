-- +goose Up
CREATE TABLE appointments (
    environment TEXT NOT NULL,
    node_set    TEXT NOT NULL,
    schedule    TEXT NOT NULL, -- JSON
    next_at     BIGINT NOT NULL,
    author      TEXT NOT NULL,
    PRIMARY KEY (environment, node_set, schedule)
);
CREATE INDEX appointments_by_time ON appointments (next_at);
