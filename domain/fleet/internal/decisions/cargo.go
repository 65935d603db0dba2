package decisions

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// cargo is the revision that an action ships, read from where History.SourceOf says.
type cargo struct {
	source   rollout.Source
	frozen   state.Frozen
	revision *revision.Revision
	// from is the version of the rollout that it is taken from, if any.
	from int
	// live has, if that is what ships, the revision of each machine that has one.
	live map[string]*cargo
	// touched, if set, is all that an automatic rollback has to restore. It has no
	// canary, so it must not bring other machines what they have never had.
	touched map[string]bool
	// poolChanges is how a pool differs from what was last shipped to it.
	poolChanges []revision.Change
	// playbookWriters have saved a job's playbook since it was last approved.
	playbookWriters []string
	// blobs has a revision that is not stored yet.
	blobs blob.Batch
}

// of returns what one machine gets, which may be nil.
func (c *cargo) of(name string) *cargo {
	if c.source == rollout.ShipsLive {
		return c.live[name]
	}
	return c
}

func (c *Core) loadCargo(ctx context.Context, tx state.Tx, st *standing, o Order) (_ *cargo, err error) {
	scheduled := slices.ContainsFunc(o.Causes, func(cause rollout.Cause) bool { return cause.Type == rollout.CauseSchedule })
	load := &cargo{source: st.SourceOf(o.Kind, o.Job, scheduled), frozen: st.frozen, revision: st.saved, blobs: blob.Batch{}}
	switch {
	case load.source == rollout.ShipsLive || o.waited != nil || o.byRunner():
		err = c.loadLive(ctx, tx, st, load)
	case load.source == rollout.ShipsEarlier:
		err = c.loadEarlier(ctx, tx, st, o, load)
	case load.source == rollout.ShipsGood:
		err = c.loadGood(ctx, tx, st, o, load)
	case o.Unsaved != nil:
		err = load.replace(o.Unsaved)
	}
	if err != nil {
		return nil, err
	}
	if o.Job != nil {
		return load, c.loadPlaybook(ctx, tx, st, o, load)
	}
	if load.revision.Pool != nil && load.source != rollout.ShipsLive {
		err = c.comparePools(ctx, tx, st, load)
	}
	return load, err
}

// replace has the cargo ship a revision that is not stored.
func (c *cargo) replace(compiled *revision.Revision) error {
	head, err := revisions.Encode(compiled, c.blobs)
	if head.Revision == c.frozen.Revision {
		clear(c.blobs)
	}
	c.revision, c.frozen.Revision = compiled, head.Revision
	return err
}

func (c *Core) loadLive(ctx context.Context, tx state.Tx, st *standing, load *cargo) error {
	found, err := c.findLive(ctx, tx, st)
	if err != nil {
		return err
	}
	load.source, load.live = rollout.ShipsLive, map[string]*cargo{}
	for i, live := range found {
		own := &cargo{frozen: live.frozen, from: live.version}
		if own.revision, err = c.revisions.Read(ctx, tx, live.frozen.Revision); err != nil {
			return err
		}
		for _, name := range live.machines {
			load.live[name] = own
		}
		if i == 0 {
			load.frozen, load.revision = own.frozen, own.revision
		} else {
			load.frozen.Live = append(load.frozen.Live, own.frozen)
		}
	}
	return nil
}

// loadGood falls back on a pool's last trial, and for one that has had no success at all on what is saved.
func (c *Core) loadGood(ctx context.Context, tx state.Tx, st *standing, o Order, load *cargo) error {
	if st.saved.Pool == nil {
		if o.Machine != "" && st.named[o.Machine] != nil {
			return fault.New(fault.Conflict, "%s is a listed node; only the VMs of a pool can be replaced.", o.Machine)
		}
		return pools.ErrNoPool(st.set)
	}
	proven := st.Trial
	if end := st.End(); end != nil {
		proven = end.Last
	}
	if proven != nil {
		if err := c.loadAdapted(ctx, tx, st, o, st.record(proven.Version), load); err != nil || load.revision.Pool != nil {
			return err
		}
	}
	*load = cargo{source: rollout.ShipsSaved, frozen: st.frozen, revision: st.saved, blobs: blob.Batch{}}
	if o.Replicas == nil {
		return nil
	}
	scaled := *st.saved
	scaled.Pool = scaled.Pool.Scaled(*o.Replicas)
	return load.replace(&scaled)
}

func (c *Core) loadEarlier(ctx context.Context, tx state.Tx, st *standing, o Order, load *cargo) error {
	target, err := c.rollbackTarget(ctx, tx, st, o)
	if err != nil {
		return err
	}
	if o.Failed != nil {
		if load.touched, err = touchedBy(ctx, tx, append(slices.Clip(st.Beyond), &o.Failed.Rollout)); err != nil {
			return err
		}
	}
	return c.loadAdapted(ctx, tx, st, o, target, load)
}

