package rollout_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/rollout"
)

// transcript runs a rollout in which the machines whose names start with x fail, and those with r are removed.
func transcript(policy document.Policy, names string) string {
	var machines []rollout.Machine
	for name := range strings.FieldsSeq(names) {
		machine := rollout.Machine{Name: name, Action: rollout.Reconfigure, State: rollout.StatePending}
		if name[0] == 'r' {
			machine.Action = rollout.Remove
		}
		machines = append(machines, machine)
	}
	r := &rollout.Rollout{Policy: policy}
	r.SetMachines(rollout.AssignBatches(machines, policy))
	var told strings.Builder
	for {
		step := rollout.NextBatch(r)
		if step.End != "" {
			return fmt.Sprintf("%s%s: %s", &told, step.End, step.Reason)
		}
		for i := range r.Machines {
			if machine := &r.Machines[i]; machine.Batch == step.Batch[0].Batch {
				if machine.State = rollout.StateDone; machine.Name[0] == 'x' {
					machine.State = rollout.StateFailed
				}
				told.WriteString(machine.Name + " ")
			}
		}
		r.SetMachines(r.Machines)
		told.WriteString("| ")
	}
}

func TestBatchesAndTheFailureBudget(t *testing.T) {
	t.Parallel()
	count := func(n int) document.Amount { return document.Amount{Number: n} }
	percent := func(n int) document.Amount { return document.Amount{Number: n, Percent: true} }
	for _, test := range []struct {
		policy      document.Policy
		names, want string
	}{
		{document.Policy{}, "r1 a b", "a b | r1 | succeeded: Every machine is done."},
		{document.Policy{}, "", "succeeded: Every machine was up to date already."},
		{document.Policy{BatchSize: new(percent(50))}, "a b c d e", "a b | c d | e | succeeded: Every machine is done."},
		{document.Policy{BatchSize: new(percent(1))}, "a x b", "a | x | failed: 1 machine failed, and maxFailures allows 0."},
		{document.Policy{BatchSize: new(count(2)), MaxFailures: percent(25)}, "x a b c", "x a | b c | succeeded: 1 machine failed, which is within the 1 that maxFailures allows."},
		{document.Policy{MaxFailures: count(5)}, "x1 x2", "x1 x2 | failed: Every machine failed."},
		{document.Policy{Guards: document.Guards{Canary: percent(10)}}, "a b c", "a | b c | succeeded: Every machine is done."},
		{document.Policy{Guards: document.Guards{Canary: count(1)}, MaxFailures: count(5)}, "x a", "x | failed: The canary x failed, so no other machine was touched."},
	} {
		if got := transcript(test.policy, test.names); got != test.want {
			t.Errorf("%q went\n%s\nwant\n%s", test.names, got, test.want)
		}
	}
}

func TestWhatAGateWaitsFor(t *testing.T) {
	t.Parallel()
	now := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	approval := document.Policy{Guards: document.Guards{Approval: "required"}}
	freeze := rollout.Surroundings{Freeze: &rollout.Freeze{}}
	behind := func(ahead rollout.Rollout) rollout.Surroundings {
		return rollout.Surroundings{Ahead: []*rollout.Rollout{&ahead}}
	}
	for name, test := range map[string]struct {
		rollout.Rollout
		rollout.Surroundings
		want rollout.Obstacle
	}{
		"a job needs approval":               {rollout.Rollout{Policy: approval, Job: &rollout.Job{Playbook: "p", Check: true}}, rollout.Surroundings{}, rollout.ForApproval},
		"so does a rollback by hand":         {rollout.Rollout{Policy: approval, Rollback: &rollout.Rollback{}}, rollout.Surroundings{}, rollout.ForApproval},
		"a dry run does not":                 {rollout.Rollout{Policy: approval, Job: &rollout.Job{Check: true}}, rollout.Surroundings{}, ""},
		"a freeze holds even the way back":   {rollout.Rollout{Policy: approval, Rollback: &rollout.Rollback{Automatic: true}}, freeze, rollout.ForFreeze},
		"but not the checks of a batch":      {rollout.Rollout{Trial: &rollout.Trial{}}, freeze, ""},
		"a freeze expires":                   {rollout.Rollout{}, rollout.Surroundings{Freeze: &rollout.Freeze{Until: now}}, ""},
		"a failure ahead holds":              {rollout.Rollout{}, behind(rollout.Rollout{Phase: rollout.Failed}), rollout.ForNodeSet},
		"also once that has been undone":     {rollout.Rollout{}, behind(rollout.Rollout{Phase: rollout.Succeeded, Rollback: &rollout.Rollback{Automatic: true}}), rollout.ForNodeSet},
		"but not a rollout that has begun":   {rollout.Rollout{StartedAt: now}, behind(rollout.Rollout{Phase: rollout.Running}), ""},
		"a cancellation ahead holds":         {rollout.Rollout{}, behind(rollout.Rollout{Phase: rollout.Cancelled}), rollout.ForNodeSet},
		"but no rollback":                    {rollout.Rollout{Rollback: &rollout.Rollback{}}, behind(rollout.Rollout{Phase: rollout.Cancelled}), ""},
		"a rollback ahead holds what waited": {rollout.Rollout{}, behind(rollout.Rollout{Phase: rollout.Succeeded, Rollback: &rollout.Rollback{}, CreatedAt: now}), rollout.ForNodeSet},
		"a pause holds what has not begun":   {rollout.Rollout{Phase: rollout.Running}, rollout.Surroundings{Paused: true}, rollout.ForPause},
		"and what has stopped":               {rollout.Rollout{Phase: rollout.Waiting, StartedAt: now}, rollout.Surroundings{Paused: true}, rollout.ForPause},
		"but not what is running":            {rollout.Rollout{Phase: rollout.Running, StartedAt: now}, rollout.Surroundings{Paused: true}, ""},
	} {
		test.Now = now
		var got rollout.Obstacle
		if wait := rollout.Gate(&test.Rollout, test.Surroundings); wait != nil {
			got = wait.For
		}
		if got != test.want {
			t.Errorf("%s: waits for %q, want %q", name, got, test.want)
		}
	}
}
