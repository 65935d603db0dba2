-- +goose Up
-- The keys are natural.Key of the name, node set and address. The store fills them, and the tables
-- below, for each machine that has none when it opens the database.
ALTER TABLE machines ADD COLUMN name_key TEXT NOT NULL DEFAULT '';
ALTER TABLE machines ADD COLUMN set_key TEXT NOT NULL DEFAULT '';
ALTER TABLE machines ADD COLUMN address_key TEXT NOT NULL DEFAULT '';
CREATE INDEX unindexed_machines ON machines (environment) WHERE name_key = '';

-- A query uses these only if it has their expressions word for word.
CREATE INDEX machines_in_order ON machines (environment, name_key);
CREATE INDEX machines_in_set_order ON machines (environment, set_key, name_key);
CREATE INDEX machines_in_address_order ON machines (environment, address_key, name_key);
CREATE INDEX machines_in_state_order ON machines (environment, (CASE WHEN retired_from = '' THEN result ELSE 'retiring' END), name_key);
CREATE INDEX machines_by_currency ON machines (environment, (CASE WHEN (retired_from = '' AND applied_fingerprint = fingerprint) THEN 1 ELSE 0 END), name_key);
CREATE INDEX drifted_machines ON machines (environment, name_key) WHERE drifted;
CREATE INDEX held_machines ON machines (environment, name_key) WHERE hold IS NOT NULL;
CREATE INDEX unreachable_machines ON machines (environment, name_key) WHERE NOT reachable;

-- A facet is a filter that finds a machine: group:db, label:rack or label:rack=4.
CREATE TABLE machine_facets (
    environment TEXT NOT NULL,
    facet       TEXT NOT NULL,
    name_key    TEXT NOT NULL,
    PRIMARY KEY (environment, facet, name_key)
);

CREATE TABLE facet_censuses (
    environment TEXT NOT NULL,
    facet       TEXT NOT NULL,
    node_set    TEXT NOT NULL,
    total       BIGINT NOT NULL,
    PRIMARY KEY (environment, facet, node_set)
);
