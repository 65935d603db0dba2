package decisions_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

const listsRestart = "jobTemplates: [restart]"

func restartTemplate(more ...string) string {
	return documenttest.YAML(document.KindJobTemplate, "restart", strings.Join(append(more, "playbook: restart"), ", "))
}

// onCall rolls out Web with a template, and returns the context of its runner.
func onCall(f *Fleet, template ...string) context.Context {
	f.Save(Playbook("restart"), restartTemplate(template...), Hosts(Web, "one", "h1 h2", listsRestart))
	f.RollOut(Web)
	f.Calls()
	return with(f, "oncall", "runner:default/web")
}

func restart(f *Fleet, parameters string, limit ...string) fleet.Intent {
	job := &rollout.Job{Template: "restart"}
	f.Must(job.Parameters.UnmarshalJSON([]byte(parameters)))
	return fleet.Intent{Kind: rollout.KindJob, Job: job, Limit: limit}
}

func TestARunnerRunsWhatIsLiveAndAnOperatorWhatIsSaved(t *testing.T) {
	Run(t, func(f *Fleet) {
		runner := onCall(f)
		edited := strings.Replace(Playbook("restart"), "ping: ", "raw: reboot", 1)
		f.Says(strings.Join(f.Save(edited, Hosts(Web, "two", "h1 h2", listsRestart)).Warnings, ""), "runners get this change")
		runs := func(who context.Context, release, task string) {
			f.T.Helper()
			job := f.Finish(f.Act(who, Key(Web), restart(f, "{}", "h1")))
			Equal(f, "the calls", f.Calls(), []Call{{Playbook: "restart", Machine: "h1", Given: File{Release: release, Password: "first"}}})
			shipment, err := f.Shipment(who, Key(Web), job.Version)
			f.Must(err)
			f.Says(shipment.Playbook.Text, task)
		}
		runs(runner, "one", "ping")
		runs(f.Ctx, "two", "reboot")

		f.Save(Hosts(Web, "one", "h1 h2", listsRestart))
		Equal(f, "the machines of the rollout", f.RollOut(Web).Count(), 0)
		runs(runner, "one", "reboot")
	})
}

func TestARunnerGetsNoEditOfAPlaybookThatIsNotLive(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one")
		f.Save(Playbook("restart"), restartTemplate(), Hosts(Web, "one", "h1 h2", listsRestart))
		runner := with(f, "oncall", "runner:default/web")
		waitsForRollout := func(edits ...string) {
			f.T.Helper()
			f.Save(edits...)
			_, err := f.Act(runner, Key(Web), restart(f, "{}"))
			f.Refused(err, fault.Conflict, "is not live")
			f.RollOut(Web)
			Equal(f, "the job after a rollout", f.Finish(f.Act(runner, Key(Web), restart(f, "{}"))).Phase, rollout.Succeeded)
		}
		waitsForRollout(strings.Replace(Playbook("restart"), "ping: ", "raw: reboot", 1))
		waitsForRollout(Playbook("wipe"), documenttest.YAML(document.KindJobTemplate, "restart", "playbook: wipe"))
	})
}

func TestARunnerKeepsToItsNodeSetsAndTheirTemplates(t *testing.T) {
	Run(t, func(f *Fleet) {
		runner := onCall(f, "maxMachines: 1")
		f.Save(Hosts("db", "one", "d1", listsRestart), documenttest.YAML(document.KindJobTemplate, "wipe", "playbook: drain"))
		_, err := f.Act(runner, Key("db"), restart(f, "{}"))
		f.Refused(err, fault.Forbidden, "runner on NodeSet db")
		_, err = f.Act(f.As("oncall", access.Runner), Key("db"), restart(f, "{}"))
		f.Refused(err, fault.Conflict, "no live revision")
		_, err = f.RunJob(runner, Key(Web), rollout.Job{Template: "wipe"}, nil)
		f.Refused(err, fault.Invalid, "not among the jobTemplates")
		_, err = f.Act(runner, Key(Web), restart(f, "{}"))
		f.Refused(err, fault.Invalid, "at most 1 machine")
		_, err = f.Act(runner, Key(Web), restart(f, `{"ansible_host": "elsewhere"}`, "h1"))
		f.Refused(err, fault.Invalid, "no such parameter")
		runnables, err := f.Runnables(runner)
		f.Must(err)
		Equal(f, "how many it can run", len(runnables), 1)
		Equal(f, "the calls", f.Calls(), nil)
	})
}

