-- +goose Up
-- What was last read of each playbook that is kept in Git.
CREATE TABLE playbook_commits (
    playbook   TEXT PRIMARY KEY,
    source_key TEXT NOT NULL, -- the repository, ref and paths that it was read for
    details    TEXT NOT NULL, -- JSON
    read_at    BIGINT NOT NULL
);

CREATE TABLE facts (
    environment TEXT NOT NULL,
    name        TEXT NOT NULL,
    gathered_at BIGINT NOT NULL,
    terms       TEXT NOT NULL, -- "name=value" in lower case, a line each, masked
    shown       TEXT NOT NULL, -- JSON, masked
    sealed      BYTEA NOT NULL, -- what runs get
    PRIMARY KEY (environment, name),
    FOREIGN KEY (environment, name) REFERENCES machines ON DELETE CASCADE
);

-- The pinned keys of hosts that are no machine, such as jump hosts.
CREATE TABLE address_keys (
    environment TEXT NOT NULL,
    address     TEXT NOT NULL,
    host_key    TEXT NOT NULL,
    pinned_at   BIGINT NOT NULL,
    PRIMARY KEY (environment, address)
);
