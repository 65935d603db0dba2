package play

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
	"rollcall/domain/paging"
)

// pastSecrets is every value that a node set's machines may have been given. It only grows, since a value stays on
// a host after its Secret has changed or gone, and after retention has deleted that version. It is stored encrypted.
type pastSecrets struct {
	// Through is the version of each Secret up to which Values has them all. A version
	// saved after the node set let go of its Secret is none of the node set's business.
	Through map[string]int  `json:"through"`
	Values  map[string]bool `json:"values"`

	grown bool
}

func pastSecretsLabel(set document.Key) string {
	return "past secrets of " + set.Name + " in " + set.Environment
}

func (p *pastSecrets) add(values ...string) {
	for _, value := range values {
		if value != "" && !p.Values[value] {
			p.Values[value], p.grown = true, true
		}
	}
}

// allSecrets returns every value that a node set has had, which from now on includes some further ones.
// It also looks at what the named machines were last given or, without names, at all of them.
func (c *Core) allSecrets(ctx context.Context, set document.Key, machines []string, further ...string) ([]string, error) {
	var past *pastSecrets
	err := c.config.Store.View(ctx, func(tx state.Tx) (err error) {
		past, err = c.collectSecrets(ctx, tx, set, machines)
		return err
	})
	if err != nil {
		return nil, err
	}
	past.add(further...)
	if past.grown {
		err = c.config.Store.Update(ctx, func(tx state.Tx) error { return c.keepSecrets(ctx, tx, set, past) })
	}
	return slices.Collect(maps.Keys(past.Values)), err
}

// RememberSecrets is for a change that puts a node set's secrets down as being on its machines, without a run.
func (c *Core) RememberSecrets(ctx context.Context, tx state.Tx, set document.Key) error {
	past, err := c.collectSecrets(ctx, tx, set, nil)
	if err != nil || !past.grown {
		return err
	}
	return c.keepSecrets(ctx, tx, set, past)
}

func (c *Core) storedSecrets(ctx context.Context, tx state.Tx, set document.Key) (*pastSecrets, error) {
	past := &pastSecrets{Through: map[string]int{}, Values: map[string]bool{}}
	sealed, err := tx.PastSecrets(ctx, set)
	if sealed == nil {
		return past, err
	}
	encoded, err := c.config.Keys.Open(pastSecretsLabel(set), sealed)
	if err != nil {
		return nil, err
	}
	return past, json.Unmarshal(encoded, past)
}

// keepSecrets adds to what is stored, which may have grown meanwhile.
func (c *Core) keepSecrets(ctx context.Context, tx state.Tx, set document.Key, found *pastSecrets) error {
	past, err := c.storedSecrets(ctx, tx, set)
	if err != nil {
		return err
	}
	maps.Copy(past.Values, found.Values)
	for name, version := range found.Through {
		past.Through[name] = max(past.Through[name], version)
	}
	encoded, err := json.Marshal(past)
	if err != nil {
		return err
	}
	return tx.PutPastSecrets(ctx, set, c.config.Keys.Seal(pastSecretsLabel(set), encoded))
}

func (c *Core) collectSecrets(ctx context.Context, tx state.Tx, set document.Key, machines []string) (*pastSecrets, error) {
	past, err := c.storedSecrets(ctx, tx, set)
	if err != nil {
		return nil, err
	}
	newest, err := tx.ShippedSecrets(ctx, set)
	if err != nil {
		return nil, err
	}
	now, err := revisions.Pin(ctx, tx, set)
	if err != nil && !fault.Is(err, fault.NotFound) {
		return nil, err
	}
	maps.Copy(newest, now.Secrets)
	applied, err := appliedSecrets(ctx, tx, set, machines)
	if err != nil {
		return nil, err
	}
	// A snapshot knows its values by their digests alone.
	for value := range past.Values {
		for _, digests := range applied {
			delete(digests, c.config.Keys.Digest(value))
		}
	}
	for name := range applied {
		newest[name] = max(newest[name], 0)
	}
	for name, through := range newest {
		if through > past.Through[name] || len(applied[name]) > 0 {
			if err := c.addVersions(ctx, tx, past, name, through, applied[name]); err != nil {
				return nil, err
			}
		}
	}
	return past, nil
}

