-- +goose Up
-- A rehearsal is a row of rollouts with a negative version, so these hold the effects of both.

-- Each effect of a run once, with names in place of machines' own values.
CREATE TABLE effect_shapes (
    environment TEXT NOT NULL,
    node_set    TEXT NOT NULL,
    version     BIGINT NOT NULL,
    id          TEXT NOT NULL,
    details     TEXT NOT NULL, -- JSON, masked
    PRIMARY KEY (environment, node_set, version, id),
    FOREIGN KEY (environment, node_set, version) REFERENCES rollouts ON DELETE CASCADE
);

-- Which shapes each machine has, and its values for them.
CREATE TABLE effect_looks (
    environment TEXT NOT NULL,
    node_set    TEXT NOT NULL,
    version     BIGINT NOT NULL,
    name        TEXT NOT NULL,
    details     TEXT NOT NULL, -- JSON, masked
    PRIMARY KEY (environment, node_set, version, name),
    FOREIGN KEY (environment, node_set, version) REFERENCES rollouts ON DELETE CASCADE
);

-- What real runs have changed on any machine.
CREATE TABLE changed_paths (
    environment TEXT NOT NULL,
    node_set    TEXT NOT NULL,
    version     BIGINT NOT NULL,
    path        TEXT NOT NULL,
    PRIMARY KEY (environment, node_set, version, path),
    FOREIGN KEY (environment, node_set, version) REFERENCES rollouts ON DELETE CASCADE
);
