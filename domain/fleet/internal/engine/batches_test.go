package engine_test

import (
	"context"
	"slices"
	"sync"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

// keeper counts series, and shows each run to a function.
type keeper struct {
	rollout.Runner
	opened, closed int
	see            func(rollout.Run)
}

func (k *keeper) Series() rollout.Series {
	k.opened++
	return k
}

func (k *keeper) Close() { k.closed++ }

func (k *keeper) Run(ctx context.Context, run rollout.Run, report func(rollout.Event)) error {
	k.see(run)
	report(rollout.Event{Type: rollout.EventHostKey, Machine: "h4", Text: "ssh-ed25519 first"})
	return k.Runner.Run(ctx, run, report)
}

func TestBatchesShareASeriesUntilACredentialChanges(t *testing.T) {
	t.Parallel()
	runner := new(keeper)
	f := Start(t, func(config *fleet.Config) { runner.Runner, config.Runner = config.Runner, runner })
	login := func(password string) string {
		return documenttest.YAML(document.KindSecret, "login", "values: {password: "+password+"}")
	}
	f.Save(login("old-one"), documenttest.YAML(document.KindNodeSet, Web,
		"playbooks: [site], template: {ssh: {passwordSecret: login}}, rollout: {batchSize: 1}, nodes: {h1: {}, h2: {}, h3: {}, h4: {}}"))
	var passwords, keys []string
	var series, held []int
	runner.see = func(run rollout.Run) {
		passwords, keys = append(passwords, run.Logins[run.Limit[0]].Password), append(keys, run.Logins["h4"].HostKey)
		series, held = append(series, runner.opened), append(held, len(run.Held))
		switch run.Limit[0] {
		case "h1":
			f.Must(f.HoldMachine(f.Ctx, "", "h1", "repairs"))
		case "h2":
			f.Save(login("new-one"))
		}
	}
	Equal(f, "phase", f.RollOut(Web).Phase, rollout.Succeeded)
	Equal(f, "passwords", passwords, []string{"old-one", "old-one", "new-one", "new-one"})
	Equal(f, "keys of h4", keys, []string{"", "ssh-ed25519 first", "ssh-ed25519 first", "ssh-ed25519 first"})
	Equal(f, "holds", held, []int{0, 1, 1, 1})
	Equal(f, "series", series, []int{1, 1, 2, 2})
	Equal(f, "closed", runner.closed, 2)
}

func TestARolloutRunsOnlyAtTheSiteThatItsNodeSetNamesNow(t *testing.T) {
	t.Parallel()
	sites := []string{document.DefaultSite, "dmz"}
	f := Start(t, func(config *fleet.Config) { config.Sites = sites })
	at := func(site string) string {
		return Hosts(Web, "one", "h1 h2", "rollout: {batchSize: 1}", "runsOn: "+site)
	}
	f.Save(at("dmz"))
	f.During(func(_ context.Context, call Call) {
		if call.Machine == "h1" {
			Equal(f, "machines that a new site changes", Fates(slices.Concat(machinesOf(f.Save(at("far")))...)), []string(nil))
		}
	})
	Equal(f, "states", states(f.RollOut(Web)), []rollout.State{rollout.StateDone, rollout.StatePending})

	ctx, stop := context.WithCancel(f.Ctx)
	var working sync.WaitGroup
	defer working.Wait()
	defer stop()
	working.Go(func() { _ = f.Store.WorkAt(ctx, sites, 1, f.Advance) })
	f.RunUntil(func() bool { return f.Newest(Web).Wait != nil })
	f.Says(f.Newest(Web).Reason, "Waiting for a server that runs far", "--runs far")
	Equal(f, "calls", len(f.Calls()), 1)

	f.Save(at("dmz"))
	f.RunUntil(func() bool { return f.Newest(Web).Phase == rollout.Succeeded })
	f.Have("one", "one")
}

func machinesOf(plan *fleet.Plan) (machines [][]fleet.MachinePlan) {
	for _, set := range plan.NodeSets {
		machines = append(machines, set.Machines)
	}
	return machines
}
