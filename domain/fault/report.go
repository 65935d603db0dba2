package fault

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// maxProblems bounds a report, so that one mistake repeated on every node of a
// large fleet is still refused quickly.
const maxProblems = 500

// Position is a place in someone's input.
type Position struct {
	File  string `json:"file,omitempty"`
	Line  int    `json:"line,omitempty"`
	Field string `json:"field,omitempty"`
}

// Locator finds a position. Finding one can be slow, so it is put off until
// there is something to report.
type Locator interface {
	Locate() Position
}

// Locate makes a known position a Locator.
func (p Position) Locate() Position { return p }

// Problem is an error or a warning about one place.
type Problem struct {
	Position
	Message string `json:"message"`
}

// String gives "file:line: field: message", less the parts that are unknown.
func (p Problem) String() string {
	place := p.File
	if p.Line > 0 {
		place += ":" + strconv.Itoa(p.Line)
	}
	parts := []string{place, p.Field, p.Message}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// Report collects everything that is wrong with one input. The zero value is
// ready to use.
type Report struct {
	errors, warnings problemList
	folding          bool
	folds            map[string]*fold // by wording
}

// Errorf records an error. Only the first at each field is kept, because the
// later ones follow from it.
func (r *Report) Errorf(at Locator, format string, args ...any) {
	r.errors.add(at, format, args, func(a, b Problem) bool { return a.Position == b.Position })
}

// Warnf records something that does not stop the input from being used.
func (r *Report) Warnf(at Locator, format string, args ...any) {
	if r.folding {
		r.fold(at, format, args)
		return
	}
	r.warnings.add(at, format, args, func(a, b Problem) bool { return a == b })
}

// Include records all that another report holds.
func (r *Report) Include(other *Report) {
	for _, problem := range other.errors.kept {
		r.Errorf(problem.Position, "%s", problem.Message)
	}
	for _, problem := range other.warnings.kept {
		r.Warnf(problem.Position, "%s", problem.Message)
	}
	r.errors.dropped += other.errors.dropped
	r.warnings.dropped += other.warnings.dropped
}

// Failed reports whether any error was recorded.
func (r *Report) Failed() bool { return len(r.errors.kept) > 0 }

// Warnings returns the warnings in file order.
func (r *Report) Warnings() []Problem { return r.warnings.sorted() }

// Err returns an Invalid error that holds every problem, or nil.
func (r *Report) Err() error {
	if !r.Failed() {
		return nil
	}
	count := len(r.errors.kept) + r.errors.dropped
	return &Error{
		Code:     Invalid,
		Message:  "The input has " + english.Plural(count, "error", "") + ".",
		Problems: r.errors.sorted(),
		Warnings: r.Warnings(),
	}
}

type problemList struct {
	kept    []Problem
	dropped int
}

func (l *problemList) add(at Locator, format string, args []any, same func(a, b Problem) bool) {
	if len(l.kept) == maxProblems {
		l.dropped++
		return
	}
	problem := Problem{Position: at.Locate(), Message: fmt.Sprintf(format, args...)}
	if !slices.ContainsFunc(l.kept, func(earlier Problem) bool { return same(earlier, problem) }) {
		l.kept = append(l.kept, problem)
	}
}

func (l *problemList) sorted() []Problem {
	problems := slices.Clone(l.kept)
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	if l.dropped > 0 {
		problems = append(problems, Problem{Message: fmt.Sprintf("and %d more, which appear once these are dealt with", l.dropped)})
	}
	return problems
}
