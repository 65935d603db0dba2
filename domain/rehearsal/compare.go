package rehearsal

import (
	"crypto/sha256"
	"encoding/hex"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Pattern is a line of a file whose middle differs on every run. It is stored as JSON, so its tags are a format.
type Pattern struct {
	Before string `json:"before"`
	After  string `json:"after"`
}

// mostPatterns bounds the work on a file that is all noise, which then counts as varying throughout.
const mostPatterns = 20

// varyingPart returns where a line of a diff differs on every run.
func varyingPart(line string, varies []Pattern) (from, to int, found bool) {
	for _, p := range varies {
		if len(line) > 1+len(p.Before)+len(p.After) && strings.HasPrefix(line[1:], p.Before) && strings.HasSuffix(line, p.After) {
			return 1 + len(p.Before), len(line) - len(p.After), true
		}
	}
	return 0, 0, false
}

func sumOf(texts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// steady returns a line without what differs on every run.
func steady(line string, varies []Pattern) string {
	line, _ = factorLine(line, nil, varies, nil)
	return line
}

// substance is the same for two diffs that differ only in what differs on every run. It is empty for one that changes nothing else.
func substance(diff string, varies []Pattern) string {
	if diff == "" {
		return ""
	}
	lines := strings.Split(diff, "\n")
	removed := map[string][]int{}
	for i, line := range lines {
		lines[i] = steady(line, varies)
		text := lines[i][1:]
		switch earlier := removed[text]; {
		case !strings.Contains(text, opens):
		case line[0] == '-':
			removed[text] = append(earlier, i)
		case len(earlier) > 0:
			lines[earlier[0]], lines[i], removed[text] = "", "", earlier[1:]
		}
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	if len(lines) == 0 {
		return ""
	}
	return sumOf(lines...)
}

// onlyStamps reports whether a diff changes nothing but what differs on every run.
func onlyStamps(diff string, varies []Pattern) bool {
	return diff != "" && substance(diff, varies) == ""
}

// target is what an effect acts on, by which another revision's look finds it although its task has been renamed or moved.
type target struct{ module, task, path, item string }

func (s Shape) target() target {
	if s.Path != "" {
		return target{module: s.Module, path: steady(s.Path, nil)}
	}
	return target{module: s.Module, task: s.Task, item: s.Item}
}

func (o *Observation) effectsByTarget() map[target][]Step {
	effects := map[target][]Step{}
	for _, step := range o.Steps {
		if step.Doubt == "" {
			effects[step.target()] = append(effects[step.target()], step)
		}
	}
	return effects
}

// MarkDrift marks the effects that a look at the machine with its live revision has too.
func (o *Observation) MarkDrift(live *Observation) {
	theirs, drifted := live.effectsByTarget(), false
	for i := range o.Steps {
		step := &o.Steps[i]
		step.Drift = ""
		if step.Doubt == "" {
			step.Drift = driftOf(*step, theirs[step.target()])
		}
		if step.Drift == AllDrift && step.opaque && live != o {
			step.Drift = SomeDrift // the change may add to it unseen
		}
		if step.Handler && !drifted {
			step.Drift = "" // a time stamp has notified it
		}
		drifted = drifted || step.Drift != ""
	}
}

func driftOf(step Step, live []Step) (drift Drift) {
	for _, other := range live {
		switch {
		case onlyStamps(other.Diff, step.Varies):
		case other.Says == step.Says && substance(other.Diff, step.Varies) == substance(step.Diff, step.Varies):
			return AllDrift
		case other.Task == step.Task && other.Item == step.Item:
			drift = SomeDrift
		}
	}
	return drift
}

// token matches a word that may be random.
var token = regexp.MustCompile(`[0-9A-Za-z]{6,}`)

// looksRandom holds for a word with a digit, or with too even a mix of capitals and small letters for a name such as PermitRootLogin.
func looksRandom(word string) bool {
	capitals := 0
	for _, letter := range word {
		if unicode.IsUpper(letter) {
			capitals++
		}
	}
	return strings.ContainsAny(word, "0123456789") || len(word) >= 12 && 4*capitals > len(word) && capitals < len(word)
}

// MayVary reports whether it is worth looking again, to see which lines differ on every run: a
// file would change with the live revision too but in another way, or gets a word that may be random.
func (o *Observation) MayVary() bool {
	own := o.ownValues()
	for _, step := range o.Steps {
		for line := range strings.Lines(step.Diff) {
			if line[0] != '+' {
				continue
			}
			factored, _ := factorLine(line, own, nil, nil)
			if step.Drift == SomeDrift || slices.ContainsFunc(token.FindAllString(factored, -1), looksRandom) {
				return true
			}
		}
	}
	return false
}

// MarkVarying marks the lines in which another look at the machine, with the same revision, differs.
func (o *Observation) MarkVarying(again *Observation) {
	theirs := again.effectsByTarget()
	for i, step := range o.Steps {
		others := theirs[step.target()]
		if j := slices.IndexFunc(others, func(other Step) bool { return other.Place == step.Place && other.Item == step.Item }); j >= 0 && step.Doubt == "" {
			o.Steps[i].Varies = patternsOf(addedLines(step.Diff), addedLines(others[j].Diff))
			theirs[step.target()] = slices.Delete(others, j, j+1)
		}
	}
}

func addedLines(diff string) []string {
	return slices.DeleteFunc(strings.Split(diff, "\n"), func(line string) bool { return !strings.HasPrefix(line, "+") })
}

func patternsOf(first, second []string) (patterns []Pattern) {
	if len(first) != len(second) {
		return nil
	}
	for i := range first {
		if steady(first[i], nil) != steady(second[i], nil) {
			patterns = append(patterns, sharedEnds(first[i][1:], second[i][1:]))
		}
	}
	if len(patterns) > mostPatterns {
		return []Pattern{{}}
	}
	return patterns
}

// sharedEnds gives up whole words, since two random ones can start or end alike.
func sharedEnds(a, b string) Pattern {
	head, tail, shorter := 0, 0, min(len(a), len(b))
	for head < shorter && a[head] == b[head] {
		head++
	}
	for tail < shorter-head && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	for head > 0 && isWordy(a[head-1]) {
		head--
	}
	for tail > 0 && isWordy(a[len(a)-tail]) {
		tail--
	}
	return Pattern{Before: a[:head], After: a[len(a)-tail:]}
}

// Follow takes the marks of a machine of its group, which was looked at in its stead.
func (o *Observation) Follow(other *Observation) {
	for i := range min(len(o.Steps), len(other.Steps)) {
		o.Steps[i].Drift, o.Steps[i].Varies = other.Steps[i].Drift, other.Steps[i].Varies
	}
}
