package rehearsal

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"rollcall/domain/natural"
	"rollcall/domain/rollout"
)

func count(number int, noun string) string {
	return humanize.Comma(int64(number)) + " " + english.PluralWord(number, noun, "")
}

// Section is a group as people read it: the first in full, and the others by how they differ from that.
type Section struct {
	Group
	// Likeness is empty if the group is given in full, or else says how it stands to the first.
	Likeness string
	// Without has the first group's tasks that do nothing here.
	Without []string
}

// Sections returns one for each group.
func (r Report) Sections() []Section {
	sections := make([]Section, len(r.Groups))
	for i, group := range r.Groups {
		sections[i] = Section{Group: group}
		if i > 0 {
			sections[i] = group.against(r.Groups[0])
		}
		sections[i].Effects = slices.DeleteFunc(slices.Clone(sections[i].Effects), group.saysNothingOf)
	}
	return sections
}

// saysNothingOf reports whether an effect is only a task's name, which the list of what is not foreseen has too.
func (g Group) saysNothingOf(e Effect) bool {
	return e.Path+e.Item+e.Summary+e.Diff == "" && !e.Drift && slices.ContainsFunc(g.Unforeseen, func(u Unforeseen) bool { return u.Task == e.Task })
}

func (g Group) against(first Group) Section {
	// Drift that notifies a handler which the change notifies too adds nothing.
	essence := func(e Effect) Effect {
		e.Drift = e.Drift && !e.Handler
		return e
	}
	shared, here := map[Effect]bool{}, map[Effect]bool{}
	for _, effect := range first.Effects {
		shared[essence(effect)] = true
	}
	for _, effect := range g.Effects {
		here[effect.subject()] = true
	}
	rest := Section{Group: Group{Machines: g.Machines}}
	rest.Effects = slices.DeleteFunc(slices.Clone(g.Effects), func(e Effect) bool { return shared[essence(e)] })
	rest.Unforeseen = slices.DeleteFunc(slices.Clone(g.Unforeseen), func(u Unforeseen) bool { return slices.Contains(first.Unforeseen, u) })
	replaces := false
	for _, effect := range first.Effects {
		if !here[effect.subject()] {
			rest.Without = append(rest.Without, strings.TrimSpace(effect.Task+" "+effect.Subject()))
		}
		replaces = replaces || slices.ContainsFunc(rest.Effects, func(e Effect) bool { return e.subject() == effect.subject() })
	}
	for _, doubt := range first.Unforeseen {
		if !slices.ContainsFunc(g.Unforeseen, func(u Unforeseen) bool { return u.Task == doubt.Task }) {
			rest.Without = append(rest.Without, doubt.Task)
		}
	}
	differences := len(rest.Effects) + len(rest.Unforeseen) + len(rest.Without)
	if differences == 0 || differences >= len(g.Effects)+len(g.Unforeseen) {
		return Section{Group: g}
	}
	rest.Likeness = either(replaces || len(rest.Without) > 0, "the same, except", "the same, and")
	return rest
}

func (e Effect) subject() Effect { return Effect{Task: e.Task, Item: e.Item, Path: e.Path} }

// Subject is what the effect acts on: its path, and its loop's item unless the rest says that already.
func (e Effect) Subject() string {
	isWhole := strings.HasPrefix(e.Item, "{") && !strings.HasPrefix(e.Item, "{{") && e.Path != "" // a mapping of arguments
	if e.Item == "" || isWhole || strings.Contains(e.Path, e.Item) || strings.Contains(e.Summary, e.Item) {
		return e.Path
	}
	return strings.TrimSpace(e.Path + " [" + e.Item + "]")
}

// DriftNote says what drift means for the effect, or is empty.
func (e Effect) DriftNote() string {
	switch {
	case e.Partly:
		return "Drift, at least in part: the live revision would change this too."
	case e.Drift && !e.Handler:
		return "Drift: this does not come from the change."
	}
	return ""
}

// Label says in a word or two why the task is listed.
func (u Unforeseen) Label() string {
	return either(u.Kind == rollout.DoubtRan, "Really ran", "Not foreseen")
}

