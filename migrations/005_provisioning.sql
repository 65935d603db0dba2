-- +goose Up
CREATE TABLE machine_tokens (
    environment TEXT NOT NULL,
    machine     TEXT NOT NULL,
    hash        TEXT NOT NULL UNIQUE,
    created_at  BIGINT NOT NULL,
    PRIMARY KEY (environment, machine),
    FOREIGN KEY (environment, machine) REFERENCES machines ON DELETE CASCADE
);

CREATE TABLE image_listings (
    query_hash TEXT PRIMARY KEY,
    checked_at BIGINT NOT NULL,
    listing    TEXT NOT NULL -- JSON
);

-- A set outlives its machine and its node set, until someone deletes its disks.
CREATE TABLE disk_sets (
    id          TEXT PRIMARY KEY,
    environment TEXT NOT NULL,
    node_set    TEXT NOT NULL,
    details     TEXT NOT NULL -- JSON
);
CREATE INDEX disk_sets_by_pool ON disk_sets (environment, node_set);
