package engine_test

import (
	"context"
	"testing"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

// scripted is a runner that plays a function in place of Ansible.
type scripted func(run rollout.Run, report func(rollout.Event))

func (scripted) Check() error { return nil }

func (s scripted) Run(_ context.Context, run rollout.Run, report func(rollout.Event)) error {
	s(run, report)
	return nil
}

func (s scripted) install(config *fleet.Config) { config.Runner = s }

func TestOneFailureUnderSerialIsOneFailure(t *testing.T) {
	t.Parallel()
	f := Start(t, scripted(func(_ rollout.Run, report func(rollout.Event)) {
		report(rollout.Event{Type: rollout.EventResult, Machine: "h1", Status: rollout.StatusChanged})
		report(rollout.Event{Type: rollout.EventResult, Machine: "h2", Status: rollout.StatusFailed, Text: "boom"})
	}).install)
	f.Save(Hosts(Web, "one", "h1 h2 h3", "rollout: {maxFailures: 3}"))
	r := f.RollOut(Web)
	f.Says(r.Reason, "1 machine failed (h2)", "2 more")
	Equal(f, "phase", r.Phase, rollout.Failed)
	Equal(f, "states", states(r), []rollout.State{rollout.StateFailed, rollout.StatePending, rollout.StatePending})
	f.Says(r.Machines[2].Message, "Not reached")
	Equal(f, "machines left to do", len(f.Begin(RollOut).Machines), 3)
}

func TestARunKnowsItsLimitAndTheHoldsOfOtherSets(t *testing.T) {
	t.Parallel()
	var given rollout.Run
	f := Start(t, scripted(func(run rollout.Run, _ func(rollout.Event)) { given = run }).install)
	f.Save(Hosts(Web, "one", "h1", "rollout: {taskTimeout: 90s}"),
		documenttest.YAML(document.KindNodeSet, "db",
			"nodes: {d1: {vars: {ansible_host: db.example.test, ansible_port: 2222}}}"))
	f.Must(f.HoldMachine(f.Ctx, Key(Web).Environment, "d1", "Evidence."))
	f.Do(DryRun)
	Equal(f, "the limit", given.TaskTimeout, 90*time.Second)
	Equal(f, "the holds", given.Held, []rollout.Held{
		{Name: "d1", Reason: "On hold by admin. Evidence.", Addresses: []string{"d1", "db.example.test"}, Port: "2222"},
	})
}

func TestABatchIsStoppedAtItsLimit(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one")
		f.Save(Hosts(Web, "one", "h1 h2", "rollout: {batchSize: 1, taskTimeout: 5m, batchTimeout: 10s}"))
		Equal(f, "machines that the limits put out of date", len(f.Decided(RollOut).Machines), 0)
		f.Save(Hosts(Web, "two", "h1 h2", "rollout: {batchSize: 1, batchTimeout: 10s}"))
		f.During(func(run context.Context, _ Call) { <-run.Done() })
		r := f.RollOut(Web)
		Equal(f, "states", states(r), []rollout.State{rollout.StateFailed, rollout.StatePending})
		f.Says(r.Machines[0].Message, "longer than the 10s that rollout.batchTimeout allows")
	})
}
