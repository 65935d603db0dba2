-- +goose Up
ALTER TABLE trigger_states ADD COLUMN promoted BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX promoted_sets ON trigger_states (environment, node_set) WHERE promoted;
