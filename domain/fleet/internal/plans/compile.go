package plans

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/inputs"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/ipam"
	"rollcall/domain/revision"
)

// drafter makes one draft, step by step. While it compiles a part, the draft's Sets and Documents are those of the part.
type drafter struct {
	*Core
	*Draft
	edit   Edit
	change Change
	report fault.Report
	input  revision.Input
	// known are the stored machines of the affected node sets, and of the names that the documents use.
	known map[ipam.Holder]*state.Machine
	// subjects are the node sets that get an outlook.
	subjects []document.Key
	chains   chains
	// savedInputs are the versions that the edit leaves, as far as they have been asked for.
	savedInputs inputs.Versions
	// isLaterPart is set after the first part, and moved has where that puts machines.
	isLaterPart bool
	moved       map[ipam.Holder]place
}

type step func(context.Context, state.Tx) error

func take(ctx context.Context, tx state.Tx, steps ...step) error {
	for _, step := range steps {
		if err := step(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

// Compile drafts an edit for someone who may read all that it reaches. It is part of
// the door, but no method of it, since a draft holds Secrets and no handler may have one.
func Compile(ctx context.Context, door *Service, edit Edit) (*Draft, error) {
	return permit.View(ctx, door.config.Store, "compile an edit", edit.target, func(tx state.Tx) (*Draft, error) {
		generation, err := tx.Generation(ctx)
		if err != nil {
			return nil, err
		}
		d := &drafter{Core: door.core(), edit: edit}
		d.input.Catalogue, d.input.Digest = edit.listings, door.config.Keys.Digest
		d.Draft = &Draft{
			Plan: &Plan{Documents: []DocumentChange{}, NodeSets: []NodeSetPlan{}}, basis: newBasis(generation),
			Readings: maps.Clone(edit.readings), Tags: map[string]*TagDraft{}, Blobs: blob.Batch{}, Further: edit.further,
		}
		if err := take(ctx, witness{tx, d.basis.subjects},
			// What changes, and whom it reaches.
			edit.checkVersion, d.findChange, d.reimport, d.reimportOrigins, d.draftHoldings, d.fillSecrets, d.draftVersions,
			d.checkHoldings, d.attribute, d.explainRepositories, d.confineSync, d.readCarried, d.findSubjects,
			d.draftCommits, d.draftDiscoveries, d.hastenFeeds, d.findAffected, d.mayPreview, d.checkChains,
			d.compileParts, d.checkReserved, d.finishPlan, d.finishOutlook, d.checkOwner,
		); err != nil {
			return nil, err
		}
		d.findWrites()
		return d.Draft, nil
	})
}

func (d *drafter) compileParts(ctx context.Context, tx state.Tx) error {
	parts, err := d.divide(ctx, tx)
	if err != nil {
		return err
	}
	sets, touched := d.Sets, d.touched()
	var documents document.Set
	for i, part := range parts {
		d.Sets, d.isLaterPart = part, i > 0
		if err := take(ctx, tx,
			// All that compiling depends on.
			d.gatherDocuments, d.gatherFound, d.gatherTags, d.gatherPromotions, d.gatherTriggers, d.gatherOrder, d.gatherMachines,
			d.gatherMembers, d.gatherLeases, d.gatherProvisioning, d.gatherCommits, d.checkCarried, d.gatherInputs,
			// What comes of it.
			d.compile, d.planMachines, d.hideUnseen, d.planTriggers, d.planPolicies, d.warnOfTemplates, d.warnOfSharedAddresses, d.planOutlook,
		); err != nil {
			return err
		}
		if i == 0 {
			documents, d.Proposal = d.Documents, d.proposal(touched)
		}
		if len(parts) > 1 {
			if err := d.setAside(ctx, tx); err != nil {
				return err
			}
		}
	}
	d.Sets, d.Documents = sets, documents
	return nil
}

// mayPreview refuses a plan that would show node sets which the actor cannot read.
func (d *drafter) mayPreview(ctx context.Context, _ state.Tx) error {
	for _, set := range d.Sets {
		if err := permit.MayRead(ctx, set.Key); err != nil {
			return err
		}
	}
	return nil
}

func (d *drafter) compile(_ context.Context, _ state.Tx) error {
	results, leases := revision.Compile(d.input, &d.report)
	d.takeLeases(leases)
	compiled := map[document.Key]*revision.Revision{}
	for _, result := range results {
		compiled[result.Key()] = result
	}
	for _, set := range d.Sets {
		set.After = compiled[set.Key]
	}
	return d.report.Err()
}

func (d *drafter) finishPlan(_ context.Context, _ state.Tx) error {
	plan := d.Plan
	plan.Remarks, plan.Warnings, plan.Revisions = d.report.Warnings(), []string{}, map[document.Key]*revision.Revision{}
	for _, remark := range plan.Remarks {
		plan.Warnings = append(plan.Warnings, remark.String())
	}
	var effects strings.Builder
	for i, version := range d.Versions {
		fmt.Fprintln(&effects, plan.Documents[i].Action, version.Key, version.Text)
	}
	for _, set := range d.Sets {
		fmt.Fprintln(&effects, set.Key, set.Before.Revision, set.Head.Revision)
		if set.After != nil {
			plan.Revisions[set.Key] = set.After
		}
	}
	for _, input := range plan.Promoted {
		fmt.Fprintln(&effects, input.Key, input.After)
	}
	if d.listsHosts() {
		plan.NewHosts, _ = plan.FirstNewHosts()
	}
	plan.ID = d.config.Keys.Digest(effects.String())
	return nil
}

func (d *drafter) proposal(touched []document.Key) permit.Proposal {
	p := permit.Proposal{Touched: touched, Changed: document.Set{}}
	for _, version := range d.Versions {
		p.Changed[version.Key] = d.Documents[version.Key]
	}
	for _, set := range d.Sets {
		if _, changes := p.Changed[set.Key]; !changes {
			continue
		}
		origins := map[document.Key]bool{set.Key: true}
		for _, machine := range set.Machines {
			if stored := d.known[machine.Holder()]; stored != nil {
				origins[stored.Set()] = true
			}
		}
		p.Sets = append(p.Sets, permit.ProposedSet{Key: set.Key, Before: set.Before, After: set.After, Origins: origins})
	}
	return p
}
