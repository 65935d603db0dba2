package decisions

import (
	"slices"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/pool"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// Intent is an action that someone has in mind for a node set.
type Intent struct {
	Kind rollout.Kind `json:"action" enum:"rollout,retry,rollback,job,correct-drift,scale,replace"`
	// Decision is the ID of the one that was reviewed. Acting is stale if it would be another by now.
	Decision string `json:"decision,omitempty"`

	// Plan binds a rollout to the plan that was applied with that ID, and Commit a rollout or a job to a commit.
	Plan   string `json:"plan,omitempty"`
	Commit string `json:"commit,omitempty"`
	// NoFetch takes the commits that the server has, without asking their repositories.
	NoFetch bool `json:"noFetch,omitempty"`
	// Pushed refuses where a Repository cannot save the newest commit of its branch, instead of going on with the saved one.
	Pushed bool `json:"pushed,omitempty"`
	// Attended says that a person sees the decision and confirms it. That is its review, and it waits for no repository.
	Attended bool `json:"-"`

	// All and Latest are for a rollout, and Limit, which takes Ansible's patterns, for a rollout or a job.
	All    bool     `json:"all,omitempty"`
	Latest bool     `json:"latest,omitempty"`
	Limit  []string `json:"limit,omitempty"`
	// ToVersion and EarlierSecrets are as in a RollbackRequest.
	ToVersion      int  `json:"toVersion,omitempty"`
	EarlierSecrets bool `json:"earlierSecrets,omitempty"`
	// Queue lets a job wait its turn on a busy node set.
	Job   *rollout.Job `json:"job,omitempty"`
	Queue bool         `json:"queue,omitempty"`
	// Replicas is for scaling, Machine for replacing, and Version for a retry.
	Replicas *int   `json:"replicas,omitempty"`
	Machine  string `json:"machine,omitempty"`
	Version  int    `json:"version,omitempty"`
}

// Order is an intent with what only Rollcall itself can say of it.
type Order struct {
	Intent
	// Author is by default the actor. Message and Causes have defaults too, except in a rollout.
	Author, Message string
	Causes          []rollout.Cause
	// Triggered says that nobody asked for the rollout.
	Triggered bool
	// Unsaved stands in for the saved revision, if the action brings new images or commits, and Readings for the stored ones.
	Unsaved  *revision.Revision
	Readings map[string]state.Reading
	// Unbound says that a rollout was asked for without a word on what it ships.
	Unbound bool
	// Failed is the rollout that an automatic rollback follows.
	Failed *state.Record
	// Dead are the members to repair.
	Dead []pool.Member
	// rehearsing asks what a rollout would do, whatever else is under way: of what is saved, or else proposed.
	rehearsing bool
	proposed   *Proposed
	// waited is a job that is decided again, with the live revisions.
	waited *state.Record
	// template is that of the job, unless that has waited.
	template *filledIn
}

// Check refuses a field that the action would ignore, since that is more than was asked for.
func (i Intent) Check() error {
	takes := map[rollout.Kind][]string{
		rollout.KindRollout:    {"all", "latest", "limit", "plan", "commit", "noFetch"},
		rollout.KindRetry:      {"version"},
		rollout.KindRollback:   {"toVersion", "earlierSecrets"},
		rollout.KindJob:        {"job", "limit", "queue", "commit", "noFetch"},
		rollout.KindCorrection: {},
		rollout.KindScale:      {"replicas"},
		rollout.KindReplace:    {"machine"},
	}[i.Kind]
	if takes == nil {
		return fault.New(fault.Invalid, "There is no action %.40q; use rollout, retry, rollback, job, correct-drift, scale or replace.", i.Kind)
	}
	for _, field := range []struct {
		name          string
		given, needed bool
	}{
		{"all", i.All, false}, {"latest", i.Latest, false}, {"limit", len(i.Limit) > 0, false}, {"queue", i.Queue, false},
		{"toVersion", i.ToVersion != 0, false}, {"earlierSecrets", i.EarlierSecrets, false},
		{"plan", i.Plan != "", false}, {"commit", i.Commit != "", false}, {"noFetch", i.NoFetch, false},
		{"job", i.Job != nil, true}, {"replicas", i.Replicas != nil, true}, {"machine", i.Machine != "", true}, {"version", i.Version != 0, true},
	} {
		switch taken := slices.Contains(takes, field.name); {
		case field.given && !taken:
			return fault.New(fault.Invalid, "The action %s takes no %s; leave it out.", i.Kind, field.name)
		case !field.given && taken && field.needed:
			return fault.New(fault.Invalid, "The action %s needs %s; add it.", i.Kind, field.name)
		}
	}
	if i.Commit != "" && !commitID.MatchString(i.Commit) {
		return fault.New(fault.Invalid, "%.80q is not the ID of a commit; give at least 7 of its digits, as git rev-parse prints them.", i.Commit)
	}
	if i.Job != nil {
		return checkJob(*i.Job)
	}
	return nil
}

func checkJob(job rollout.Job) error {
	switch {
	case job.Template != "" && (job.Playbook != "" || job.Probe || len(job.Tags) > 0 || len(job.ExtraVars) > 0):
		return fault.New(fault.Invalid, "A template says what runs, and takes only its parameters; leave out playbook, probe, tags and extraVars.")
	case job.Template != "":
	case len(job.Parameters) > 0:
		return fault.New(fault.Invalid, "Only a template has parameters; name one, or use extraVars.")
	case job.Probe && (job.Playbook != "" || job.Check || len(job.Tags) > 0 || len(job.ExtraVars) > 0):
		return fault.New(fault.Invalid, "A probe runs no playbook; ask for it with only a limit.")
	case job.Playbook == "" && !job.Check && !job.Probe:
		return fault.New(fault.Invalid, "Name a playbook or a template, or set check for a dry run of the node set's own, or probe to see which machines answer.")
	case slices.ContainsFunc(job.Tags, func(tag string) bool { return strings.TrimSpace(tag) == "" || strings.Contains(tag, ",") }):
		return fault.New(fault.Invalid, "A tag is one word; list each by itself.")
	}
	return nil
}
