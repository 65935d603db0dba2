package store

import (
	"context"
	"encoding/json"

	"github.com/pressly/goose/v3"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
	"rollcall/domain/notification"
	"rollcall/domain/rollout"
)

// linesPerMasking keeps each write short.
const linesPerMasking = 500

func (t *tx) ShippedSecrets(ctx context.Context, set document.Key) (map[string]int, error) {
	shipped, err := all(ctx, t, fromJSON[state.Frozen], `SELECT DISTINCT frozen FROM rollouts`+ofSet, set.Environment, set.Name)
	newest := map[string]int{}
	for _, frozen := range withLive(shipped) {
		for name, version := range frozen.Secrets {
			newest[name] = max(newest[name], version)
		}
	}
	return newest, err
}

func settingOf(set document.Key, name string) string {
	return name + " " + set.Environment + "/" + set.Name
}

func (t *tx) PastSecrets(ctx context.Context, set document.Key) ([]byte, error) {
	return setting[[]byte](ctx, t, settingOf(set, "past secrets"))
}

func (t *tx) PutPastSecrets(ctx context.Context, set document.Key, sealed []byte) error {
	return t.putSetting(ctx, settingOf(set, "past secrets"), sealed)
}

func (t *tx) Scrubbed(ctx context.Context, key document.Key) (bool, error) {
	return setting[bool](ctx, t, settingOf(key, "scrubbed"))
}

func (t *tx) SetScrubbed(ctx context.Context, key document.Key) error {
	return t.putSetting(ctx, settingOf(key, "scrubbed"), true)
}

func (t *tx) MaskLog(ctx context.Context, set document.Key, version, after int, mask func(string) string) (last int, _ error) {
	lines, err := t.pageOfLines(ctx, examinedBytes, linesPerMasking, `log_lines`+ofRollout+` AND sequence > $4 ORDER BY sequence`,
		set.Environment, set.Name, version, after)
	if err != nil {
		return 0, err
	}
	var changed []rollout.Line
	for _, line := range lines {
		last = line.Sequence
		if task, text := mask(line.Task), mask(line.Text); task != line.Task || text != line.Text {
			changed = append(changed, rollout.Line{Sequence: line.Sequence, Task: task, Text: text})
		}
	}
	return last, each(ctx, t, `UPDATE log_lines SET task = $5, text = $6`+ofRollout+` AND sequence = $4`, changed,
		func(l rollout.Line) []any {
			return []any{set.Environment, set.Name, version, l.Sequence, l.Task, l.Text}
		})
}

func (t *tx) MaskMessages(ctx context.Context, set document.Key, mask func(string) string) error {
	inJSON := func(details string) (string, error) { return maskFields(details, mask, "message", "reason") }
	for _, place := range []textColumn{
		{table: "machines", column: "message", version: "0", name: "name", like: "_%", mask: func(text string) (string, error) { return mask(text), nil }},
		{table: "rollouts", column: "details", version: "version", name: "''", like: "%", mask: inJSON},
		{table: "rollout_machines", column: "details", version: "version", name: "name", like: `%"message"%`, mask: inJSON},
	} {
		if err := place.rewrite(ctx, t, set); err != nil {
			return err
		}
	}
	return t.maskDeliveries(ctx, set, mask)
}

// textColumn is a place that quotes runs. Within a node set, the expressions version and name tell its rows apart.
type textColumn struct {
	table, column, version, name string
	// like picks the rows that are worth reading.
	like string
	mask func(string) (string, error)
}

func (c textColumn) rewrite(ctx context.Context, t *tx, set document.Key) error {
	type row struct {
		version    int
		name, text string
	}
	rows, err := all(ctx, t, func(r *row) []any { return []any{&r.version, &r.name, &r.text} },
		`SELECT `+c.version+`, `+c.name+`, `+c.column+` FROM `+c.table+ofSet+` AND `+c.column+` LIKE $3`, set.Environment, set.Name, c.like)
	update := `UPDATE ` + c.table + ` SET ` + c.column + ` = $5` + ofSet + ` AND ` + c.version + ` = $3 AND ` + c.name + ` = $4`
	for _, r := range rows {
		masked, err := c.mask(r.text)
		if err == nil && masked != r.text {
			err = t.exec(ctx, update, set.Environment, set.Name, r.version, r.name, masked)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// maskFields masks some fields of a JSON object, and keeps the others as they are.
func maskFields(object string, mask func(string) string, names ...string) (string, error) {
	var fields map[string]json.RawMessage
	err := json.Unmarshal([]byte(object), &fields)
	for _, name := range names {
		var text string
		if json.Unmarshal(fields[name], &text) != nil || mask(text) == text {
			continue
		}
		fields[name], _ = json.Marshal(mask(text)) // any string can be encoded
		encoded, err := json.Marshal(fields)
		if err != nil {
			return "", err
		}
		object = string(encoded)
	}
	return object, err
}

func (t *tx) maskDeliveries(ctx context.Context, set document.Key, mask func(string) string) error {
	var args params
	query := `SELECT details FROM deliveries WHERE ` + args.contains("details", `"`+set.Name+`"`)
	deliveries, err := all(ctx, t, fromJSON[notification.Delivery], query, args...)
	for _, delivery := range deliveries {
		if message := &delivery.Message; message.Environment == set.Environment && message.NodeSet == set.Name && mask(message.Reason) != message.Reason {
			message.Text, message.Reason = mask(message.Text), mask(message.Reason)
			if err := t.UpdateDelivery(ctx, delivery); err != nil {
				return err
			}
		}
	}
	return err
}

// Compact rewrites a SQLite database, so that its files keep nothing of rows that were changed or deleted.
func (s *Store) Compact(ctx context.Context) error {
	if s.dialect != goose.DialectSQLite3 {
		return nil
	}
	_, err := s.writer.ExecContext(ctx, `VACUUM; PRAGMA wal_checkpoint(TRUNCATE)`)
	return err
}
