package rehearsal_test

import (
	"fmt"
	"strings"
	"testing"

	"rollcall/domain/rehearsal"
	"rollcall/domain/rollout"
)

// run is events as a player would give them.
type run struct {
	rehearsal.Watcher
	machines []string
}

func check() *run { return &run{Watcher: rehearsal.Watcher{Check: true}} }

func (r *run) task(machine, task string, status rollout.Status, detail rollout.Detail) *run {
	if len(r.machines) == 0 || r.machines[len(r.machines)-1] != machine {
		r.machines = append(r.machines, machine)
	}
	detail.Place = task
	r.Add(rollout.Event{Type: rollout.EventDetail, Machine: machine, Task: task, Status: status, Detail: &detail})
	return r
}

func (r *run) writes(machine, diff string) *run {
	return r.task(machine, "Write", rollout.StatusChanged, rollout.Detail{Module: "template", Path: "/conf", Diff: diff})
}

func (r *run) ledger() *rehearsal.Ledger {
	var ledger rehearsal.Ledger
	for _, name := range r.machines {
		ledger.Add(r.Of(name))
	}
	return &ledger
}

func (r *run) record() *rollout.Rollout {
	record := &rollout.Rollout{Version: -1}
	for _, name := range r.machines {
		record.Machines = append(record.Machines, rollout.Machine{Name: name, State: rollout.StateDone})
	}
	return record
}

func (r *run) report() rehearsal.Report { return r.ledger().Report(r.record()) }

func (r *run) reads(t *testing.T, want string) {
	t.Helper()
	if got := r.report().Text(); strings.TrimSpace(got) != strings.TrimSpace(want) {
		t.Errorf("the report reads:\n%s\nwant:\n%s", got, want)
	}
}

func TestOwnValuesAreFactoredOnlyWhereTheyDiffer(t *testing.T) {
	r := check()
	for _, id := range []string{"1", "4", "12"} {
		r.writes("web-"+id, fmt.Sprintf(" context %[1]s\n+name web-%[1]s at 10.0.0.%[1]s\n+id %[1]s\n+workers 4\n+leader web-1\n", id))
		r.Of("web-" + id).Own = []rehearsal.Value{{Name: "ip", Text: "10.0.0." + id}, {Name: "id", Text: id}}
	}
	r.reads(t, `
3 machines     web-1, web-4, web-12
  Write  /conf
    + name {{ inventory_hostname }} at {{ ip }}
    + id {{ id }}
    + workers 4
    + leader web-1`)
	ledger := r.ledger()
	if got := ledger.Alone(ledger.Looks[1]).Effects[0].Diff; got != "+name web-4 at 10.0.0.4\n+id 4\n+workers 4\n+leader web-1" {
		t.Errorf("one machine's true text is %q", got)
	}
}

func TestLaterGroupsSayHowTheyDiffer(t *testing.T) {
	r := check()
	upgrade := rollout.Detail{Module: "ansible.builtin.apt", Name: "openssl", Packages: "Inst openssl [3.0.11] (3.0.15 Debian [amd64])"}
	restart := rollout.Detail{Module: "ansible.builtin.service", Name: "nginx", State: "restarted", Handler: true}
	for _, name := range []string{"a", "b", "c", "d"} {
		r.writes(name, "-4\n+8\n").task(name, "Warm", rollout.StatusSkipped, rollout.Detail{Module: "shell", Doubt: rollout.DoubtSkipped})
		if name == "c" {
			r.task(name, "Install", rollout.StatusChanged, upgrade)
		}
		if name != "d" {
			r.task(name, "Restart", rollout.StatusChanged, restart)
		}
	}
	r.Of("c").MarkDrift(check().task("c", "Install", rollout.StatusChanged, upgrade).task("c", "Restart", rollout.StatusChanged, restart).Of("c"))
	r.task("e", "Write", rollout.StatusOK, rollout.Detail{}).reads(t, `
2 machines     a, b
  Write              /conf
    - 4
    + 8
  Restart (handler)  restart nginx
  Not foreseen: “Warm”. It is a command, which check mode skips.

1 machine      d: the same, except
  Not here: Restart

1 machine      c: the same, and
  Install  openssl 3.0.11 → 3.0.15
    Drift: this does not come from the change.

1 machine unchanged: e`)
}

