package play

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// series is what the runs of the same playbooks share, so that a batch costs what its own machines cost.
type series struct {
	*stage
	asked  Play
	pinned state.Frozen
	// shared has the fields of a run that do not depend on its batch, and the host keys and facts as they were last read.
	shared rollout.Run
	// stale are the machines whose host key, facts or hold may have changed since then.
	stale map[string]bool
	// runs is nil until the first run, and for a runner that keeps nothing.
	runs rollout.Series
}

// seriesFor returns that of the last such play, unless something that it was built from has changed.
func (p *Player) seriesFor(ctx context.Context, tx state.Tx, asked Play) (*series, error) {
	name := asked.Playbooks[0].Name
	if s := p.series[name]; s != nil {
		if holds, err := p.stillHolds(ctx, tx, s, asked); holds || err != nil {
			return s, err
		}
		p.outdated = append(p.outdated, s)
		delete(p.series, name)
	}
	st, err := p.readStage(ctx, tx, asked)
	if err != nil {
		return nil, err
	}
	s := &series{stage: st, asked: asked, pinned: p.Frozen, stale: map[string]bool{}}
	s.shared.Inventory = st.layout(keepsOverridesApart(asked))
	for _, add := range []func(context.Context, state.Tx, *stage, Play, *rollout.Run) error{
		p.addLogins, p.addPlaybooks, p.addOrigin, p.addVaultPasswords, p.addFacts,
	} {
		if err := add(ctx, tx, st, asked, &s.shared); err != nil {
			return nil, err
		}
	}
	p.series[name] = s
	return s, nil
}

func (p *Player) stillHolds(ctx context.Context, tx state.Tx, s *series, asked Play) (bool, error) {
	// A pool's members, and retiring machines, are in the inventory only as of their own batch.
	steady := asked.Revision.Pool == nil && len(s.own) == 1 && len(revisions.HostsNamed(asked.Revision.Inventory, asked.Machines)) == len(asked.Machines)
	if !steady || asked.Revision != s.asked.Revision || !reflect.DeepEqual([]any{asked.Playbooks, asked.Job, p.Frozen}, []any{s.asked.Playbooks, s.asked.Job, s.pinned}) {
		return false, nil
	}
	now, err := p.now(ctx, tx)
	if err != nil || now.Revision != s.todaysHash {
		return false, err
	}
	current, err := p.library.ReadSecrets(ctx, tx, now)
	if err != nil {
		return false, err
	}
	for name := range s.current {
		if err := p.library.LoadSecret(ctx, tx, current, name); err != nil {
			return false, err
		}
	}
	empty, err := p.emptyGroups(ctx, tx)
	return reflect.DeepEqual(current, s.current) && reflect.DeepEqual(empty, s.empty), err
}

// refresh reads again what is stored of a batch's machines, and of the stale ones.
func (p *Player) refresh(ctx context.Context, tx state.Tx, s *series, batch []string) error {
	for _, name := range batch {
		s.stale[name] = true
	}
	names := slices.DeleteFunc(slices.Collect(maps.Keys(s.stale)), func(name string) bool {
		_, isHost := s.shared.Logins[name]
		return !isHost
	})
	stored, err := tx.MachinesNamed(ctx, p.set.Environment, names)
	if err != nil {
		return err
	}
	machines := state.Named(stored)
	for _, name := range names {
		login := s.shared.Logins[name]
		login.HostKey = ""
		delete(s.machines, name)
		if machine := machines[name]; machine != nil {
			s.machines[name], login.HostKey = machine, machine.HostKey
		}
		s.shared.Logins[name] = login
	}
	if s.shared.Facts != nil {
		if err := p.readFacts(ctx, tx, s.stage, names, s.shared.Facts); err != nil {
			return err
		}
	}
	clear(s.stale)
	return nil
}

func (p *Player) markStale(machine string) {
	for _, s := range p.series {
		s.stale[machine] = true
	}
}

// start carries out a run within its series.
func (p *Player) start(ctx context.Context, run Prepared, report func(rollout.Event)) error {
	p.closeOutdated()
	runner, keeps := p.config.Runner.(rollout.SeriesRunner)
	if !keeps || run.series.asked.Revision.Pool != nil {
		return p.config.Runner.Run(ctx, run.Run, report)
	}
	if run.series.runs == nil {
		run.series.runs = runner.Series()
	}
	return run.series.runs.Run(ctx, run.Run, report)
}

// IsReady reports whether the runner keeps anything for further runs.
func (p *Player) IsReady() bool {
	return slices.ContainsFunc(slices.AppendSeq(slices.Clone(p.outdated), maps.Values(p.series)), func(s *series) bool { return s.runs != nil })
}

// Rest ends what was kept ready for further runs, and removes its files.
func (p *Player) Rest() {
	p.outdated = slices.AppendSeq(p.outdated, maps.Values(p.series))
	clear(p.series)
	p.closeOutdated()
}

func (p *Player) closeOutdated() {
	for _, s := range p.outdated {
		if s.runs != nil {
			s.runs.Close()
		}
	}
	p.outdated = nil
}
