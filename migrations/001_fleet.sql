-- +goose Up
CREATE TABLE settings (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL -- JSON
);

CREATE TABLE blobs (
    hash    TEXT PRIMARY KEY,
    content BYTEA NOT NULL
);

-- The environment of a shared kind is ''.
CREATE TABLE document_versions (
    kind        TEXT NOT NULL,
    environment TEXT NOT NULL,
    name        TEXT NOT NULL,
    version     BIGINT NOT NULL,
    author      TEXT NOT NULL,
    saved_at    BIGINT NOT NULL,
    text_hash   TEXT NOT NULL, -- '' for a deletion
    sealed      BYTEA,
    PRIMARY KEY (kind, environment, name, version)
);

CREATE TABLE documents (
    kind        TEXT NOT NULL,
    environment TEXT NOT NULL,
    name        TEXT NOT NULL,
    version     BIGINT NOT NULL,
    PRIMARY KEY (kind, environment, name)
);

CREATE TABLE document_references (
    kind           TEXT NOT NULL,
    environment    TEXT NOT NULL,
    name           TEXT NOT NULL,
    to_kind        TEXT NOT NULL,
    to_environment TEXT NOT NULL,
    to_name        TEXT NOT NULL,
    needed         BOOLEAN NOT NULL,
    PRIMARY KEY (kind, environment, name, to_kind, to_environment, to_name)
);
CREATE INDEX document_referrers ON document_references (to_kind, to_environment, to_name);

CREATE TABLE node_sets (
    environment   TEXT NOT NULL,
    name          TEXT NOT NULL,
    revision_hash TEXT NOT NULL,
    shared_hash   TEXT NOT NULL,
    PRIMARY KEY (environment, name)
);

CREATE TABLE machines (
    environment TEXT NOT NULL,
    name        TEXT NOT NULL,

    -- What the documents say.
    node_set     TEXT NOT NULL,
    fingerprint  TEXT NOT NULL,
    host_hash    TEXT NOT NULL,
    retired_from TEXT NOT NULL, -- the shared_hash that a retiring machine left, or ''
    address      TEXT NOT NULL,
    profile      TEXT NOT NULL, -- JSON
    keywords     TEXT NOT NULL, -- the name and addresses in lower case, a line each
    facets       TEXT NOT NULL, -- labels and groups, a line each

    -- What runs and people have made of it.
    result              TEXT NOT NULL DEFAULT 'new',
    message             TEXT NOT NULL DEFAULT '',
    applied_fingerprint TEXT NOT NULL DEFAULT '',
    applied_shared_hash TEXT NOT NULL DEFAULT '',
    applied_host_hash   TEXT NOT NULL DEFAULT '',
    host_key            TEXT NOT NULL DEFAULT '',
    reachable           BOOLEAN,
    drifted             BOOLEAN NOT NULL DEFAULT FALSE,
    hold                TEXT, -- JSON
    PRIMARY KEY (environment, name)
);
CREATE INDEX machines_by_set ON machines (environment, node_set, name);
CREATE INDEX retiring_machines ON machines (environment) WHERE retired_from <> '';

CREATE TABLE leases (
    address     BYTEA PRIMARY KEY, -- its length and then its bytes, so that a subnet is a range
    environment TEXT NOT NULL,
    machine     TEXT NOT NULL,
    superseded  BOOLEAN NOT NULL
);
CREATE INDEX leases_by_machine ON leases (environment, machine);

CREATE TABLE rollouts (
    environment TEXT NOT NULL,
    node_set    TEXT NOT NULL,
    version     BIGINT NOT NULL,
    phase       TEXT NOT NULL,
    is_job      BOOLEAN NOT NULL,
    details     TEXT NOT NULL, -- JSON
    frozen      TEXT NOT NULL, -- JSON
    claim_epoch BIGINT NOT NULL,
    claim_until BIGINT NOT NULL,
    woken_at    BIGINT NOT NULL,
    PRIMARY KEY (environment, node_set, version)
);
CREATE UNIQUE INDEX one_active_rollout ON rollouts (environment, node_set) WHERE phase IN ('waiting', 'running', 'paused');

CREATE TABLE rollout_machines (
    environment TEXT NOT NULL,
    node_set    TEXT NOT NULL,
    version     BIGINT NOT NULL,
    name        TEXT NOT NULL,
    position    BIGINT NOT NULL,
    created_at  BIGINT NOT NULL, -- of the rollout
    state       TEXT NOT NULL,
    details     TEXT NOT NULL, -- JSON
    PRIMARY KEY (environment, node_set, version, name),
    FOREIGN KEY (environment, node_set, version) REFERENCES rollouts ON DELETE CASCADE
);
CREATE INDEX visits ON rollout_machines (environment, name, created_at);
CREATE INDEX running_machines ON rollout_machines (environment) WHERE state = 'running';

CREATE TABLE log_lines (
    environment TEXT NOT NULL,
    node_set    TEXT NOT NULL,
    version     BIGINT NOT NULL,
    sequence    BIGINT NOT NULL,
    logged_at   BIGINT NOT NULL,
    machine     TEXT NOT NULL,
    task        TEXT NOT NULL,
    status      TEXT NOT NULL,
    text        TEXT NOT NULL,
    PRIMARY KEY (environment, node_set, version, sequence),
    FOREIGN KEY (environment, node_set, version) REFERENCES rollouts ON DELETE CASCADE
);
CREATE INDEX log_lines_by_machine ON log_lines (environment, node_set, version, machine, sequence);
