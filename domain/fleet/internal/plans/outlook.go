package plans

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// Outlook is how a node set would stand after an edit. It is the same whether or not the server has polled Git yet.
type Outlook struct {
	Name        string          `json:"name"`
	Environment string          `json:"environment"`
	Commits     rollout.Commits `json:"commits,omitempty"`
	// Pending counts the machines that a rollout would run, whether for this edit or an earlier one.
	Pending int `json:"pending"`
	// Behind counts those of them that have an earlier commit, with other watched files.
	Behind int `json:"behind"`
}

// Key returns that of the node set.
func (o Outlook) Key() document.Key { return document.KindNodeSet.Key(o.Environment, o.Name) }

// WithOutlook returns an edit that reads the repositories of the node sets that it is about, and whose plan has an outlook for each.
func (e Edit) WithOutlook() Edit {
	e.outlook = true
	return e
}

// WithCommits returns an edit that also takes what was read from Git.
func WithCommits(edit Edit, readings map[string]state.Reading) Edit {
	edit.readings = readings
	return edit
}

// findSubjects finds the node sets that an edit is about, as opposed to those that only a new commit reaches: the ones
// that it holds or changes or, if it holds none, the ones that use its documents. It has their repositories read.
func (d *drafter) findSubjects(ctx context.Context, tx state.Tx) error {
	if !d.edit.outlook {
		return nil
	}
	submitted := d.change.submitted()
	if len(submitted.Sorted(document.KindNodeSet)) == 0 {
		users, err := d.reach(ctx, tx, slices.Collect(maps.Keys(submitted)))
		if err != nil {
			return err
		}
		d.change.Recompile = append(d.change.Recompile, slices.DeleteFunc(users, func(set document.Key) bool { return permit.Hidden(ctx, set) })...)
	}
	var err error
	if d.subjects, err = d.reach(ctx, tx, nil); err != nil {
		return err
	}
	named := document.References{}
	for _, set := range d.subjects {
		references, err := tx.References(ctx, set)
		if err != nil {
			return err
		}
		if submitted[set] != nil {
			references = submitted[set].References()
		}
		maps.Copy(named, references)
	}
	playbooks, err := d.sources.GitPlaybooks(ctx, tx, named)
	if err != nil {
		return err
	}
	maps.Copy(playbooks, submitted)
	return d.requireReadings(ctx, tx, playbooks)
}

// reach returns the node sets that the change would reach if it also had some documents compiled again.
func (d *drafter) reach(ctx context.Context, tx state.Tx, also []document.Key) (sets []document.Key, _ error) {
	trial := &drafter{Core: d.Core, Draft: &Draft{Versions: d.Versions}, edit: d.edit, change: d.change}
	trial.change.Recompile = slices.Concat(d.change.Recompile, also)
	err := trial.findAffected(ctx, tx)
	for _, set := range trial.Sets {
		sets = append(sets, set.Key)
	}
	return sets, err
}

func (d *drafter) planOutlook(ctx context.Context, tx state.Tx) error {
	for _, set := range d.Sets {
		if !d.hasOutlook(set) {
			continue
		}
		outlook, err := d.outlookOf(ctx, tx, set)
		if err != nil {
			return err
		}
		d.Plan.Outlook = append(d.Plan.Outlook, outlook)
	}
	return nil
}

func (d *drafter) hasOutlook(set *SetDraft) bool {
	return set.After != nil && slices.Contains(d.subjects, set.Key)
}

// finishOutlook gives the plan an ID that a poll does not move: it rests on the versions that the edit replaces, not on the revisions.
func (d *drafter) finishOutlook(ctx context.Context, tx state.Tx) error {
	if !d.edit.outlook {
		return nil
	}
	var effects strings.Builder
	for i, version := range d.Versions {
		replaced, err := tx.Version(ctx, version.Key, 0)
		if err != nil && !fault.Is(err, fault.NotFound) {
			return err
		}
		fmt.Fprintln(&effects, d.Plan.Documents[i].Action, version.Key, replaced.Number, version.Text)
	}
	for _, set := range d.Sets {
		if d.hasOutlook(set) {
			fmt.Fprintln(&effects, set.Key, set.Head.Revision)
		}
	}
	slices.SortFunc(d.Plan.Outlook, func(a, b Outlook) int { return a.Key().Compare(b.Key()) })
	d.Plan.ID = d.config.Keys.Digest(effects.String())
	return nil
}

func (d *drafter) outlookOf(ctx context.Context, tx state.Tx, set *SetDraft) (Outlook, error) {
	outlook := Outlook{Name: set.Key.Name, Environment: set.Key.Environment, Commits: rollout.CommitsOf(revisions.PlaybooksOf(set.After, nil))}
	machines, err := tx.MachinesOf(ctx, set.Key)
	if err != nil {
		return outlook, err
	}
	named := state.Named(machines)
	isBehind := map[blob.Hash]bool{"": false}
	for name := range pendingAfter(set, named) {
		machine := named[name]
		if machine != nil && machine.Hold != nil {
			continue
		}
		outlook.Pending++
		if machine == nil || machine.Retiring() || len(outlook.Commits) == 0 {
			continue
		}
		if _, known := isBehind[machine.Applied.Shared]; !known {
			live, err := revisions.ReadShared(ctx, tx, machine.Applied.Shared)
			if err != nil {
				return outlook, err
			}
			isBehind[machine.Applied.Shared] = lacksCommit(live, set.After)
		}
		if isBehind[machine.Applied.Shared] {
			outlook.Behind++
		}
	}
	return outlook, nil
}

// pendingAfter returns the names of the machines that a rollout of a drafted set would run or build.
func pendingAfter(set *SetDraft, stored map[string]*state.Machine) map[string]bool {
	pending, hosts := map[string]bool{}, set.After
	if set.After.Pool != nil {
		hosts = set.roster.Join(set.After, (*state.Member).Listed)
		for _, move := range set.roster.Moves(set.After, nil) {
			pending[move.Name] = true
		}
	}
	listed := map[string]bool{}
	for _, host := range hosts.Inventory.Hosts {
		listed[host.Name] = true
		var desired string
		if set.After.Pool != nil {
			desired = hosts.Fingerprint(host)
		} else {
			desired = set.Encoding.SnapshotOf(host.Name).Fingerprint
		}
		if machine := stored[host.Name]; machine == nil || machine.Applied.Fingerprint != desired {
			pending[host.Name] = true
		}
	}
	for name := range stored {
		if !listed[name] && set.After.RemovePlaybook != nil {
			pending[name] = true
		}
	}
	return pending
}

func lacksCommit(live, desired *revision.Revision) bool {
	return slices.ContainsFunc(desired.Playbooks, func(wanted revision.Playbook) bool {
		return wanted.Git != nil && slices.ContainsFunc(live.Playbooks, func(had revision.Playbook) bool {
			return had.Name == wanted.Name && had.Git != nil && had.Git.Commit != wanted.Git.Commit && had.Digest != wanted.Digest
		})
	})
}
