package state

import (
	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/revision"
)

// Head points to a stored revision.
type Head struct {
	Key      document.Key
	Revision blob.Hash
	Shared   blob.Hash
	// Missing is how many VMs a pool has yet to create.
	Missing int
	// Unannounced says that a pool's members have changed since the sets that see it were compiled.
	Unannounced bool
}

// Snapshot points to one machine's configuration in a stored revision.
type Snapshot struct {
	Fingerprint  string
	Shared, Host blob.Hash
}

// Frozen is all that a rollout ships, as it was pinned. It has nothing to do with a freeze.
// It is stored as JSON, so its tags are a format.
type Frozen struct {
	Revision blob.Hash `json:"revision"`
	// Seen are the revisions of the other node sets that it names.
	Seen map[string]blob.Hash `json:"seen,omitempty"`
	// Secrets are the versions of the Secrets that it names.
	Secrets map[string]int `json:"secrets,omitempty"`
	// Playbook is that of a job which names one.
	Playbook *revision.Playbook `json:"playbook,omitempty"`
	// Unsaved marks the rehearsal of an edit. Sealed has the Secrets that the edit changes, encrypted, by name.
	Unsaved bool              `json:"unsaved,omitempty"`
	Sealed  map[string][]byte `json:"sealed,omitempty"`
	// Live are further revisions, each for the machines that name it.
	Live []Frozen `json:"live,omitempty"`
	// Inputs points to the versions of the shared inputs that the revision was compiled from.
	Inputs blob.Hash `json:"inputs,omitempty"`
	// Passwords are those among a job's parameters, encrypted. They are dropped when it ends.
	Passwords []byte `json:"passwords,omitempty"`
}

// Of returns what is shipped to the machines that name a revision, or that name none.
func (f Frozen) Of(revision string) Frozen {
	for _, live := range f.Live {
		if string(live.Revision) == revision {
			live.Playbook, live.Passwords = f.Playbook, f.Passwords
			return live
		}
	}
	return f
}

// PasswordsLabel is that under which the Passwords of a node set's jobs are sealed.
func PasswordsLabel(set document.Key) string {
	return "passwords of a job on " + set.Name + " in " + set.Environment
}