// loadAdapted takes an earlier rollout's revision with what must not go back with it: secret
// values that have been rotated, a pool's size as it was last scaled, and a wish to keep its disks.
func (c *Core) loadAdapted(ctx context.Context, tx state.Tx, st *standing, o Order, earlier *state.Record, load *cargo) error {
	adapted, err := revisions.Decode(ctx, tx, earlier.Frozen.Revision)
	if err != nil {
		return err
	}
	load.from, load.frozen = earlier.Version, earlier.Frozen
	load.frozen.Secrets, load.frozen.Live = maps.Clone(load.frozen.Secrets), nil
	if !o.EarlierSecrets {
		if err := c.rotateSecrets(ctx, tx, adapted, load.frozen.Secrets); err != nil {
			return err
		}
	}
	if adapted.Pool == nil || st.saved.Pool == nil {
		return load.replace(adapted)
	}
	replicas, err := c.replicasFor(ctx, tx, st, earlier.Version, adapted.Pool.Replicas)
	if err != nil {
		return err
	}
	adapted.Pool = adapted.Pool.Scaled(*cmp.Or(o.Replicas, &replicas))
	if st.saved.Pool.DataDisks != document.DisksDelete {
		adapted.Pool.DataDisks = st.saved.Pool.DataDisks
	}
	return load.replace(adapted)
}

// replicasFor returns the count with which a rollout's revision ships again. A scaling that did not succeed can only raise it: when in doubt, keep.
func (c *Core) replicasFor(ctx context.Context, tx state.Tx, st *standing, version, replicas int) (int, error) {
	for _, scaling := range []*rollout.Rollout{st.Scaling, st.Resizing} {
		if scaling == nil || scaling.Version <= version {
			continue
		}
		scaled, err := c.revisions.Read(ctx, tx, st.record(scaling.Version).Frozen.Revision)
		if err != nil {
			return 0, err
		}
		if scaling.Phase == rollout.Succeeded || scaled.Pool.Replicas > replicas {
			replicas = scaled.Pool.Replicas
		}
	}
	return replicas, nil
}

// comparePools finds what changes for a pool as a whole, since its last rollout that began.
func (c *Core) comparePools(ctx context.Context, tx state.Tx, st *standing, load *cargo) error {
	for _, last := range slices.Backward(st.records) {
		if !last.Begun() || last.Kind() == rollout.KindCorrection {
			continue
		}
		before, err := c.revisions.Read(ctx, tx, last.Frozen.Revision)
		if err == nil && before.Pool != nil {
			load.poolChanges = plans.PoolChanges(before, load.revision)
		}
		return err
	}
	return nil
}

// explain says what ships, and why.
func (c *cargo) explain(st *standing, o Order) string {
	switch {
	case o.Job != nil && o.Job.Probe:
		return "It only signs in, and ships nothing."
	case c.source == rollout.ShipsLive && o.Job != nil && o.Job.Template != "":
		return "Each machine's live revision is used, and no saved change that is not rolled out." + c.explainLivePlaybook(st.saved)
	case c.source == rollout.ShipsLive && o.Kind == rollout.KindJob && st.RolledBack:
		return "Each machine's live revision is used, since the saved one has been rolled back."
	case c.source == rollout.ShipsLive:
		return "Each machine's live revision is used, and no saved change that is not rolled out."
	case c.source == rollout.ShipsGood:
		return fmt.Sprintf("It ships the last good revision, as rollout %d left it, and no saved change that is not rolled out.", c.from)
	case c.source == rollout.ShipsEarlier && o.EarlierSecrets:
		return fmt.Sprintf("It ships the revision of rollout %d, with the secret values of that time.", c.from)
	case c.source == rollout.ShipsEarlier:
		return fmt.Sprintf("It ships the revision of rollout %d, with today's secret values.", c.from)
	case o.Kind == rollout.KindJob:
		return "The saved revision is used, with any change that is not rolled out yet."
	case o.Kind == rollout.KindRollout:
		return "It ships the saved revision."
	default:
		return "It ships the saved revision, since no rollout of this pool has succeeded yet."
	}
}

// rotateSecrets gives a revision today's secret values, and notes their versions.
// A Secret that has since lost a value which the revision needs stays as it was.
func (c *Core) rotateSecrets(ctx context.Context, tx state.Tx, compiled *revision.Revision, versions map[string]int) error {
	for name, references := range revisions.SecretReferences(compiled) {
		stored, err := c.library.Current(ctx, tx, document.KindSecret.Key("", name))
		if err != nil {
			return err
		}
		if stored.Document == nil {
			continue
		}
		values := stored.Document.Spec.(*document.Secret).Values
		isGone := func(reference *inventory.SecretRef) bool {
			_, kept := values.Get(reference.Key)
			return !kept
		}
		if slices.ContainsFunc(references, isGone) {
			continue
		}
		versions[name] = stored.Number
		for _, reference := range references {
			current, _ := values.Get(reference.Key)
			reference.Digest = c.config.Keys.Digest(current)
		}
	}
	return nil
}
