package plans

import (
	"context"
	"slices"

	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
)

// warnOfTemplates says that an edit to a template's playbook awaits a rollout, since no machine is out of date to show that.
func (d *drafter) warnOfTemplates(ctx context.Context, tx state.Tx) error {
	for _, set := range d.Sets {
		if set.After == nil || len(set.After.TemplatePlaybooks) == 0 || set.Head.Shared == set.Before.Shared {
			continue
		}
		before, err := revisions.ReadShared(ctx, tx, set.Before.Shared)
		if err != nil {
			return err
		}
		for _, playbook := range set.After.TemplatePlaybooks {
			if slices.ContainsFunc(before.TemplatePlaybooks, func(had revision.Playbook) bool { return had.Name == playbook.Name && had.Digest != playbook.Digest }) {
				d.report.Warnf(d.Documents[set.Key].At("spec", "jobTemplates"),
					"runners get this change to playbook %s with the next rollout of %s, which need not run any machine", playbook.Name, set.Key)
			}
		}
	}
	return nil
}
