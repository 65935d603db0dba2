package engine_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/paging"
	"rollcall/domain/rehearsal"
	"rollcall/domain/rollout"
)

const four = "h1 h2 h3 h4"

// change rolls out the release one to four hosts, and saves the release two with a policy.
func change(f *Fleet, policy string) {
	f.Save(Hosts(Web, "one", four))
	f.RollOut(Web)
	f.Save(Hosts(Web, "two", four, "rollout: {"+policy+"}"))
	f.Calls()
}

func askFor(f *Fleet, request fleet.RehearsalRequest) string {
	f.T.Helper()
	started, err := f.Rehearse(f.Ctx, Key(Web), request)
	f.Must(err)
	return started.ID
}

func advanced(f *Fleet, set, id string) *rehearsal.Rehearsal {
	f.T.Helper()
	f.Must(f.Advance(f.Ctx, Key(set)))
	r, err := f.Rehearsal(f.Ctx, Key(set), id)
	f.Must(err)
	return r
}

func rehearsed(f *Fleet) *rehearsal.Rehearsal {
	f.T.Helper()
	return advanced(f, Web, askFor(f, fleet.RehearsalRequest{}))
}

func visited(f *Fleet) string {
	var visits []string
	for _, call := range f.Calls() {
		visits = append(visits, call.Machine+":"+call.Given.Release)
	}
	return strings.Join(visits, " ")
}

func TestARehearsalLooksTwiceOnlyAtOneMachineOfEachGroup(t *testing.T) {
	Run(t, func(f *Fleet) {
		change(f, "batchSize: 1")
		f.Alter("h3")
		f.Afflict("h4", Unreachable)
		r := rehearsed(f)
		Equal(f, "the looks", visited(f), "h1:two h2:two h3:two h4:two h1:one h3:one h3:two")
		Equal(f, "the summary", r.Summary, "3 machines would change, 1 machine has drifted, 1 machine failed or could not be reached.")
		f.Have("one", "one", Altered, "one")
		Equal(f, "the newest rollout", f.Newest(Web).Version, 1)
		Equal(f, "current", r.Current, true)

		f.Save(Hosts(Web, "three", four))
		Equal(f, "current after an edit", advanced(f, Web, r.ID).Current, false)
		viewed, err := f.Rehearsal(f.As("viewer", access.Viewer), Key(Web), r.ID)
		f.Must(err)
		Equal(f, "a viewer's effects", viewed.Groups[0].Effects, []rehearsal.Effect{{Task: Site, Module: "copy", Path: Path}})
	})
}

func TestASampleHasEveryDistinctChangeAndListsTheRestAsUnseen(t *testing.T) {
	Run(t, func(f *Fleet) {
		change(f, "")
		f.Save(strings.Replace(Hosts(Web, "two", four), "h3: {}", "h3: {vars: {release: other}}", 1))
		r := advanced(f, Web, askFor(f, fleet.RehearsalRequest{Sample: document.Amount{Number: 1}}))
		f.Says(visited(f), "h1:two h3:other h1:one")
		Equal(f, "the unseen", r.Unseen, []rehearsal.Missed{{Name: "h2", Message: "Not in the sample."}, {Name: "h4", Message: "Not in the sample."}})
		r = advanced(f, Web, askFor(f, fleet.RehearsalRequest{Limit: []string{"h2"}}))
		Equal(f, "the summary with a limit", r.Summary, "1 machine would change, 3 machines were not seen.")
	})
}

func TestAnEditIsRehearsedWithItsOwnSecretsAndNotSaved(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one")
		f.Calls()
		edit := Edit(Password("second"), Hosts(Web, "two", "h1 h2 h3"), Hosts("db", "one", "d1"))
		_, err := f.RehearseEdit(f.As("viewer", access.Viewer), edit, fleet.RehearsalRequest{})
		f.Refused(err, fault.Forbidden)
		started, err := f.RehearseEdit(f.Ctx, edit, fleet.RehearsalRequest{})
		f.Must(err)
		Equal(f, "the rehearsals", started, []fleet.StartedRehearsal{{NodeSet: "db", Environment: "default", ID: "1"}, {NodeSet: Web, Environment: "default", ID: "1"}})
		r := advanced(f, Web, "1")
		Equal(f, "the first look", f.Calls()[0], Call{Playbook: Site, Machine: "h1", DryRun: true, Given: File{Release: "two", Password: "second"}})
		Equal(f, "the summary", r.Summary, "3 machines would change.")
		Equal(f, "current", r.Current, false)
		Equal(f, "that of the new node set", advanced(f, "db", "1").Summary, "1 machine would change.")
		_, err = f.Machine(f.Ctx, "default", "h3")
		f.Refused(err, fault.NotFound)

		_, err = f.Apply(f.Ctx, edit)
		f.Must(err)
		Equal(f, "current once saved", advanced(f, Web, "1").Current, true)
		Equal(f, "the rollout's rehearsal", f.RollOut(Web).Rehearsal.ID, "1")
	})
}

