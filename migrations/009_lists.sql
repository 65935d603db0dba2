-- +goose Up
-- Both tables follow from machines, and are written in the same transaction. With
-- them, pages cost the same in any size of fleet.
CREATE TABLE censuses (
    environment TEXT NOT NULL,
    node_set    TEXT NOT NULL,
    state       TEXT NOT NULL,
    total       BIGINT NOT NULL,
    out_of_date BIGINT NOT NULL,
    drifted     BIGINT NOT NULL,
    held        BIGINT NOT NULL,
    unreachable BIGINT NOT NULL,
    PRIMARY KEY (environment, node_set, state)
);

CREATE TABLE search_terms (
    environment TEXT NOT NULL,
    term        BYTEA NOT NULL, -- bytes, so that a prefix is a range in any locale
    name        TEXT NOT NULL,
    PRIMARY KEY (environment, term, name)
);