func TestKnownModulesGetPlainWords(t *testing.T) {
	for want, detail := range map[string]rollout.Detail{
		"curl 1 → 2, install jq 1.6": {Module: "apt", Packages: "Unpacking jq (1.6) ...\nUnpacking curl:amd64 (2) over (1) ..."},
		"install jq-1.6, remove vi":  {Module: "dnf", Packages: "Removed: vi\nInstalled: jq-1.6"},
		"remove a, b":                {Module: "package", Name: "a, b", State: "absent"},
		"start and enable db, on lb": {Module: "systemd", Name: "db", State: "started", Enabled: "true", Delegate: "lb"},
		"remove the user bob":        {Module: "user", Name: "bob", State: "absent"},
		"mode 0644 → 0600":           {Module: "file", Attributes: []rollout.Attribute{{Name: "mode", Before: "0644", After: "0600"}}},
		"delete the directory":       {Module: "file", Attributes: []rollout.Attribute{{Name: "state", Before: "directory", After: "absent"}}},
		"":                           {Module: "some.other.module", Name: "x"},
	} {
		if got := check().task("a", "Do", rollout.StatusChanged, detail).report().Groups[0].Effects[0].Summary; got != want {
			t.Errorf("%s says %q, want %q", detail.Module, got, want)
		}
	}
}

func TestOnlyAFailureForWantOfEarlierTasksIsExcused(t *testing.T) {
	for _, test := range []struct {
		earlier rollout.Status
		failure string
		want    bool
	}{
		{rollout.StatusChanged, "Could not find the requested service nginx: host", true},
		{rollout.StatusOK, "Could not find the requested service nginx: host", false},
		{rollout.StatusChanged, "'workers' is undefined", false},
		{rollout.StatusChanged, "Could not find or access 'a.j2' on the Ansible Controller.", false},
	} {
		r := check().task("a", "Install", test.earlier, rollout.Detail{})
		r.Add(rollout.Event{Type: rollout.EventDetail, Machine: "a", Status: rollout.StatusFailed, Text: test.failure, Detail: &rollout.Detail{}})
		if got := r.Of("a").Excuse(); got != test.want {
			t.Errorf("%q after a task that was %s: excused is %t", test.failure, test.earlier, got)
		}
	}
}

func longDiff(last string) string { return strings.Repeat("+line\n", 5000) + "+" + last + "\n" }

func TestWhatIsCutIsStillCompared(t *testing.T) {
	wide := "+" + strings.Repeat("word ", 400)
	for name, diffOf := range map[string]func(string) string{"lines": longDiff, "a line": func(last string) string { return wide + last }} {
		groups := check().writes("a", diffOf("a")).writes("b", diffOf("b")).writes("c", diffOf("other")).report().Groups
		if diff := groups[0].Effects[0].Diff; len(groups) != 2 || len(diff) > 2000 || !strings.Contains(diff, " cut") {
			t.Errorf("with too many %s: %d groups, and the diff %q", name, len(groups), diff)
		}
	}
}

func TestSurprises(t *testing.T) {
	unchanged := func(doubt rollout.Doubt) *run {
		return check().task("a", "Write", rollout.StatusOK, rollout.Detail{Doubt: doubt})
	}
	random := check().writes("a", "-nonce 1;\n+nonce 9f1a;\n-4\n+8")
	random.Of("a").MarkVarying(check().writes("a", "-nonce 1;\n+nonce 9e77;\n-4\n+8").Of("a"))
	for name, test := range map[string]struct {
		rehearsed *run
		real      string
		want      int
	}{
		"as foreseen":               {check().writes("a", "-4\n+8"), " other context\n-4\n+8", 0},
		"another diff":              {check().writes("a", "-4\n+8"), "-6\n+8", 1},
		"seen unchanged":            {unchanged(""), "-4\n+8", 1},
		"listed as not foreseen":    {unchanged(rollout.DoubtDepends), "-4\n+8", 0},
		"never reached":             {check().task("a", "Earlier", rollout.StatusOK, rollout.Detail{}), "-4\n+8", 0},
		"beyond the cut":            {check().writes("a", longDiff("8")), longDiff("9"), 1},
		"a time stamp":              {check().writes("a", "+# 2030-01-07T12:00:01Z\n+8"), "+# 2030-01-08T09:30:00Z\n+8", 0},
		"the output of date":        {check().writes("a", "+# Mon Jan  7 12:00:01 UTC 2030"), "+# Tue Jan  8 09:30:00 UTC 2030", 0},
		"seconds since 1970":        {check().writes("a", "+at=1893974401"), "+at=1893974999", 0},
		"a date with the day first": {check().writes("a", "+# 07.01.2030 12:00"), "+# 08.01.2030 09:30", 0},
		"a date in words":           {check().writes("a", "+# Monday, January 7, 2030 at 1:05 PM"), "+# Tuesday, January 8, 2030 at 9:30 AM", 0},
		"a date as in mail":         {check().writes("a", "+# Mon, 07 Jan 2030 12:00:01 +0000"), "+# Tue, 08 Jan 2030 09:30:00 +0000", 0},
		"a date in digits alone":    {check().writes("a", "+# 20300107-1200"), "+# 20300108-0930", 0},
		"a hardware address":        {unchanged(""), "-52:54:00:12:34:56\n+52:54:00:12:34:57", 1},
		"a large number":            {unchanged(""), "-max 20000000\n+max 20480000", 1},
		"unchanged under no_log":    {unchanged(rollout.DoubtNoLog), "-4\n+8", 1},
		"a date that has moved on":  {unchanged(""), "-# 2030-01-07\n+# 2030-01-08", 0},
		"a stamp and more":          {check().writes("a", "+# 12:00:01\n+8"), "+# 12:00:09\n+9", 1},
		"a random value":            {random, "-nonce 1;\n+nonce 00c3;\n-4\n+8", 0},
		"a random value and more":   {random, "-nonce 1;\n+nonce 00c3;\n-5\n+8", 1},
	} {
		ledger := test.rehearsed.ledger()
		if got := ledger.Surprises(ledger.Looks[0], new(run).writes("a", test.real).Of("a")); len(got) != test.want {
			t.Errorf("%s: got %+v, want %d surprises", name, got, test.want)
		}
	}
}

