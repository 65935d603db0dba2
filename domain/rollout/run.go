package rollout

import (
	"context"
	"errors"
	"time"

	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/value"
)

// ErrLapsed is the error of a run that was stopped at its Deadline. It says nothing of the machines.
var ErrLapsed = errors.New("the server's claim on the rollout lapsed")

// Runner runs playbooks on machines.
type Runner interface {
	// Check returns why nothing can run here, with the remedy, or nil.
	Check() error
	// Run returns once nothing that it started is left. It reports events one at
	// a time. A machine that fails is an event, not an error.
	Run(ctx context.Context, run Run, report func(Event)) error
}

// SeriesRunner is a Runner that can stay ready from one batch to the next.
type SeriesRunner interface {
	Runner
	Series() Series
}

// Series takes runs, one at a time, that have the same Inventory, Playbooks, ExtraVars, Origin, InventoryFiles,
// Supplies, Deadline and credentials. Between them it starts no task and opens no connection.
type Series interface {
	Run(ctx context.Context, run Run, report func(Event)) error
	// Close returns once nothing that the runs started is left.
	Close()
}

// Run is playbooks to run on one batch.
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

	// Check makes it a dry run, whose results show what would change.
	Check bool
	// Rehearsal keeps the diffs of a dry run out of its results. Restrained skips the tasks that could act in spite of Check.
	Rehearsal, Restrained bool
	// Effects asks for an EventDetail before each result.
	Effects bool
	// Tags replace those of the playbooks. ExtraVars are laid over theirs.
	Tags      []string
	ExtraVars value.Map

	// Exact is that of the revision.
	Exact bool
	// Survey asks for all playbooks to be looked through before the first starts, which once in a rollout is enough.
	Survey bool
	// TaskTimeout is how long a task may take, or 0 for any time.
	TaskTimeout time.Duration
	// Held are machines that no task may reach.
	Held []Held

	// Origin is set if the run is to be as one of the Ansible inventory that was imported. InventoryFiles lay beside that, by path.
	Origin         *revision.Origin
	InventoryFiles map[string]string

	// Supplies has what each playbook needs from outside its revision, by name.
	Supplies map[string]Supplies
	// Facts has the facts that hosts gave earlier, each as a JSON object.
	Facts map[string][]byte
	// Gather is hosts to ask for facts before the playbooks start.
	Gather []string
	// AddressKeys has the pinned keys of jump hosts and other hosts that are no machine, by address.
	AddressKeys map[string]string
}

// Held is a machine that is on hold.
type Held struct {
	Name      string   `json:"name"`
	Reason    string   `json:"reason"`
	Addresses []string `json:"addresses"`
	// Port is "" if it is not known.
	Port string `json:"port"`
	// Neighbours are other machines with its address, as behind different jump hosts.
	Neighbours []string `json:"neighbours"`
}

// Supplies is what a playbook needs that a revision does not hold.
type Supplies struct {
	// Checkout fills an empty folder with the playbook's commit.
	Checkout func(ctx context.Context, folder string) error
	// SignIn, if the repository has credentials, writes them into a folder, and returns the environment in which git uses them.
	SignIn func(folder string) (environment []string, err error)
	// VaultPasswords are by vault ID.
	VaultPasswords map[string]string
	// SecretFiles has the content of the files that come from Secrets, by path.
	SecretFiles map[string]string
}

// Probe returns a playbook that only signs in. It needs no Python on the host.
func Probe() revision.Playbook {
	return revision.Playbook{Name: "probe", Text: `
- hosts: all
  gather_facts: false
  tasks:
    - {name: Sign in, ansible.builtin.raw: exit 0, changed_when: false, check_mode: false, vars: {ansible_become: false}}
`}
}

// Login is how to reach one machine.
type Login struct {
	PrivateKey string
	// HostKey is the pinned key, as "type base64". If empty, the first one seen is pinned.
	HostKey string
	// SSHArgs is the machine's own ansible_ssh_args.
	SSHArgs string

	Password, BecomePassword string
	// Jump is jump hosts as ssh -J takes them. They get JumpKey, or else PrivateKey.
	Jump, JumpKey string
}

// EventType says what an Event reports.
type EventType string

// The types of event.
const (
	// EventMatched says that a play includes Machine.
	EventMatched EventType = "matched"
	// EventResult says how Task went on Machine.
	EventResult EventType = "result"
	// EventDetail says as Detail what Task, or one item of its loop, did to Machine.
	EventDetail EventType = "detail"
	// EventFinished says that Machine came through every play.
	EventFinished EventType = "finished"
	// EventRescued says that every failure of Machine was rescued.
	EventRescued EventType = "rescued"
	// EventHostKey gives as Text the key that Machine showed at first contact.
	EventHostKey EventType = "hostKey"
	// EventAddressKey gives as Text the first key of a host that is no machine, and as Task its address.
	EventAddressKey EventType = "addressKey"
	// EventFacts gives as Text the facts of Machine, as a JSON object.
	EventFacts EventType = "facts"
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
	Detail  *Detail   `json:"detail,omitempty"`
}
