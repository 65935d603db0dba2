-- +goose Up
ALTER TABLE users ADD COLUMN disabled BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE users ADD COLUMN email TEXT NOT NULL DEFAULT '';
ALTER TABLE users ADD COLUMN mail_off BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE users ADD COLUMN reset_hash TEXT NOT NULL DEFAULT '';
ALTER TABLE users ADD COLUMN reset_until BIGINT NOT NULL DEFAULT 0;

ALTER TABLE audit_entries ADD COLUMN via TEXT NOT NULL DEFAULT '';

ALTER TABLE appointments ADD COLUMN orphaned BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE appointments ADD COLUMN last_run BIGINT NOT NULL DEFAULT 0;
ALTER TABLE appointments ADD COLUMN failed_run BIGINT NOT NULL DEFAULT 0;
-- The configured token and Rollcall itself act without being users.
UPDATE appointments SET orphaned = TRUE WHERE author NOT IN (SELECT name FROM users) AND author NOT IN ('admin', 'Rollcall');

-- Mail shares the webhooks' queue, so a delivery need not have a webhook.
DROP INDEX pending_deliveries;
ALTER TABLE deliveries RENAME TO webhook_deliveries;
CREATE TABLE deliveries (
    webhook      TEXT NOT NULL, -- or the channel of mail
    number       BIGINT NOT NULL,
    next_attempt BIGINT NOT NULL, -- 0 once it is over
    details      TEXT NOT NULL, -- JSON
    PRIMARY KEY (webhook, number)
);
INSERT INTO deliveries SELECT webhook, number, next_attempt, details FROM webhook_deliveries;
DROP TABLE webhook_deliveries;
CREATE INDEX pending_deliveries ON deliveries (next_attempt) WHERE next_attempt > 0;