func TestSurprisesAmongSeveralTasks(t *testing.T) {
	type tasks = func(*run) *run
	edits := func(first, second string) tasks {
		return func(r *run) *run {
			status := rollout.StatusChanged
			if second == "" {
				status = rollout.StatusOK
			}
			return r.writes("a", first).task("a", "Edit", status, rollout.Detail{Path: "/conf", Diff: second})
		}
	}
	changes := func(detail rollout.Detail) tasks {
		detail.Path = "/conf"
		return func(r *run) *run { return r.task("a", "Set", rollout.StatusChanged, detail) }
	}
	sets := func(attributes ...rollout.Attribute) tasks { return changes(rollout.Detail{Attributes: attributes}) }
	mode := func(before string) rollout.Attribute {
		return rollout.Attribute{Name: "mode", Before: before, After: "0600"}
	}
	turns := func(module string, status rollout.Status, doubt rollout.Doubt) tasks {
		return func(r *run) *run { return r.task("a", "Turn", status, rollout.Detail{Module: module, Doubt: doubt}) }
	}
	thenWrites := func(first tasks) tasks { return func(r *run) *run { return first(r).writes("a", "+8") } }
	included := thenWrites(turns("include_tasks", rollout.StatusOK, ""))
	for name, test := range map[string]struct {
		rehearsed, real tasks
		want            int
	}{
		"another line of a file that changes": {edits("-a 1\n+a 2", ""), edits("-a 1\n+a 2", "-b yes\n+b no"), 1},
		"that line in another way":            {edits("-a 1\n+a 2", "-b 1\n+b 2"), edits("-a 1\n+a 2", "-b 7\n+b 2"), 1},
		"a line that is put back":             {edits("-a 1\n-b no\n+a 2", ""), edits("-a 1\n-b no\n+a 2", "+b no"), 0},
		"a section that is there by then":     {edits("+[s]\n+a", "+[s]\n+b"), edits("+[s]\n+a", "+b\n+"), 0},
		"the foreseen mode":                   {sets(mode("0644")), sets(mode("0644")), 0},
		"another mode":                        {sets(mode("0644")), sets(mode("0777")), 1},
		"an owner who is there by then":       {sets(mode("0644")), sets(mode("0644"), rollout.Attribute{Name: "owner", Before: "0", After: "7"}), 0},
		"content in place of a mode":          {sets(mode("0644")), changes(rollout.Detail{Unshown: "a binary file"}), 1},
		"an include that was skipped":         {turns("include_tasks", rollout.StatusSkipped, ""), included, 1},
		"an include that was not foreseen":    {turns("include_tasks", rollout.StatusSkipped, rollout.DoubtDepends), included, 0},
		"an include that was entered":         {turns("include_tasks", rollout.StatusOK, ""), included, 0},
		"a rescue":                            {turns("ping", rollout.StatusOK, ""), thenWrites(turns("ping", rollout.StatusFailed, "")), 1},
	} {
		ledger := test.rehearsed(check()).ledger()
		if got := ledger.Surprises(ledger.Looks[0], test.real(new(run)).Of("a")); len(got) != test.want {
			t.Errorf("%s: got %+v, want %d surprises", name, got, test.want)
		}
	}
}

