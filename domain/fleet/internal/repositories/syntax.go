package repositories

import (
	"context"
	"errors"
	"io/fs"
	"path"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/state"
	"rollcall/domain/source"
)

func (c *Core) savedPlaybooks(ctx context.Context) (playbooks document.Set, _ error) {
	err := c.config.Store.View(ctx, func(tx state.Tx) (err error) {
		playbooks, err = c.library.AllOf(ctx, tx, document.KindPlaybook, "")
		return err
	})
	return playbooks, err
}

// checkSyntax refuses a commit in which a playbook that moves with it is not YAML. Such a file in a role
// is only a warning, since nothing may run it. It adds the commit's playbooks to the saved ones.
func checkSyntax(tree fs.FS, sync *plans.Sync, playbooks document.Set) {
	for _, doc := range sync.Documents {
		playbooks[doc.Key()] = doc
	}
	for _, doc := range playbooks.Sorted(document.KindPlaybook) {
		if spec := doc.Spec.(*document.Playbook); sync.Line.Carries(spec.Git) {
			for _, problem := range syntaxProblems(tree, path.Clean(spec.Path)) {
				sync.Report.Errorf(problem.Position, "%s", problem.Message)
			}
		}
	}
	for _, part := range []string{"tasks", "handlers", "defaults", "vars", "meta"} {
		files, _ := fs.Glob(tree, "roles/*/"+part+"/*.y*ml") // the pattern is sound
		for _, file := range files {
			for _, problem := range syntaxProblems(tree, file) {
				sync.Report.Warnf(problem.Position, "a run that reads this file will fail: %s", problem.Message)
			}
		}
	}
}

// syntaxProblems finds none in a file that is missing, which compiling reports.
func syntaxProblems(tree fs.FS, name string) []fault.Problem {
	content, err := fs.ReadFile(tree, name)
	if err != nil {
		return nil
	}
	var report fault.Report
	source.Read(source.File{Name: name, Content: content}, &report)
	if refusal, failed := errors.AsType[*fault.Error](report.Err()); failed {
		return refusal.Problems
	}
	return nil
}
