package fleet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// cargo is the revision that an action ships, read from where History.SourceOf says.
type cargo struct {
	source   rollout.Source
	frozen   Frozen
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

func (s *Service) loadCargo(ctx context.Context, tx Tx, st *standing, o order) (_ *cargo, err error) {
	scheduled := slices.ContainsFunc(o.causes, func(cause rollout.Cause) bool { return cause.Type == rollout.CauseSchedule })
	c := &cargo{source: st.SourceOf(o.Kind, o.Job, scheduled), frozen: st.frozen, revision: st.saved, blobs: blob.Batch{}}
	switch {
	case c.source == rollout.ShipsLive || o.waited != nil:
		err = s.loadLive(ctx, tx, st, c)
	case c.source == rollout.ShipsEarlier:
		err = s.loadEarlier(ctx, tx, st, o, c)
	case c.source == rollout.ShipsGood:
		err = s.loadGood(ctx, tx, st, o, c)
	case o.unsaved != nil:
		err = c.replace(o.unsaved)
	}
	if err != nil {
		return nil, err
	}
	if o.Job != nil {
		return c, s.loadPlaybook(ctx, tx, st, o, c)
	}
	if c.revision.Pool != nil && c.source != rollout.ShipsLive {
		err = s.comparePools(ctx, tx, st, c)
	}
	return c, err
}

// replace has the cargo ship a revision that is not stored.
func (c *cargo) replace(compiled *revision.Revision) error {
	head, _, err := encodeRevision(compiled, c.blobs)
	if head.Revision == c.frozen.Revision {
		clear(c.blobs)
	}
	c.revision, c.frozen.Revision = compiled, head.Revision
	return err
}

func (s *Service) loadLive(ctx context.Context, tx Tx, st *standing, c *cargo) error {
	found, err := s.findLive(ctx, tx, st)
	if err != nil {
		return err
	}
	c.source, c.live = rollout.ShipsLive, map[string]*cargo{}
	for i, live := range found {
		own := &cargo{frozen: live.frozen, from: live.version}
		if own.revision, err = s.readRevision(ctx, tx, live.frozen.Revision); err != nil {
			return err
		}
		for _, name := range live.machines {
			c.live[name] = own
		}
		if i == 0 {
			c.frozen, c.revision = own.frozen, own.revision
		} else {
			c.frozen.Live = append(c.frozen.Live, own.frozen)
		}
	}
	return nil
}

// loadGood falls back on a pool's last trial, and for one that has had no success at all on what is saved.
func (s *Service) loadGood(ctx context.Context, tx Tx, st *standing, o order, c *cargo) error {
	if st.saved.Pool == nil {
		if o.Machine != "" && st.named[o.Machine] != nil {
			return fault.New(fault.Conflict, "%s is a listed node; only the VMs of a pool can be replaced.", o.Machine)
		}
		return errNoPool(st.set)
	}
	proven := st.Trial
	if end := st.End(); end != nil {
		proven = end.Last
	}
	if proven != nil {
		if err := s.loadAdapted(ctx, tx, st, o, st.record(proven.Version), c); err != nil || c.revision.Pool != nil {
			return err
		}
	}
	*c = cargo{source: rollout.ShipsSaved, frozen: st.frozen, revision: st.saved, blobs: blob.Batch{}}
	if o.Replicas == nil {
		return nil
	}
	scaled := *st.saved
	scaled.Pool = scaled.Pool.Scaled(*o.Replicas)
	return c.replace(&scaled)
}

func (s *Service) loadEarlier(ctx context.Context, tx Tx, st *standing, o order, c *cargo) error {
	target, err := s.rollbackTarget(ctx, tx, st, o)
	if err != nil {
		return err
	}
	if o.failed != nil {
		if c.touched, err = touchedBy(ctx, tx, append(slices.Clip(st.Beyond), &o.failed.Rollout)); err != nil {
			return err
		}
	}
	return s.loadAdapted(ctx, tx, st, o, target, c)
}

// loadAdapted takes an earlier rollout's revision with what must not go back with it: secret
// values that have been rotated, a pool's size as it was last scaled, and a wish to keep its disks.
func (s *Service) loadAdapted(ctx context.Context, tx Tx, st *standing, o order, earlier *Record, c *cargo) error {
	adapted, err := decodeRevision(ctx, tx, earlier.Frozen.Revision)
	if err != nil {
		return err
	}
	c.from, c.frozen = earlier.Version, earlier.Frozen
	c.frozen.Secrets, c.frozen.Live = maps.Clone(c.frozen.Secrets), nil
	if !o.EarlierSecrets {
		if err := s.rotateSecrets(ctx, tx, adapted, c.frozen.Secrets); err != nil {
			return err
		}
	}
	if adapted.Pool == nil || st.saved.Pool == nil {
		return c.replace(adapted)
	}
	replicas, err := s.replicasFor(ctx, tx, st, earlier.Version, adapted.Pool.Replicas)
	if err != nil {
		return err
	}
	adapted.Pool = adapted.Pool.Scaled(*cmp.Or(o.Replicas, &replicas))
	if st.saved.Pool.DataDisks != document.DisksDelete {
		adapted.Pool.DataDisks = st.saved.Pool.DataDisks
	}
	return c.replace(adapted)
}

// replicasFor returns the count with which a rollout's revision ships again. A scaling that did not succeed can only raise it: when in doubt, keep.
func (s *Service) replicasFor(ctx context.Context, tx Tx, st *standing, version, replicas int) (int, error) {
	for _, scaling := range []*rollout.Rollout{st.Scaling, st.Resizing} {
		if scaling == nil || scaling.Version <= version {
			continue
		}
		scaled, err := s.readRevision(ctx, tx, st.record(scaling.Version).Frozen.Revision)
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
func (s *Service) comparePools(ctx context.Context, tx Tx, st *standing, c *cargo) error {
	for _, last := range slices.Backward(st.records) {
		if !last.Begun() || last.Kind() == rollout.KindCorrection {
			continue
		}
		before, err := s.readRevision(ctx, tx, last.Frozen.Revision)
		if err == nil && before.Pool != nil {
			c.poolChanges = poolChanges(before, c.revision)
		}
		return err
	}
	return nil
}

// explain says what ships, and why.
func (c *cargo) explain(st *standing, o order) string {
	switch {
	case o.Job != nil && o.Job.Probe:
		return "It only signs in, and ships nothing."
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
func (s *Service) rotateSecrets(ctx context.Context, tx Tx, compiled *revision.Revision, versions map[string]int) error {
	for name, references := range secretReferences(compiled) {
		stored, err := s.current(ctx, tx, document.KindSecret.Key("", name))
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
			reference.Digest = s.config.Keys.Digest(current)
		}
	}
	return nil
}

// secretReferences returns every place in a revision that stands for a secret value, by Secret.
func secretReferences(compiled *revision.Revision) map[string][]*inventory.SecretRef {
	references := map[string][]*inventory.SecretRef{}
	layers := slices.Clone(compiled.Inventory.Layers)
	for _, host := range compiled.Inventory.Hosts {
		layers = append(layers, host.Layers...)
	}
	for _, layer := range layers {
		for i, reference := range layer.Secrets {
			references[reference.Secret] = append(references[reference.Secret], &layer.Secrets[i])
		}
	}
	for _, playbook := range playbooksOf(compiled, nil) {
		for _, file := range playbook.Files {
			if file.Secret != nil {
				references[file.Secret.Secret] = append(references[file.Secret.Secret], file.Secret)
			}
		}
	}
	return references
}

// playbooksOf returns all of a revision's playbooks, and then a job's, which may be nil.
func playbooksOf(compiled *revision.Revision, job *revision.Playbook) []revision.Playbook {
	playbooks := slices.Concat(compiled.Playbooks, compiled.CheckPlaybooks)
	for _, further := range []*revision.Playbook{compiled.RemovePlaybook, job} {
		if further != nil {
			playbooks = append(playbooks, *further)
		}
	}
	return playbooks
}
