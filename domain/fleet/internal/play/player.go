package play

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/secret"
	"rollcall/domain/value"
)

// Claim is what a player may do with the engine's claim on a rollout.
type Claim interface {
	// Write changes stored state only while the claim holds.
	Write(ctx context.Context, change func(context.Context, state.Tx, *state.Record) error) error
	Log(line rollout.Line)
	// Deadline is when Ansible must be dead, unless a later call returns a later one.
	Deadline() time.Time
	// Lapse gives the claim up, since a run was stopped at its deadline.
	Lapse()
}

// Player makes the runs of one rollout, one at a time. Call Rest after the last.
type Player struct {
	*Core
	set   document.Key
	claim Claim
	// Frozen is what the next run ships.
	Frozen state.Frozen
	// Policy has the time limits of the next run.
	Policy document.Policy
	// Rehearsing keeps the player from storing host keys and facts. Its later runs get the facts from unkeptFacts.
	Rehearsing  bool
	unkeptFacts map[string][]byte

	// series are by the name of their first playbook. The outdated ones are yet to be closed, which no transaction should wait for.
	series   map[string]*series
	outdated []*series
	// surveyed is set once a run has looked through several playbooks.
	surveyed bool
	// gathered is set once a run has asked other hosts for their facts.
	gathered bool
	// openedVaults has the text of each ciphertext that an earlier run opened.
	openedVaults sync.Map
	// passwords are those among a job's parameters.
	passwords value.Map
	// openedKeys has each lockedKey as ssh reads it.
	openedKeys sync.Map
}

// NewPlayer returns one for a node set's rollout.
func (c *Core) NewPlayer(set document.Key, claim Claim) *Player {
	return &Player{Core: c, set: set, claim: claim, unkeptFacts: map[string][]byte{}, series: map[string]*series{}}
}

// Play is playbooks to run on some machines. A machine that is not in the revision must be retiring.
type Play struct {
	Revision  *revision.Revision
	Playbooks []revision.Playbook
	Machines  []string
	Job       *rollout.Job // nil in a rollout
}

// Prepared is all that the runner needs, secrets included.
type Prepared struct {
	rollout.Run
	// Watch, if it is set, gets the details of tasks and the facts, masked.
	Watch  func(rollout.Event)
	masker *secret.Masker
	series *series
}

// Prepare builds a run from the frozen revision and the current credentials. It
// returns a fault if the run cannot take place, before any machine is touched.
func (p *Player) Prepare(ctx context.Context, asked Play) (Prepared, error) {
	run := rollout.Run{Environment: p.set.Environment, NodeSet: p.set.Name, Playbooks: asked.Playbooks, Limit: asked.Machines, Deadline: p.claim.Deadline}
	if len(asked.Playbooks) == 0 {
		return Prepared{Run: run}, nil
	}
	if err := p.config.Runner.Check(); err != nil {
		return Prepared{}, fault.New(fault.Conflict, "No playbook can run: %v", err)
	}
	for _, playbook := range asked.Playbooks {
		if playbook.Problem != "" {
			return Prepared{}, fault.New(fault.Conflict, "Playbook %s cannot run: %s", playbook.Name, playbook.Problem)
		}
	}
	run.Exact, run.Survey, run.TaskTimeout = asked.Revision.Exact, !p.surveyed, p.Policy.TaskTimeout.Duration
	if asked.Job != nil {
		run.Check, run.Tags, run.ExtraVars = asked.Job.Check, asked.Job.Tags, asked.Job.ExtraVars
	}
	// What has not been approved must not act, and a rehearsal comes before approval.
	run.Rehearsal, run.Restrained = p.Rehearsing, p.Rehearsing && p.Policy.NeedsApproval()
	if err := p.addParameters(asked.Job, &run); err != nil {
		return Prepared{}, err
	}
	var withVaults []string
	s, err := permit.View(ctx, p.config.Store, "prepare a run", p.set, func(tx state.Tx) (*series, error) {
		s, err := p.seriesFor(ctx, tx, asked)
		if err != nil {
			return nil, err
		}
		if err := p.addBatch(ctx, tx, s, &run); err != nil {
			return nil, err
		}
		withVaults, err = furtherVaults(ctx, tx, s.stage, asked, &run)
		return s, err
	})
	if err != nil {
		return Prepared{}, err
	}
	secrets := slices.Concat(s.frozen.All(), s.current.All(), p.openVaults(&run, s.vaultPasswords, asked.Revision.Exact))
	for _, text := range withVaults {
		secrets = append(secrets, p.secretsInText(text, s.vaultPasswords)...)
	}
	if secrets, err = p.allSecrets(ctx, p.set, asked.Machines, secrets...); err != nil {
		return Prepared{}, err
	}
	return Prepared{Run: run, masker: p.hiding(secrets), series: s}, nil
}

