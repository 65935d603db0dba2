package store_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fleet"
	"rollcall/domain/notification"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/domain/secret"
	"rollcall/domain/source"
	"rollcall/domain/value"
	"rollcall/store"
)

// site is a service that runs nothing, over a database into which a test writes what runs would have.
type site struct {
	*fleet.Service
	t   *testing.T
	db  *store.Store
	ctx context.Context
	now time.Time
}

func newSite(t *testing.T, db *store.Store) *site {
	master := secret.NewMasterKey()
	s := &site{t: t, db: db, ctx: access.WithActor(t.Context(), access.Actor{Name: "admin", Role: access.Admin}), now: moment}
	s.Service = fleet.New(fleet.Config{
		Store: db, Keys: must(master.Unwrap(master.NewRoot())), Logger: slog.New(slog.DiscardHandler),
		Retention: fleet.Retention{History: time.Hour}, Now: func() time.Time { return s.now },
	})
	return s
}

func (s *site) apply(docs ...string) {
	must(s.Apply(s.ctx, fleet.Import([]source.File{{Name: "test.yaml", Content: []byte(strings.Join(docs, "\n---\n"))}}, dialect.Options{})))
}

func password(name, text string) string {
	return documenttest.YAML("Secret", name, "values: {"+name+": "+text+"}")
}

func webWith(varsFrom string) string {
	return documenttest.YAML("NodeSet", "web", "template: {varsFrom: ["+varsFrom+"]}, nodes: {h1: {}}")
}

func (s *site) store(record *fleet.Record, lines ...rollout.Line) {
	write(s.t, s.db, func(ctx context.Context, tx fleet.Tx) {
		check(errors.Join(tx.PutRollout(ctx, record), tx.AddLines(ctx, &record.Rollout, lines)))
	})
}

func textsOf(lines []rollout.Line) (texts []string) {
	for _, line := range lines {
		texts = append(texts, line.Text)
	}
	return texts
}

func testScrub(t *testing.T, db *store.Store) {
	s := newSite(t, db)
	s.apply(password("adopted", "at-baseline"), webWith("{secret: adopted}"))
	must(s.Baseline(s.ctx, web))
	s.apply(password("db", "never-shipped"), password("other", "of-another-set"), webWith(""))
	s.apply(password("db", "shipped"))
	s.apply(password("db", "after-detaching"), password("adopted", "after-detaching"))

	const text, masked = "at-baseline never-shipped shipped after-detaching of-another-set", "******** ******** ******** after-detaching of-another-set"
	record, lines := newRecord(rollout.Failed), make([]rollout.Line, 600)
	record.Frozen.Secrets, record.Reason, lines[599] = map[string]int{"db": 2}, text, rollout.Line{Task: text, Text: text}
	s.store(record, lines...)
	write(t, db, func(ctx context.Context, tx fleet.Tx) {
		message := notification.Message{Environment: web.Environment, NodeSet: web.Name, Text: text, Reason: text}
		check(errors.Join(
			tx.PutPastSecrets(ctx, web, nil), // as the first release left it
			tx.PutRolloutMachines(ctx, &record.Rollout, []rollout.Machine{{Name: "h1", State: rollout.StateFailed, Message: text}}),
			tx.PutOutcomes(ctx, web.Environment, []fleet.Outcome{{Name: "h1", State: fleet.Failed, Message: text}}),
			tx.PutFacts(ctx, web.Environment, fleet.SealedFacts{Machine: "h1", Sealed: []byte{1}}, fleet.Facts{Values: value.Map{{Name: "a", Value: value.String(text)}}}),
			tx.PutWebhook(ctx, fleet.SealedWebhook{Name: "chat", Sealed: []byte{1}}),
			tx.AddDelivery(ctx, &notification.Delivery{Webhook: "chat", Message: message}, 10)))
	})

	equal(t, must(s.Scrub(t.Context())), true)
	line, shown := must(s.Log(s.ctx, web, 1, fleet.LogQuery{After: 599}))[0], must(s.Rollout(s.ctx, web, 1))
	got := []string{line.Task, line.Text, shown.Reason, shown.Machines[0].Message, must(s.MachineFacts(s.ctx, web.Environment, "h1")).Flat()[0].Value}
	write(t, db, func(ctx context.Context, tx fleet.Tx) {
		sent := must(tx.Deliveries(ctx, "chat", paging.Request{})).Items[0].Message
		got = append(got, must(tx.Machine(ctx, web.Environment, "h1")).Message, sent.Text, sent.Reason)
	})
	equal(t, got, []string{masked, masked, masked, masked, masked, masked, masked, masked})
	equal(t, must(s.Scrub(t.Context())), false)
}

