package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"rollcall/domain/revision"
)

// attemptsKept bounds what each rollout stores of those before it.
const attemptsKept = 20

// Commit is where a playbook from Git stands.
type Commit struct {
	Playbook string `json:"playbook"`
	Commit   string `json:"commit"`
}

// Commits are sorted by playbook.
type Commits []Commit

// CommitsOf returns the commits of those playbooks that are from Git.
func CommitsOf(playbooks []revision.Playbook) (commits Commits) {
	for _, playbook := range playbooks {
		if playbook.Git != nil && playbook.Git.Commit != "" {
			commits = append(commits, Commit{Playbook: playbook.Name, Commit: playbook.Git.Commit})
		}
	}
	slices.SortFunc(commits, func(a, b Commit) int {
		return cmp.Or(cmp.Compare(a.Playbook, b.Playbook), cmp.Compare(a.Commit, b.Commit))
	})
	return slices.Compact(commits)
}

// Include reports whether a playbook is at a commit, whose ID may be shortened.
func (c Commits) Include(id string) bool {
	return slices.ContainsFunc(c, func(commit Commit) bool { return strings.HasPrefix(commit.Commit, id) })
}

// String is for use within a sentence.
func (c Commits) String() string {
	parts := make([]string, len(c))
	for i, commit := range c {
		parts[i] = fmt.Sprintf("%s at commit %.10s", commit.Playbook, commit.Commit)
	}
	return cmp.Or(strings.Join(parts, ", "), "no commit")
}

// Attempt is how an earlier try at the same revision ended: another rollout, or the same one before a retry.
type Attempt struct {
	Version    int       `json:"version"`
	Phase      Phase     `json:"phase"`
	Reason     string    `json:"reason,omitempty"`
	FinishedAt time.Time `json:"finishedAt"`
}

// AttemptsSoFar returns the attempts of a rollout that has ended, with itself as the last.
func (r *Rollout) AttemptsSoFar() []Attempt {
	all := append(slices.Clip(r.Attempts), Attempt{Version: r.Version, Phase: r.Phase, Reason: r.Reason, FinishedAt: r.FinishedAt})
	return all[max(0, len(all)-attemptsKept):]
}
