package web

import (
	"context"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

// A page of a log shares out this many bytes of text. The download has all of it.
const (
	mostLogText     = 24 << 10
	longestFailure  = 4 << 10
	mostMarksInLine = 3
)

// Log is a page of a rollout's log, newest line first, and the search that found it.
type Log struct {
	fleet.LogSearch
	paging.Page[rollout.Line]
}

func (l Log) last() int {
	if len(l.Items) == 0 {
		return 0
	}
	return l.Items[0].Sequence
}

func logOf(ctx context.Context, machine string) string {
	return Here(ctx, "machine", machine, "log", "", "before", "") + "#log"
}

// task is neighbouring lines that one task wrote.
type task struct {
	name   string
	lines  []rollout.Line
	status rollout.Status
}

// statusOrder is from the least to the most notable.
var statusOrder = []rollout.Status{
	rollout.StatusSkipped, rollout.StatusOK, rollout.StatusChanged, rollout.StatusIgnored, rollout.StatusFailed, rollout.StatusUnreachable,
}

var statusLooks = map[rollout.Status]Look{
	rollout.StatusSkipped:     {Idle, "circle-minus", "skipped"},
	rollout.StatusOK:          {Good, "check", "ok"},
	rollout.StatusChanged:     {Busy, "pencil", "changed"},
	rollout.StatusIgnored:     {Warn, "triangle-alert", "ignored"},
	rollout.StatusFailed:      {Bad, "circle-x", "failed"},
	rollout.StatusUnreachable: {Bad, "unplug", "unreachable"},
}

func (t *task) failed() bool { return statusLooks[t.status].Tone == Bad }

// id changes when the task fails, so that a live page opens it then.
func (t *task) id() string {
	return "task-" + strconv.Itoa(t.lines[0].Sequence) + "-" + strconv.FormatBool(t.failed())
}

func (t *task) tally() string {
	counts := map[rollout.Status]int{}
	for _, line := range t.lines {
		counts[line.Status]++
	}
	var parts []string
	for _, status := range slices.Backward(statusOrder) {
		if len(t.lines) == 1 && counts[status] == 1 {
			return string(status)
		} else if counts[status] > 0 {
			parts = append(parts, number(counts[status])+" "+string(status))
		}
	}
	return strings.Join(parts, ", ")
}

// tasks folds the lines, oldest first. In the log of one machine, a task that it failed at comes first.
func (l Log) tasks() (tasks []*task) {
	failures := 0
	for _, line := range slices.Backward(l.Items) {
		if len(tasks) == 0 || tasks[len(tasks)-1].name != line.Task {
			tasks = append(tasks, &task{name: line.Task})
		}
		room := mostLogText / len(l.Items)
		if statusLooks[line.Status].Tone == Bad && failures < failuresShown {
			room, failures = max(room, longestFailure), failures+1
		}
		line.Text = shorten(line.Text, room)
		current := tasks[len(tasks)-1]
		if current.lines = append(current.lines, line); slices.Index(statusOrder, line.Status) > slices.Index(statusOrder, current.status) {
			current.status = line.Status
		}
	}
	if last := len(tasks) - 1; l.Machine != "" && last > 0 && tasks[last].failed() {
		tasks = slices.Concat(tasks[last:], tasks[:last])
	}
	return tasks
}

// marked returns text as HTML, with what was searched for marked.
func marked(text, wanted string) string {
	var out strings.Builder
	done := 0
	if pattern, err := regexp.Compile("(?i)" + regexp.QuoteMeta(wanted)); err == nil && wanted != "" {
		for _, at := range pattern.FindAllStringIndex(text, mostMarksInLine) {
			out.WriteString(html.EscapeString(text[done:at[0]]) + element("mark", text[at[0]:at[1]]))
			done = at[1]
		}
	}
	return out.String() + html.EscapeString(text[done:])
}
