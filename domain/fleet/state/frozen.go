package state

import (
	"rollcall/domain/blob"
	"rollcall/domain/revision"
)

// Frozen is all that a rollout ships. It is stored as JSON, so its tags are a format.
type Frozen struct {
	Revision blob.Hash `json:"revision"`
	// Seen are the revisions of the other node sets that it names.
	Seen map[string]blob.Hash `json:"seen,omitempty"`
	// Secrets are the versions of the Secrets that it names.
	Secrets map[string]int `json:"secrets,omitempty"`
	// Playbook is that of a job which names one.
	Playbook *revision.Playbook `json:"playbook,omitempty"`
	// Live are further revisions, each for the machines that name it.
	Live []Frozen `json:"live,omitempty"`
}

// Of returns what is shipped to the machines that name a revision, or that name none.
func (f Frozen) Of(revision string) Frozen {
	for _, live := range f.Live {
		if string(live.Revision) == revision {
			live.Playbook = f.Playbook
			return live
		}
	}
	return f
}