func TestARehearsalAndARolloutTakeTurns(t *testing.T) {
	Run(t, func(f *Fleet) {
		change(f, "")
		first := askFor(f, fleet.RehearsalRequest{})
		r := f.Begin(RollOut)
		f.Says(r.Reason, "after rehearsal 1")
		var second string
		f.During(func(_ context.Context, call Call) {
			if !call.DryRun && second == "" {
				second = askFor(f, fleet.RehearsalRequest{Limit: []string{"h1"}})
				f.Says(advanced(f, Web, second).Reason, "after number 2")
			}
		})
		Equal(f, "the first", advanced(f, Web, first).Summary, "4 machines would change.")
		Equal(f, "the second", advanced(f, Web, second).Summary, "1 machine would not change, 3 machines were not seen.")
		f.Have("two", "two", "two", "two")
	})
}

func TestARehearsalWaitsForAFreezeAndSurvivesItsServer(t *testing.T) {
	Run(t, func(f *Fleet) {
		change(f, "")
		_, err := f.StartFreeze(f.Ctx, "the sale", time.Time{})
		f.Must(err)
		r := rehearsed(f)
		Equal(f, "the phase and the looks", []any{r.Phase, visited(f)}, []any{rollout.Waiting, ""})
		f.Must(f.LiftFreeze(f.Ctx))

		server, stop := context.WithCancel(f.Ctx)
		f.During(func(context.Context, Call) { stop() })
		f.Must(f.Advance(server, Key(Web)))
		f.During(nil)
		Equal(f, "the summary", advanced(f, Web, r.ID).Summary, "4 machines would change.")
	})
}

func TestARollbackStopsARehearsal(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Ship("one", "two")
		id := askFor(f, fleet.RehearsalRequest{Limit: []string{"all"}})
		f.Do(RollBack)
		f.Says(advanced(f, Web, id).Headline(), "was cancelled", "made way for rollout 3")
		f.Have("one", "one")
	})
}

func TestARequiredRehearsalComesBeforeApprovalAndASurprisePauses(t *testing.T) {
	Run(t, func(f *Fleet) {
		change(f, "rehearse: required, approval: required, batchSize: 2")
		r, approver := f.Begin(RollOut), f.As("approver", access.Approver)
		_, err := f.Approve(approver, Key(Web), r.Version, "")
		f.Refused(err, fault.Conflict, "being rehearsed")
		r = f.Finish(r, nil)
		Equal(f, "the wait", []any{r.Wait.For, r.Rehearsal.Summary}, []any{rollout.ForApproval, "4 machines would change."})

		f.Alter("h2")
		r = f.Finish(f.Approve(approver, Key(Web), r.Version, ""))
		Equal(f, "the phase", r.Phase, rollout.Paused)
		f.Have("two", "two", "one", "one")
		effects, err := f.Effects(f.Ctx, Key(Web), r.Version)
		f.Must(err)
		s := effects.Surprises[0]
		Equal(f, "the surprise", []any{len(effects.Surprises), s.Machine, s.Foreseen.Diff, s.Real.Diff}, []any{1, "h2", "-one\n+two", "-altered\n+two"})

		r = f.Finish(f.Resume(f.Ctx, Key(Web), r.Version))
		f.Says(string(r.Phase)+" "+r.Reason, "succeeded", "1 machine changed otherwise than rehearsal 1 foresaw")
		for path, want := range map[string]int{"SITE.conf": 2, "other": 0} {
			found, err := f.RolloutsChanging(f.Ctx, Key(Web), path, paging.Request{})
			f.Must(err)
			Equal(f, "the rollouts that changed "+path, found.Total, want)
		}
	})
}