// addVersions adds a Secret's versions, oldest first, up to a number and for as long as some digests are yet to be found.
func (c *Core) addVersions(ctx context.Context, tx state.Tx, past *pastSecrets, name string, through int, digests map[string]bool) error {
	versions, err := paging.All(func(page paging.Request) (paging.Page[state.Version], error) {
		return tx.Versions(ctx, document.KindSecret.Key("", name), page)
	})
	var values []string
	for _, version := range slices.Backward(versions) {
		if version.Deleted || version.Number <= past.Through[name] {
			continue
		}
		doc, err := c.library.Unseal(version)
		if err != nil {
			return err
		}
		wanted := version.Number <= through
		for _, entry := range doc.Spec.(*document.Secret).Values {
			digest := c.config.Keys.Digest(entry.Value)
			values, wanted = append(values, entry.Value), wanted || digests[digest]
			delete(digests, digest)
		}
		if wanted {
			past.add(values...)
			past.Through[name], past.grown, values = version.Number, true, nil
		}
	}
	return err
}

// appliedSecrets returns the digests of the secret values that machines were last given, by Secret. That
// finds those of a baseline, and those which a machine has brought along from another node set.
func appliedSecrets(ctx context.Context, tx state.Tx, set document.Key, names []string) (map[string]map[string]bool, error) {
	read := func() ([]*state.Machine, error) { return tx.MachinesNamed(ctx, set.Environment, names) }
	if names == nil {
		read = func() ([]*state.Machine, error) { return tx.MachinesOf(ctx, set) }
	}
	machines, err := read()
	if err != nil {
		return nil, err
	}
	var snapshots []state.Snapshot
	for _, machine := range machines {
		if machine.Applied.Host != "" && machine.Applied != machine.Desired {
			snapshots = append(snapshots, machine.Applied)
		}
	}
	applied, err := revisions.ReadSnapshots(ctx, tx, snapshots...)
	digests := map[string]map[string]bool{}
	add := func(ref *inventory.SecretRef) {
		if ref == nil {
			return
		}
		if digests[ref.Secret] == nil {
			digests[ref.Secret] = map[string]bool{}
		}
		digests[ref.Secret][ref.Digest] = true
	}
	for _, machine := range applied {
		for _, variable := range machine.Inventory.Vars(machine.Host) {
			add(variable.Secret)
		}
		for _, playbook := range machine.Playbooks {
			for _, file := range playbook.Files {
				add(file.Secret)
			}
		}
	}
	return digests, err
}

// everySet returns the node sets that exist or have left rollouts behind.
func (c *Core) everySet(ctx context.Context) ([]document.Key, error) {
	return permit.View(ctx, c.config.Store, "read node sets", permit.Anywhere, func(tx state.Tx) ([]document.Key, error) {
		sets, err := tx.SetsWithRollouts(ctx)
		if err != nil {
			return nil, err
		}
		environments, err := tx.Environments(ctx)
		for _, environment := range environments {
			heads, err := tx.NodeSets(ctx, environment)
			if err != nil {
				return nil, err
			}
			for _, head := range heads {
				if !slices.Contains(sets, head.Key) {
					sets = append(sets, head.Key)
				}
			}
		}
		return sets, err
	})
}

// RememberAllSecrets comes before retention deletes the versions and rollouts that tell of them.
func (c *Core) RememberAllSecrets(ctx context.Context) error {
	sets, err := c.everySet(ctx)
	for _, set := range sets {
		if _, err := c.allSecrets(ctx, set, nil); err != nil {
			return err
		}
	}
	return err
}