// Count says how many machines the group has.
func (g Group) Count() string { return count(len(g.Machines), "machine") }

// Gap is machines that a run missed for one reason.
type Gap struct {
	// Title counts them, and says what became of them.
	Title    string
	Machines []string
	Message  string
	Failed   bool
}

// Gaps returns the machines that failed, and then those that were not seen.
func (r Report) Gaps() (gaps []Gap) {
	positions := map[[2]string]int{}
	add := func(fate string, missed Missed, failed bool) {
		key := [2]string{fate, either(missed.Unreachable, "", missed.Message)} // which has its address
		if _, known := positions[key]; !known {
			positions[key], gaps = len(gaps), append(gaps, Gap{Message: missed.Message, Failed: failed})
		}
		gap := &gaps[positions[key]]
		gap.Machines = append(gap.Machines, missed.Name)
		gap.Title = count(len(gap.Machines), "machine") + " " + fate
	}
	for _, missed := range r.Failed {
		add(either(missed.Unreachable, "could not be reached", "failed"), missed, true)
	}
	for _, missed := range r.Unseen {
		add("not seen", missed, false)
	}
	return gaps
}

// Summarize says in one line what a rehearsal found. It quotes nothing, so anyone who may read the node set may have it.
func (r Report) Summarize() string {
	changing, drifted, doubts := 0, 0, map[string]bool{}
	for _, group := range r.Groups {
		if len(group.Effects) > 0 {
			changing += len(group.Machines)
		}
		if slices.ContainsFunc(group.Effects, func(e Effect) bool { return e.Drift }) {
			drifted += len(group.Machines)
		}
		for _, doubt := range group.Unforeseen {
			if doubt.Kind != rollout.DoubtRan {
				doubts[doubt.Task] = true
			}
		}
	}
	var parts []string
	add := func(number int, noun, words string) {
		if number > 0 {
			parts = append(parts, count(number, noun)+" "+words)
		}
	}
	add(changing, "machine", "would change")
	add(drifted, "machine", either(drifted == 1, "has drifted", "have drifted"))
	add(len(r.Unchanged), "machine", "would not change")
	add(len(doubts), "task", "cannot be foreseen")
	add(len(r.Failed), "machine", "failed or could not be reached")
	add(len(r.Unseen), "machine", either(len(r.Unseen) == 1, "was not seen", "were not seen"))
	if len(parts) == 0 {
		return either(len(r.Groups) == 0, "No machine is out of date.", "No effect was found.")
	}
	return strings.Join(parts, ", ") + "."
}

// Headline says what the rehearsal is doing, or did.
func (r *Rehearsal) Headline() string {
	switch r.Phase {
	case rollout.Running:
		answered := fmt.Sprintf("Rehearsing %s: %d of %s answered.", r.NodeSet, r.Progress.Answered, count(r.Progress.Machines, "machine"))
		return strings.TrimSpace(answered + " " + oneLine(r.Reason))
	case rollout.Succeeded:
	case rollout.Waiting:
		return fmt.Sprintf("The rehearsal of %s has not begun. %s", r.NodeSet, oneLine(r.Reason))
	default:
		return fmt.Sprintf("The rehearsal of %s %s. %s", r.NodeSet, either(r.Phase == rollout.Failed, "failed", "was cancelled"), oneLine(r.Reason))
	}
	if r.Progress.Machines == 0 {
		return fmt.Sprintf("There was no machine of %s to rehearse on.", r.NodeSet)
	}
	took := max(r.FinishedAt.Sub(r.StartedAt).Round(time.Second), time.Second)
	headline := fmt.Sprintf("Rehearsed %s on %s in %s. Nothing was changed", r.NodeSet, count(r.Progress.Machines, "machine"), took)
	if len(r.Ran) > 0 {
		return fmt.Sprintf("%s, but %s with check_mode: false really ran.", headline, count(len(r.Ran), "task"))
	}
	return headline + "."
}

// Some names the first few machines.
func Some(machines []string) string {
	const most = 5
	if machines = natural.Sorted(machines); len(machines) <= most+1 {
		return strings.Join(machines, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(machines[:most], ", "), humanize.Comma(int64(len(machines)-most)))
}