func testPastSecrets(t *testing.T, db *store.Store) {
	s := newSite(t, db)
	s.apply(password("adopted", "at-baseline"), webWith("{secret: adopted}"))
	must(s.Baseline(s.ctx, web))
	s.apply(password("db", "pruned"), webWith("{secret: db}"))
	must(s.Baseline(s.ctx, web))
	s.apply(password("db", "also-replaced"))
	s.apply(password("db", "current"))
	must(s.Baseline(s.ctx, web)) // until which the earlier value is live, and kept
	s.now = s.now.Add(2 * time.Hour)
	check(s.Prune(s.ctx))
	s.store(newRecord(rollout.Succeeded), rollout.Line{Text: "at-baseline pruned also-replaced current"})
	must(s.Scrub(t.Context()))
	equal(t, textsOf(must(s.Log(s.ctx, web, 1, fleet.LogQuery{}))), []string{"******** ******** ******** ********"})
	write(t, db, func(ctx context.Context, tx fleet.Tx) {
		equal(t, must(tx.Versions(ctx, document.KindSecret.Key("", "db"), paging.Request{})).Total, 1)
	})
}

func testDiffs(t *testing.T, db *store.Store) {
	const (
		note = "(Only operators and approvers see the text of a change.)"
		diff = "--- before: /etc/a\n+++ after: a.j2\n@@ -1,2 +1 @@\n--- before: hush\n-hush\n+x\n\n--- before\n+++ after: /etc/b\n@@ -0,0 +1 @@\n+hush"
	)
	s, dryRun := newSite(t, db), newRecord(rollout.Succeeded)
	dryRun.Job = &rollout.Job{Check: true}
	for _, record := range []*fleet.Record{dryRun, newRecord(rollout.Succeeded)} {
		s.store(record, rollout.Line{Machine: "h1", Status: rollout.StatusChanged, Text: diff},
			rollout.Line{Machine: "h1", Status: rollout.StatusChanged, Text: "hush, in no known form"}, rollout.Line{Machine: "h1", Status: rollout.StatusOK, Text: "hush"})
	}
	whole := []string{diff, "hush, in no known form", "hush"}
	for _, test := range []struct {
		grants  string
		version int
		want    []string
		found   int
	}{
		{"viewer:default/web operator:default/db", 1, []string{"/etc/a\n/etc/b\n" + note, note, "hush"}, 1},
		{"viewer:default/web", 2, []string{"/etc/a\n/etc/b\n" + note, whole[1], "hush"}, 2},
		{"operator:default/web", 1, whole, 3},
		{"approver:default", 1, whole, 3},
	} {
		ctx := access.WithActor(t.Context(), access.Actor{Name: "u", Grants: must(access.ParseGrants(test.grants))})
		equal(t, textsOf(must(s.Log(ctx, web, test.version, fleet.LogQuery{}))), test.want)
		equal(t, must(s.SearchLog(ctx, web, test.version, fleet.LogSearch{}, paging.Request{})).Items[2].Text, test.want[0])
		equal(t, must(s.SearchLog(ctx, web, test.version, fleet.LogSearch{Text: "HUSH"}, paging.Request{})).Total, test.found)
	}
}
