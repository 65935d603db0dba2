package fault

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// placesNamed is how many of a folded warning's further places it names.
const placesNamed = 3

// fold is the warnings of one kind, of which the report shows the first.
type fold struct {
	first Problem
	seen  map[Problem]bool
	named []string
}

// Folding calls work, during which warnings of one wording become one, with a count.
func (r *Report) Folding(work func()) {
	was := r.folding
	r.folding = true
	work()
	r.folding = was
}

func (r *Report) fold(at Locator, format string, args []any) {
	problem := Problem{Position: at.Locate(), Message: fmt.Sprintf(format, args...)}
	if format == "%s" {
		format = problem.Message
	}
	kind := r.folds[format]
	if kind == nil {
		if r.folds == nil {
			r.folds = map[string]*fold{}
		}
		r.folds[format] = &fold{first: problem, seen: map[Problem]bool{problem: true}}
		r.warnings.add(problem, "%s", []any{problem.Message}, func(a, b Problem) bool { return a == b })
		return
	}
	if kind.seen[problem] {
		return
	}
	shown := slices.Index(r.warnings.kept, kind.summary())
	kind.seen[problem] = true
	if len(kind.named) < placesNamed {
		kind.named = append(kind.named, Problem{Position: problem.Position}.String())
	}
	if shown >= 0 {
		r.warnings.kept[shown] = kind.summary()
	}
}

func (f *fold) summary() Problem {
	summary, more := f.first, len(f.seen)-1
	if more == 0 {
		return summary
	}
	places := strings.Join(f.named, ", ")
	if more > len(f.named) {
		places += ", …"
	}
	summary.Message += fmt.Sprintf(" (likewise in %s: %s)", english.Plural(more, "more place", ""), places)
	return summary
}