func TestATemplatesSecretsAreCheckedWhenItIsListedAndNotWhenItRuns(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one")
		f.Save(documenttest.YAML(document.KindPlaybook, "restart", "inline: '- hosts: all', vaultSecret: vcenter"), restartTemplate())
		listing := Hosts(Web, "one", "h1 h2", listsRestart)
		_, err := f.Apply(f.As("operator", access.Operator), Edit(listing))
		f.Refused(err, fault.Forbidden, "secret:vcenter")
		f.Save(listing)
		job := f.Finish(f.Act(f.As("oncall", access.Runner), Key(Web), restart(f, "{}")))
		Equal(f, "phase", job.Phase, rollout.Succeeded)
		f.Says(job.Decision.Reason, "part of no rollout yet")
	})
}

func TestAPasswordWaitsForApprovalAndIsNotKept(t *testing.T) {
	Run(t, func(f *Fleet) {
		runner := onCall(f, "approval: required", "parameters: [{name: password, type: password}]")
		job := f.Finish(f.Act(runner, Key(Web), restart(f, `{"password": "not-a-real-one"}`, "h1")))
		Equal(f, "what it waits for", job.Wait.For, rollout.ForApproval)
		Equal(f, "the password that it shows", job.Job.Parameters[0].Value.Text(), document.Mask)

		// A new policy replaces the job with one that needs the same.
		f.Save(Hosts(Web, "one", "h1 h2", listsRestart, "rollout: {batchSize: 1}"))
		job = f.Finish(f.Newest(Web), nil)
		Equal(f, "what its successor waits for", job.Wait.For, rollout.ForApproval)
		f.Afflict("h1", Failing)
		f.Finish(f.Approve(f.Ctx, Key(Web), job.Version, ""))
		Equal(f, "what the playbook got", f.Calls()[0].Given.Password, "not-a-real-one")

		f.Must(f.Store.View(f.Ctx, func(tx fleet.Tx) error {
			shipped, err := tx.AllFrozen(f.Ctx)
			for _, frozen := range shipped {
				Equal(f, "the stored passwords", frozen.Passwords, nil)
			}
			return err
		}))
		_, err := f.Retry(f.Ctx, Key(Web), job.Version)
		f.Refused(err, fault.Conflict, "was not kept")
	})
}

func TestAScheduleRunsATemplate(t *testing.T) {
	Run(t, func(f *Fleet) {
		onCall(f, "parameters: [{name: release, required: true}, {name: password, type: password}]")
		scheduled := func(parameters string) string {
			return Hosts(Web, "one", "h1 h2", listsRestart, "schedules: [{cron: '@hourly', template: restart, limit: [h2], parameters: {"+parameters+"}}]")
		}
		for parameters, want := range map[string]string{"": "required", "release: a, other: b": "no such parameter", "release: a, password: b": "would see"} {
			_, err := f.Plan(f.Ctx, Edit(scheduled(parameters)))
			f.Refused(err, fault.Invalid, want)
		}
		f.Save(scheduled("release: nightly"))
		f.Pass(time.Hour)
		f.RunUntil(func() bool { return f.Newest(Web).Job != nil })
		f.Finish(f.Newest(Web), nil)
		Equal(f, "the calls", f.Calls(), []Call{{Playbook: "restart", Machine: "h2", Given: File{Release: "nightly", Password: "first"}}})
	})
}

func TestARunnerRunsATemplateOnAPool(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Save(Playbook("restart"), restartTemplate("parameters: [{name: password, type: password}]"))
		f.Build(1, "", listsRestart)
		f.Save(Pool(Web, "two", "old", 1, "", listsRestart))
		f.Calls()
		f.Finish(f.Act(f.As("oncall", access.Runner), Key(Web), restart(f, `{"password": "typed"}`)))
		Equal(f, "the calls", f.Calls(), []Call{{Playbook: "restart", Machine: "web-a-1", Given: File{Release: "one", Password: "typed"}}})
	})
}
