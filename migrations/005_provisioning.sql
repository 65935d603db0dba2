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

-- Data disks that no VM has. They outlast their node set, until someone deletes them.
CREATE TABLE spare_disks (
    id          TEXT PRIMARY KEY,
    environment TEXT NOT NULL,
    node_set    TEXT NOT NULL,
    freed_at    BIGINT NOT NULL,
    details     TEXT NOT NULL -- JSON
);
CREATE INDEX spare_disks_by_pool ON spare_disks (environment, node_set);
