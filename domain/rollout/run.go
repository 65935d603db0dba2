package rollout

import (
	"context"
	"time"

	"rollcall/domain/inventory"
	"rollcall/domain/revision"
)

// Runner runs playbooks on machines.
type Runner interface {
	// Check returns why nothing can run here, with the remedy, or nil.
	Check() error
	// Run returns once nothing that it started is left. It reports events one at
	// a time. A machine that fails is an event, not an error.
	Run(ctx context.Context, run Run, report func(Event)) error
}

// Run is one start of Ansible.
type Run struct {
	Environment, NodeSet string
	Inventory            []inventory.Section
	Playbooks            []revision.Playbook
	// Limit is the machines to run on.
	Limit []string
	// Logins has an entry for every host of the inventory.
	Logins map[string]Login
	// Deadline returns the moment by which the run must be dead, unless a later
	// call returns a later one. It holds even if this process stops.
	Deadline func() time.Time
}

// Login is how to reach one machine.
type Login struct {
	PrivateKey string
	// HostKey is the pinned key, as "type base64". If empty, the first one seen is pinned.
	HostKey string
	// SSHArgs is the machine's own ansible_ssh_args.
	SSHArgs string
}

// EventType says what an Event reports.
type EventType string

// The types of event.
const (
	// EventMatched says that a play includes Machine.
	EventMatched EventType = "matched"
	// EventResult says how Task went on Machine.
	EventResult EventType = "result"
	// EventFinished says that Machine came through every play.
	EventFinished EventType = "finished"
	// EventHostKey gives as Text the key that Machine showed at first contact.
	EventHostKey EventType = "hostKey"
	// EventOutput is a line that Ansible printed.
	EventOutput EventType = "output"
)

// Status is how a task went.
type Status string

// The statuses of a task. An ignored failure does not stop its machine.
const (
	StatusOK          Status = "ok"
	StatusChanged     Status = "changed"
	StatusSkipped     Status = "skipped"
	StatusIgnored     Status = "ignored"
	StatusFailed      Status = "failed"
	StatusUnreachable Status = "unreachable"
)

// Event is something that happened in a run. Its texts are not masked.
type Event struct {
	Type    EventType `json:"type"`
	Machine string    `json:"machine"`
	Task    string    `json:"task"`
	Status  Status    `json:"status"`
	Text    string    `json:"text"`
}
