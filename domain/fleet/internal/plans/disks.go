package plans

import (
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/texts"
	"rollcall/domain/fleet/state"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
)

// warnOfDisks repeats among a plan's warnings what becomes of data disks, once for each fate.
func (d *drafter) warnOfDisks(set document.Key, machines []MachinePlan) {
	names := map[string][]string{}
	for _, machine := range machines {
		if machine.DataDisks != "" {
			names[machine.DataDisks] = append(names[machine.DataDisks], machine.Name)
		}
	}
	for _, machine := range machines {
		if alike := names[machine.DataDisks]; len(alike) > 0 && alike[0] == machine.Name {
			who := machine.Name
			if len(alike) > 1 {
				who = "each of " + who + " and " + english.Plural(len(alike)-1, "other machine", "")
			}
			d.report.Warnf(d.Documents[set].At("spec", "pool", "dataDisks"), "for %s, %s", who, machine.DataDisks)
		}
	}
}

// warnOfKeptDisks says which of an edit's new wishes the pool's disks, the spare ones included, cannot follow.
func (d *drafter) warnOfKeptDisks(ctx context.Context, tx state.Tx, set *SetDraft, before *machineclass.Pool) error {
	if !set.After.Pool.MovesDisks() {
		return nil
	}
	disks, err := tx.SpareDisks(ctx, set.Key)
	if err != nil {
		return err
	}
	for _, member := range set.roster.Members {
		disks = append(disks, member.Disks)
	}
	known := unmetByKeptDisks(disks, before)
	for _, warning := range unmetByKeptDisks(disks, set.After.Pool) {
		if !slices.Contains(known, warning) {
			d.report.Warnf(d.Documents[set.Key].At("spec", "pool", "dataDisks"), "%s", warning)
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
				sentences = texts.AppendNew(sentences, fmt.Sprintf(
					"a kept data disk never shrinks or moves, so %s will be %s where it exists, and only new ones %s; "+
						"to start afresh with empty disks, set dataDisks to delete",
					asked.Name, made.Kept(asked).Extent(), asked.Extent()))
			}
		}
	}
	return sentences
}
