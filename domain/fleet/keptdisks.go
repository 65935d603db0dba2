package fleet

import (
	"context"
	"fmt"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
)

// warnOfKeptDisks says which of an edit's new wishes the pool's disks, the spare ones included, cannot follow.
func warnOfKeptDisks(ctx context.Context, tx Tx, d *draft, set *setDraft, before *machineclass.Pool) error {
	if !set.after.Pool.MovesDisks() {
		return nil
	}
	disks, err := tx.SpareDisks(ctx, set.key)
	if err != nil {
		return err
	}
	for _, member := range set.roster.members {
		disks = append(disks, member.Disks)
	}
	known := unmetByKeptDisks(disks, before)
	for _, warning := range unmetByKeptDisks(disks, set.after.Pool) {
		if !slices.Contains(known, warning) {
			d.report.Warnf(d.input.Documents[set.key].At("spec", "pool", "dataDisks"), "%s", warning)
		}
	}
	return nil
}

// unmetByKeptDisks returns a sentence for each way in which disks will stay other than a pool, which may be nil, asks.
func unmetByKeptDisks(sets []pool.DiskSet, wanted *machineclass.Pool) []string {
	if wanted == nil || !wanted.MovesDisks() {
		return nil
	}
	var sentences []string
	for _, set := range sets {
		deployment := wanted.In(set.Zone)
		if deployment == nil || set.State == pool.Deleting || !set.Reaches(&deployment.Class) {
			continue
		}
		for _, asked := range deployment.Class.DataDisks {
			if made, exists := set.Disk(asked.Name); exists && made.Kept(asked) != asked {
				sentences = appendNew(sentences, fmt.Sprintf(
					"a kept data disk never shrinks or moves, so %s will be %s where it exists, and only new ones %s; "+
						"to start afresh with empty disks, set dataDisks to delete",
					asked.Name, made.Kept(asked).Extent(), asked.Extent()))
			}
		}
	}
	return sentences
}

// showKeptDisks has the machines of pools described with the disks that they keep.
func showKeptDisks(ctx context.Context, tx Tx, machines map[string]revision.Machine) error {
	sets := map[document.Key]bool{}
	for _, machine := range machines {
		if machine.Pool != nil && machine.Pool.MovesDisks() {
			sets[machine.Key()] = true
		}
	}
	for set := range sets {
		members, err := tx.MembersOf(ctx, set)
		if err != nil {
			return err
		}
		for _, member := range members {
			if machine, asked := machines[member.Name]; asked {
				own := *machine.Revision
				own.Provisioning = own.Provisioning.Keeping(member.Disks.Disks)
				machines[member.Name] = revision.Machine{Revision: &own, Host: machine.Host}
			}
		}
	}
	return nil
}
