package rehearsal

import (
	"slices"
	"strings"

	"rollcall/domain/rollout"
)

// Surprise is an effect that the rehearsal did not foresee.
type Surprise struct {
	Machine string `json:"machine"`
	Task    string `json:"task"`
	// Foreseen is nil if the rehearsal saw the task change nothing.
	Foreseen *Effect `json:"foreseen,omitempty"`
	Real     Effect  `json:"real"`
}

// foresight is what a rehearsal said of one machine.
type foresight struct {
	// seen and doubted are by place.
	seen, doubted map[string]bool
	effects       map[act][]foreseen
}

// act is one task on one thing.
type act struct{ place, item, path string }

func (s Shape) act() act { return act{s.Place, steady(s.Item, nil), steady(s.Path, nil)} }

type foreseen struct {
	Mark
	shape Shape
}

func (l *Ledger) foresightOf(look Look) foresight {
	f := foresight{seen: map[string]bool{}, doubted: map[string]bool{}, effects: map[act][]foreseen{}}
	for place := range strings.SplitSeq(l.Shapes[look.Seen].Place, "\n") {
		f.seen[place] = true
	}
	listed := l.tells(look) // or else the machine was reported as unchanged, without its doubts
	for _, mark := range look.Marks {
		switch shape := l.trueShape(mark); {
		case shape.Doubt == "":
			f.effects[shape.act()] = append(f.effects[shape.act()], foreseen{mark, shape})
		case listed || shape.Doubt == rollout.DoubtRan:
			f.doubted[shape.Place] = true
		}
	}
	return f
}

// partsAt returns how many steps a real run had made when it took a turn that the rehearsal saw it pass by.
func (f foresight) partsAt(actual *Observation) int {
	for _, t := range actual.turns {
		if f.seen[t.place] && !f.seen[t.place+turnedHere] && !f.doubted[t.place] {
			return t.steps
		}
	}
	return len(actual.Steps)
}

// matches reports whether a step is the foreseen one, as far as Ansible shows both.
func (c foreseen) matches(step Step) bool {
	switch {
	case step.Diff != "":
		return substance(step.Diff, c.Varies) == c.Sum
	case step.Path == "":
		return true
	case step.opaque:
		return step.Says == c.shape.Says
	case step.Says == "" || !strings.Contains(c.shape.Says, becomes):
		return true
	}
	foreseen := strings.Split(c.shape.Says, ", ")
	return !slices.ContainsFunc(strings.Split(step.Says, ", "), func(change string) bool {
		attribute, _, _ := strings.Cut(change, " ")
		// Check mode leaves out an owner or a group that an earlier task has yet to add.
		leftOut := strings.Contains(change, becomes) && attribute != "mode" && !strings.Contains(c.shape.Says, attribute+" ")
		return !leftOut && !slices.Contains(foreseen, change)
	})
}

// rewrites is what a real run has done to one file so far. Check mode shows each
// task the file as it was, and not as the tasks before it leave it.
type rewrites struct {
	lines map[string]bool
	// hidden says that its content may have changed without a diff.
	hidden bool
}

// linesIn returns those of a diff that say something, with their signs.
func linesIn(diff string, varies []Pattern) (lines []string) {
	for line := range strings.SplitSeq(diff, "\n") {
		if line != "" && line[0] != '\\' && strings.TrimSpace(line[1:]) != "" {
			lines = append(lines, steady(line, varies))
		}
	}
	return lines
}

func (r *rewrites) add(step Step) {
	r.hidden = r.hidden || step.opaque || step.Diff == "" && !strings.Contains(step.Says, becomes)
	for _, line := range linesIn(step.Diff, nil) {
		r.lines[line[1:]] = true
	}
}

// explain reports whether they can be why a step is not as foreseen: it has a line in common with them, or they have done a part of its work.
func (r *rewrites) explain(step Step, candidates []foreseen) bool {
	if r == nil {
		return false
	}
	touches := func(diff string) bool {
		return slices.ContainsFunc(linesIn(diff, nil), func(line string) bool { return r.lines[line[1:]] })
	}
	return r.hidden || step.Diff == "" || touches(step.Diff) || slices.ContainsFunc(candidates, func(c foreseen) bool {
		expected, cut := linesIn(c.shape.Diff, c.Varies), strings.Count(c.shape.Diff, "\n") >= MostLines
		return cut || touches(c.shape.Diff) || !slices.ContainsFunc(linesIn(step.Diff, c.Varies), func(line string) bool { return !slices.Contains(expected, line) })
	})
}

// Surprises compares what a real run did to a machine with a look of this ledger, which is a rehearsal's.
// It also marks the lines that the rehearsal saw vary.
func (l *Ledger) Surprises(look Look, actual *Observation) (surprises []Surprise) {
	f := l.foresightOf(look)
	files, installed, parted := map[string]*rewrites{}, false, f.partsAt(actual)
	for i, step := range actual.Steps {
		candidates := f.effects[step.act()]
		match := slices.IndexFunc(candidates, func(c foreseen) bool { return c.matches(step) })
		judged := f.seen[step.Place] || i >= parted && !step.Handler
		switch {
		case match >= 0:
			actual.Steps[i].Varies = candidates[match].Varies
		case !judged || f.doubted[step.Place] || onlyStamps(step.Diff, nil) || files[step.Path].explain(step, candidates):
		case len(candidates) == 0:
			surprises = append(surprises, Surprise{Machine: actual.Machine, Task: step.Task, Real: briefly(step.Shape)})
		case installed && !strings.HasPrefix(candidates[0].shape.Diff, "-"): // the package has brought a file of its own
		default:
			surprises = append(surprises, Surprise{Machine: actual.Machine, Task: step.Task, Foreseen: new(briefly(candidates[0].shape)), Real: briefly(step.Shape)})
		}
		installed = installed || isPackager(step.Module)
		if step.Path != "" {
			if files[step.Path] == nil {
				files[step.Path] = &rewrites{lines: map[string]bool{}}
			}
			files[step.Path].add(step)
		}
	}
	return surprises
}