func TestOnSurpriseContinueGoesOn(t *testing.T) {
	Run(t, func(f *Fleet) {
		change(f, "onSurprise: continue, batchSize: 1")
		rehearsed(f)
		f.Alter("h1")
		r := f.RollOut(Web)
		Equal(f, "the end", []any{r.Phase, r.Rehearsal.Surprised}, []any{rollout.Succeeded, 1})
	})
}

func TestARehearsalOfAnotherTimeBindsNothing(t *testing.T) {
	Run(t, func(f *Fleet) {
		change(f, "rehearse: required")
		rehearsed(f)
		f.Pass(25 * time.Hour)
		f.During(func(context.Context, Call) { f.Pass(time.Second) })
		Equal(f, "the rehearsal a day later", f.RollOut(Web).Rehearsal.ID, "2")
		Equal(f, "that of a rerun", f.RollOut(Web, "all").Rehearsal.ID, "3")
	})
}

func TestIfChangesWaivesApprovalOnlyForWhatIsHarmless(t *testing.T) {
	for name, test := range map[string]struct {
		prepare func(*Fleet)
		want    rollout.Phase
	}{
		"no effect":      {func(*Fleet) {}, rollout.Succeeded},
		"an effect":      {func(f *Fleet) { f.Alter("h2") }, rollout.Waiting},
		"a machine lost": {func(f *Fleet) { f.Afflict("h2", Unreachable) }, rollout.Waiting},
		"a new check": {func(f *Fleet) {
			f.Save(strings.Replace(Hosts(Web, "one", "h1 h2", "rollout: {approval: ifChanges, "+Checked+"}"), "vars: {", "vars: {unused: 1, ", 1))
		}, rollout.Waiting},
	} {
		t.Run(name, func(t *testing.T) {
			Run(t, func(f *Fleet) {
				f.Ship("one")
				f.Save(strings.Replace(Hosts(Web, "one", "h1 h2", "rollout: {approval: ifChanges}"), "vars: {", "vars: {unused: 1, ", 1))
				test.prepare(f)
				Equal(f, "the phase", f.RollOut(Web).Phase, test.want)
			})
		})
	}
}

func TestAnOperatorCannotWeakenApprovalToIfChanges(t *testing.T) {
	Run(t, func(f *Fleet) {
		change(f, "approval: required")
		_, err := f.Apply(f.As("operator", access.Operator), Edit(Hosts(Web, "two", four, "rollout: {approval: ifChanges}")))
		f.Refused(err, fault.Forbidden, "need approval")
	})
}

func TestARolloutAndItsRehearsalEndTogether(t *testing.T) {
	Run(t, func(f *Fleet) {
		change(f, "rehearse: required")
		f.Abandon(f.Begin(RollOut))
		Equal(f, "the rehearsal of a cancelled rollout", advanced(f, Web, "1").Phase, rollout.Cancelled)

		f.Begin(RollOut)
		_, err := f.CancelRehearsal(f.Ctx, Key(Web), "2")
		f.Must(err)
		f.Says(f.Newest(Web).Reason, "rehearsal 2 did not succeed")
		r := f.Finish(f.Retry(f.Ctx, Key(Web), 3))
		Equal(f, "the retry", []any{r.Phase, r.Rehearsal.ID}, []any{rollout.Succeeded, "3"})
	})
}

func TestAPoolsRehearsalCoversTheVMsThatStay(t *testing.T) {
	Run(t, func(f *Fleet) {
		f.Build(2, "")
		f.Save(Pool(Web, "two", "old", 3, ""))
		r := rehearsed(f)
		Equal(f, "the summary", r.Summary, "2 machines would change, 1 machine was not seen.")
		Equal(f, "the VMs", len(f.Built), 2)
	})
}

func TestARehearsalOfAWaitingRolloutBindsIt(t *testing.T) {
	Run(t, func(f *Fleet) {
		change(f, "approval: required")
		Equal(f, "the rehearsal at first", f.RollOut(Web).Rehearsal, nil)
		rehearsed(f)
		Equal(f, "the rehearsal", f.Newest(Web).Rehearsal, &rollout.Rehearsed{ID: "1", Summary: "4 machines would change."})
	})
}
