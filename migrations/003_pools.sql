-- +goose Up
CREATE TABLE pool_members (
    environment TEXT NOT NULL,
    name        TEXT NOT NULL,
    node_set    TEXT NOT NULL,
    details     TEXT NOT NULL, -- JSON
    PRIMARY KEY (environment, name)
);
CREATE INDEX pool_members_by_set ON pool_members (environment, node_set);

-- A cloud has a row from the first time that Rollcall connects to it.
CREATE TABLE cloud_surveys (
    cloud   TEXT PRIMARY KEY,
    details TEXT NOT NULL -- JSON
);

ALTER TABLE node_sets ADD COLUMN missing BIGINT NOT NULL DEFAULT 0;
ALTER TABLE node_sets ADD COLUMN unannounced BOOLEAN NOT NULL DEFAULT FALSE;
