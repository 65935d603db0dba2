-- +goose Up
CREATE TABLE trigger_states (
    environment TEXT NOT NULL,
    node_set    TEXT NOT NULL,
    due         BOOLEAN NOT NULL,
    stalled     BOOLEAN NOT NULL,
    details     TEXT NOT NULL, -- JSON
    PRIMARY KEY (environment, node_set)
);
CREATE INDEX due_triggers ON trigger_states (environment, node_set) WHERE due;

CREATE TABLE image_tags (
    stream      TEXT NOT NULL,
    name        TEXT NOT NULL,
    next_lookup BIGINT NOT NULL, -- 0 for a tag that follows no registry
    details     TEXT NOT NULL, -- JSON
    PRIMARY KEY (stream, name)
);
CREATE INDEX followed_tags ON image_tags (next_lookup) WHERE next_lookup > 0;

CREATE TABLE tag_moves (
    stream   TEXT NOT NULL,
    tag      TEXT NOT NULL,
    number   BIGINT NOT NULL,
    ref      TEXT NOT NULL,
    via      TEXT NOT NULL,
    author   TEXT NOT NULL,
    moved_at BIGINT NOT NULL,
    PRIMARY KEY (stream, tag, number),
    FOREIGN KEY (stream, tag) REFERENCES image_tags ON DELETE CASCADE
);

CREATE TABLE webhooks (
    name   TEXT PRIMARY KEY,
    sealed BYTEA NOT NULL
);

CREATE TABLE deliveries (
    webhook      TEXT NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    number       BIGINT NOT NULL,
    next_attempt BIGINT NOT NULL, -- 0 once it is over
    details      TEXT NOT NULL, -- JSON
    PRIMARY KEY (webhook, number)
);
CREATE INDEX pending_deliveries ON deliveries (next_attempt) WHERE next_attempt > 0;
