-- +goose Up
CREATE TABLE repositories (
    name    TEXT PRIMARY KEY,
    due_at  BIGINT NOT NULL,
    details TEXT NOT NULL -- JSON
);

-- The documents that come from a repository. A released one may have been deleted since.
CREATE TABLE holdings (
    kind        TEXT NOT NULL,
    environment TEXT NOT NULL,
    name        TEXT NOT NULL,
    repository  TEXT NOT NULL REFERENCES repositories ON DELETE CASCADE,
    file        TEXT NOT NULL,
    only_hosts  BOOLEAN NOT NULL,
    released    BOOLEAN NOT NULL,
    PRIMARY KEY (kind, environment, name)
);
CREATE INDEX repository_holdings ON holdings (repository);

ALTER TABLE document_versions ADD COLUMN from_commit TEXT; -- JSON
