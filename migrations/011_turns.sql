-- +goose Up
-- Jobs and rollouts can wait their turn, so a node set may have several that are active.
DROP INDEX one_active_rollout;
CREATE INDEX active_rollouts ON rollouts (environment, node_set) WHERE phase IN ('waiting', 'running', 'paused');
CREATE INDEX past_rollouts ON rollouts (environment, node_set, version) WHERE NOT is_job;
