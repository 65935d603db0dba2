package permit_test

import (
	"strings"
	"testing"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

const approved = "rollout: {approval: required}"

func approve(f *Fleet, name string, r *rollout.Rollout) error {
	_, err := f.Approve(f.As(name, access.Approver), r.Key(), r.Version, "")
	return err
}

func saveAs(f *Fleet, name string, documents ...string) {
	f.T.Helper()
	_, err := f.Apply(f.As(name, access.Admin), Edit(documents...))
	f.Must(err)
}

func TestNobodyApprovesAChangeThatTheyWrotePartOf(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one")
		saveAs(f, "policy-writer", Hosts(Web, "one", "h1 h2", approved))
		saveAs(f, "first-writer", Password("second"))
		saveAs(f, "second-writer", Hosts(Web, "two", "h1 h2", approved))
		waiting := f.Do(RollOut)
		Equal(f, "writers", waiting.Decision.Writers, []string{"first-writer", "second-writer"})
		for _, name := range []string{"admin", "first-writer", "second-writer"} {
			f.Refused(approve(f, name, waiting), fault.Forbidden, "someone else")
		}
		f.Must(approve(f, "policy-writer", waiting))
		f.Finish(waiting, nil)
		f.Have("two", "two")

		f.Save(Hosts(Web, "three", "h1 h2", approved))
		f.Must(approve(f, "first-writer", f.Do(RollOut))) // whose change is out
	})
}

func TestNobodyApprovesAJobWhosePlaybookTheyWrote(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one")
		f.Save(Hosts(Web, "one", "h1 h2", approved))
		saveAs(f, "writer", Playbook("restart"))
		restart := fleet.Intent{Kind: rollout.KindJob, Job: &rollout.Job{Playbook: "restart"}}
		waiting := f.Do(restart)
		shown, err := f.Shipment(f.As("second", access.Approver), Key(Web), waiting.Version)
		f.Must(err)
		f.Says(shown.Playbook.Text, "name: restart")
		f.Refused(approve(f, "writer", waiting), fault.Forbidden)
		f.Must(approve(f, "second", waiting))
		f.Finish(waiting, nil)
		f.Must(approve(f, "writer", f.Do(restart))) // since another has approved its text
	})
}

func TestADryRunThatMayActNeedsApproval(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Save(Hosts(Web, "one", "h1", approved))
		Equal(f, "a harmless dry run", f.Do(DryRun).Phase, rollout.Succeeded)
		f.Save(strings.Replace(Playbook(Site), "ping: ", "ping: , check_mode: false", 1))
		f.Calls()
		f.Says(f.Do(DryRun).Reason, "check_mode: false", "approves")
		Equal(f, "runs", len(f.Calls()), 0)
	})
}

func TestNoDetourLetsAWriterApprove(t *testing.T) {
	acting := strings.Replace(Playbook(Site), "ping: ", "ping: , check_mode: false", 1)
	for name, detour := range map[string]func(*Fleet) *rollout.Rollout{
		"a baseline and a drift correction": func(f *Fleet) *rollout.Rollout {
			saveAs(f, "writer", Hosts(Web, "unreviewed", "h1 h2", approved))
			_, err := f.Baseline(f.Ctx, Key(Web))
			f.Must(err)
			f.Do(DryRun)
			return f.Do(Correct)
		},
		"a baseline and a scheduled check": func(f *Fleet) *rollout.Rollout {
			saveAs(f, "writer", acting, Hosts(Web, "one", "h1 h2", approved, `schedules: [{cron: "* * * * *", check: true}]`))
			_, err := f.Baseline(f.Ctx, Key(Web))
			f.Must(err)
			f.Pass(time.Minute)
			f.RunUntil(func() bool { return f.Newest(Web).Job != nil })
			return f.Finish(f.Newest(Web), nil)
		},
		"a rollout of no machine": func(f *Fleet) *rollout.Rollout {
			saveAs(f, "writer", Hosts(Web, "one", "h1 h2", approved, "removePlaybook: "+Drain))
			return f.Do(RollOut)
		},
		"a rollback to what never began": func(f *Fleet) *rollout.Rollout {
			saveAs(f, "writer", Hosts(Web, "unreviewed", "h1 h2", approved))
			f.Abandon(f.Do(RollOut))
			f.Abandon(f.Do(RollOut))
			return f.Do(fleet.Intent{Kind: rollout.KindRollback, ToVersion: 2})
		},
		"a later edit of a job's playbook": func(f *Fleet) *rollout.Rollout {
			saveAs(f, "writer", Playbook("restart"))
			f.Save(strings.Replace(Playbook("restart"), "name: restart, ping", "name: Restart, ping", 1))
			return f.Do(fleet.Intent{Kind: rollout.KindJob, Job: &rollout.Job{Playbook: "restart"}})
		},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, func(f *Fleet) {
				f.Ship("one")
				f.Save(Hosts(Web, "one", "h1 h2", approved))
				waiting := detour(f)
				Equal(f, "phase", waiting.Phase, rollout.Waiting)
				f.Refused(approve(f, "writer", waiting), fault.Forbidden)
				f.Have("one", "one")
			})
		})
	}
}

func TestWhoeverHasDisksDeletedIsAWriter(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Build(1, document.DisksKeep)
		saveAs(f, "writer", Pool(Web, "one", "old", 1, document.DisksDelete))
		f.Save(Pool(Web, "one", "new", 1, document.DisksDelete))
		Equal(f, "writers", f.Decided(RollOut).Writers, []string{"admin", "writer"})
	})
}