func TestATimeStampIsNoDrift(t *testing.T) {
	seen := check().writes("a", "-# 10:00:00\n+# 12:00:00\n-4\n+8").task("a", "Restart", rollout.StatusChanged, rollout.Detail{Handler: true}).Of("a")
	seen.MarkDrift(check().writes("a", "-# 10:00:00\n+# 12:00:05").task("a", "Restart", rollout.StatusChanged, rollout.Detail{Handler: true}).Of("a"))
	if seen.Steps[0].Drift != "" || seen.Steps[1].Drift != "" {
		t.Errorf("the steps are %+v", seen.Steps)
	}
}

func TestMarkdownKeepsTextAsTextAndFits(t *testing.T) {
	shown := func(r *run) *rehearsal.Rehearsal {
		return &rehearsal.Rehearsal{NodeSet: "web", Phase: rollout.Succeeded, Progress: rehearsal.Progress{Machines: len(r.machines)}, Report: r.report()}
	}
	hostile := check().task("a", "<img src=x> **@all** [a](b)", rollout.StatusChanged, rollout.Detail{Path: "/`a`", Diff: "+```\n+\r\x1b[0m\u202e\uE000\xff"})
	want := "- **&lt;img src=x&gt; \\*\\*@\u2060all\\*\\* \\[a\\](b)** `` /`a` ``\n  ````diff\n  +```\n  +␍␛[0m���\n  ````\n"
	if got := rehearsal.Markdown(rehearsal.LongestComment, shown(hostile)); !strings.HasSuffix(got, want) {
		t.Errorf("got %q, want it to end in %q", got, want)
	}

	many := check()
	for i := range 900 {
		many.writes(fmt.Sprint("host-", i), strings.Repeat(fmt.Sprintf("+😀 %d\n", i), 20))
	}
	got := rehearsal.Markdown(rehearsal.LongestComment, shown(many), shown(many))
	if length := len([]rune(got)); length > rehearsal.LongestComment || strings.Count(got, "Cut to fit") != 2 || strings.Count(got, "900 machines would change") != 2 {
		t.Errorf("the comment has %d characters, and ends in %q", length, got[max(len(got)-300, 0):])
	}
}

func TestASampleCoversEveryKind(t *testing.T) {
	for size, want := range map[int]string{1: "[true false true false false]", 3: "[true false true false true]", 9: "[true true true true true]"} {
		if got := fmt.Sprint(rehearsal.Sample([]string{"a", "a", "b", "a", "a"}, size)); got != want {
			t.Errorf("a sample of %d takes %s", size, got)
		}
	}
}

// fleetOf has machines with 20 effects each, which all hold their own name and address.
func fleetOf(machines int) *run {
	r := check()
	for i := range machines {
		name, address := fmt.Sprint("web-", i), fmt.Sprintf("10.%d.%d.7", i/250, i%250)
		for task := range 20 {
			r.task(name, fmt.Sprint("Write file ", task), rollout.StatusChanged, rollout.Detail{
				Module: "ansible.builtin.template", Path: fmt.Sprintf("/etc/app/%d.conf", task),
				Diff: "-worker_processes 4;\n+worker_processes 8;\n+server_name " + name + ";\n+listen " + address + ":443;\n",
			})
		}
		r.Of(name).Own = []rehearsal.Value{{Name: "address", Text: address}}
	}
	return r
}

func TestASharedEffectIsStoredOnce(t *testing.T) {
	if ledger := fleetOf(50).ledger(); len(ledger.Shapes) != 21 { // one lists the tasks
		t.Errorf("20 effects on 50 machines are stored as %d shapes", len(ledger.Shapes))
	}
}

// BenchmarkGrouping goes from observations to a report. All that it allocates counts, whether or not that is freed.
func BenchmarkGrouping(b *testing.B) {
	for _, machines := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(machines), func(b *testing.B) {
			r := fleetOf(machines)
			b.ReportAllocs()
			for b.Loop() {
				ledger := r.ledger()
				if groups := ledger.Report(r.record()).Groups; len(groups) != 1 {
					b.Fatalf("got %d groups", len(groups))
				}
				b.ReportMetric(float64(len(ledger.Shapes)), "shapes")
			}
		})
	}
}
