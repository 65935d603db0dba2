package play

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/pace"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

const (
	probesAtOnce = 256
	// probeAgainAfter spaces the attempts on a service that is still starting.
	probeAgainAfter = 500 * time.Millisecond
)

// RunCheck tries one check on the machines that have no complaint yet, and adds those that it has.
func (p *Player) RunCheck(ctx context.Context, check document.Check, shipped *revision.Revision, names []string, complaints map[string]string) error {
	hosts := revisions.HostsNamed(shipped.Inventory, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return complaints[name] != "" }))
	try := p.probe
	if check.Playbook != "" {
		try = p.playCheck
	}
	failures, err := try(ctx, check, shipped, hosts)
	if err != nil || ctx.Err() != nil {
		return errors.Join(err, context.Cause(ctx))
	}
	for i, host := range hosts {
		line := rollout.Line{At: p.config.Now(), Machine: host.Name, Task: check.String(), Status: rollout.StatusOK}
		if failures[i] != nil {
			line.Status, line.Text = rollout.StatusFailed, fault.Words(failures[i])
			complaints[host.Name] = fmt.Sprintf("%s: %s", check, line.Text)
		}
		p.claim.Log(line)
	}
	return nil
}

// probe returns for each host why it did not pass an HTTP or TCP check in time, or nil.
func (p *Player) probe(ctx context.Context, check document.Check, shipped *revision.Revision, hosts []*inventory.Host) ([]error, error) {
	attempt := p.config.Prober.TCP
	if check.HTTP != "" {
		attempt = p.config.Prober.HTTP
	}
	failures := make([]error, len(hosts))
	var group errgroup.Group
	group.SetLimit(probesAtOnce)
	for i, host := range hosts {
		vars := shipped.Inventory.Vars(host)
		target, err := check.Target(host.Name, state.AddressOf(host, vars), func(name string) (string, bool) {
			variable, found := inventory.Find(vars, name)
			return variable.Value.Text(), found && variable.Secret == nil
		})
		failures[i] = err
		if err == nil {
			group.Go(func() error {
				failures[i] = persist(ctx, check, func(ctx context.Context) error { return attempt(ctx, target) })
				return nil
			})
		}
	}
	return failures, group.Wait()
}

// persist repeats an attempt until it passes or the check's time is up, and then returns the last real failure.
func persist(ctx context.Context, check document.Check, attempt func(context.Context) error) (failure error) {
	ctx, stop := context.WithTimeout(ctx, check.Timeout.Or(document.DefaultCheckTimeout))
	defer stop()
	failure = errors.New("there was no answer in time")
	pace.Repeat(ctx, probeAgainAfter, func() {
		if err := attempt(ctx); err == nil {
			failure = nil
			stop()
		} else if ctx.Err() == nil {
			failure = err
		}
	})
	return failure
}

// playCheck runs a check's playbook once, since a playbook has its own ways to wait and retry.
func (p *Player) playCheck(ctx context.Context, check document.Check, shipped *revision.Revision, hosts []*inventory.Host) ([]error, error) {
	if len(hosts) == 0 {
		return nil, nil
	}
	playbook, err := p.checkPlaybook(ctx, shipped, check.Playbook)
	if err != nil {
		return nil, err
	}
	asked := Play{Revision: shipped, Playbooks: []revision.Playbook{playbook}}
	for _, host := range hosts {
		asked.Machines = append(asked.Machines, host.Name)
	}
	run, err := p.Prepare(ctx, asked)
	if fault.IsRefusal(err) {
		return slices.Repeat([]error{err}, len(hosts)), nil
	} else if err != nil {
		return nil, err
	}
	ctx, stop := context.WithTimeout(ctx, check.Timeout.Or(document.DefaultCheckTimeout))
	defer stop()
	tally, _ := p.Run(ctx, run) // a run that is cut short leaves its machines unfinished
	failures := make([]error, len(hosts))
	for i, host := range hosts {
		if state, message := tally.Outcome(host.Name); !state.Finished() {
			failures[i] = errors.New(message)
		}
	}
	return failures, nil
}

// checkPlaybook falls back on the current revision, because a rollback's policy is newer than what it ships.
func (p *Player) checkPlaybook(ctx context.Context, shipped *revision.Revision, name string) (revision.Playbook, error) {
	current, err := permit.View(ctx, p.config.Store, "read a check", p.set, func(tx state.Tx) (*revision.Revision, error) {
		return p.revisions.Saved(ctx, tx, p.set)
	})
	if err != nil {
		return revision.Playbook{}, err
	}
	for _, playbook := range slices.Concat(shipped.CheckPlaybooks, current.CheckPlaybooks) {
		if playbook.Name == name {
			return playbook, nil
		}
	}
	return revision.Playbook{Name: name, Problem: "it is no check of the node set any more; start a new rollout"}, nil
}