// addBatch gives a run what its series shares, and what must be as of now.
func (p *Player) addBatch(ctx context.Context, tx state.Tx, s *series, run *rollout.Run) error {
	for _, name := range run.Limit {
		if err := s.lacking[name]; err != nil {
			return err
		}
	}
	if err := p.refresh(ctx, tx, s, run.Limit); err != nil {
		return err
	}
	run.Inventory, run.Logins, run.Facts = s.shared.Inventory, s.shared.Logins, s.shared.Facts
	run.Supplies, run.Origin, run.InventoryFiles = s.shared.Supplies, s.shared.Origin, s.shared.InventoryFiles
	if err := errors.Join(p.addAddressKeys(ctx, tx, run), p.addHolds(ctx, tx, s, run)); err != nil {
		return err
	}
	p.addGathering(s.stage, run)
	return nil
}

// Run starts Ansible, logs what it does, and keeps host keys and facts. With no playbook, every machine is done at once.
func (p *Player) Run(ctx context.Context, run Prepared) (*rollout.Tally, error) {
	var tally rollout.Tally
	if len(run.Playbooks) == 0 {
		for _, name := range run.Limit {
			tally.Add(rollout.Event{Type: rollout.EventMatched, Machine: name})
			tally.Add(rollout.Event{Type: rollout.EventFinished, Machine: name})
		}
		return &tally, nil
	}
	p.gathered = p.gathered || len(run.Gather) > 0
	p.surveyed = p.surveyed || len(run.Playbooks) > 1
	run.Supplies = p.onRepositoryVaults(run.Supplies, func(found []string) error {
		secrets, err := p.allSecrets(ctx, p.set, run.Limit, found...)
		if err == nil {
			run.masker = p.hiding(secrets) // no event comes while a repository is checked out
		}
		return err
	})
	running, stop := p.withinBatchTimeout(ctx)
	defer stop()
	err := p.start(running, run, func(event rollout.Event) {
		switch event.Type {
		case rollout.EventHostKey, rollout.EventAddressKey:
			p.markStale(event.Machine)
			if !p.Rehearsing {
				p.pin(ctx, event)
			}
			return
		case rollout.EventFacts:
			p.markStale(event.Machine)
			if p.Rehearsing {
				p.unkeptFacts[event.Machine] = []byte(event.Text)
			} else {
				p.saveFacts(ctx, event.Machine, event.Text, run.masker)
			}
			run.show(event)
			return
		case rollout.EventDetail:
			run.show(event)
			return
		case rollout.EventResult, rollout.EventOutput:
			event.Task, event.Text = run.masker.Replace(event.Task), run.masker.Replace(event.Text)
			p.claim.Log(rollout.Line{At: p.config.Now(), Machine: event.Machine, Task: event.Task, Status: event.Status, Text: event.Text})
		default:
		}
		tally.Add(event)
	})
	if errors.Is(err, rollout.ErrLapsed) {
		p.claim.Lapse() // though it may have been renewed since: the machines have not failed, and are run again
	}
	if err != nil && ctx.Err() == nil {
		err = cmp.Or(context.Cause(running), err)
		tally.Stop(run.masker.Replace(fault.Words(err)))
		p.claim.Log(rollout.Line{At: p.config.Now(), Text: tally.Complaint()})
	}
	return &tally, err
}

// show passes an event on to Watch. Facts need no mask: they only name values that masked texts have.
func (run Prepared) show(event rollout.Event) {
	if run.Watch == nil {
		return
	}
	if event.Detail != nil {
		event.Task, event.Text = run.masker.Replace(event.Task), run.masker.Replace(event.Text)
		event.Detail.Rewrite(run.masker.Replace)
	}
	run.Watch(event)
}

func (p *Player) withinBatchTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := p.Policy.BatchTimeout
	if limit.Duration == 0 {
		return context.WithCancel(ctx)
	}
	cause := fmt.Errorf("the batch took longer than the %s that rollout.batchTimeout allows; see in the log what it was waiting for, or raise that", limit)
	return context.WithTimeoutCause(ctx, limit.Duration, cause)
}

// RunnerProblem returns why no playbook can run on this server, with the remedy, or nil.
func (s *Service) RunnerProblem() error { return s.config.Runner.Check() }
