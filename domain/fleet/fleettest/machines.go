package fleettest

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/url"
	"sync"

	"rollcall/domain/rollout"
	"rollcall/domain/value"
)

// File is what the playbook Site writes: the variables release and password.
type File struct{ Release, Password string }

// Path is where the effects of Site say that the File is.
const Path = "/etc/site.conf"

// Altered is the release in a file that someone has changed by hand.
const Altered = "altered"

// Ailment is what is wrong with a machine.
type Ailment string

// The ailments.
const (
	Healthy Ailment = ""
	// Failing fails every playbook, but only after Site has written the file.
	Failing     Ailment = "failing"
	Unreachable Ailment = "unreachable"
	// Sick fails only checks.
	Sick Ailment = "sick"
)

// Call is one playbook's run on one machine.
type Call struct {
	Playbook, Machine string
	DryRun            bool
	// Given is the machine's variables in that run.
	Given File
}

// World is the machines and the cloud. A listed node is there as soon as a run names it. Its
// fields are exported so that it can be kept as JSON; while a rollout moves, use its methods.
type World struct {
	mu       sync.Mutex
	Written  map[string]File
	Ailments map[string]Ailment
	// Built and Data are the VMs and the contents of the disk sets, by ID.
	Built map[string]VM
	Data  map[string]string
	// Formatted counts the disk sets that were ever made.
	Formatted int

	calls []Call
	hook  func(context.Context, Call)
}

// NewWorld returns one in which nothing has happened.
func NewWorld() *World {
	return &World{Written: map[string]File{}, Ailments: map[string]Ailment{}, Built: map[string]VM{}, Data: map[string]string{}}
}

func (w *World) lock() (unlock func()) {
	w.mu.Lock()
	return w.mu.Unlock
}

// Files returns that of every machine which has one.
func (w *World) Files() map[string]File {
	defer w.lock()()
	return maps.Clone(w.Written)
}

// Releases returns the release on each of the machines, or "" for one that has no file.
func (w *World) Releases(machines ...string) []string {
	defer w.lock()()
	releases := make([]string, len(machines))
	for i, name := range machines {
		releases[i] = w.Written[name].Release
	}
	return releases
}

// Alter changes a machine's file by hand.
func (w *World) Alter(machine string) {
	defer w.lock()()
	w.Written[machine] = File{Release: Altered, Password: w.Written[machine].Password}
}

// Afflict sets what is wrong with a machine, which need not exist yet. It ends with the machine's VM.
func (w *World) Afflict(machine string, ailment Ailment) {
	defer w.lock()()
	w.Ailments[machine] = ailment
}

// Calls returns those since it was last called.
func (w *World) Calls() []Call {
	defer w.lock()()
	calls := w.calls
	w.calls = nil
	return calls
}

// During sets a hook, or for nil none. It is called when a playbook has acted on a machine and has
// not reported yet, with the context of the run. An HTTP or TCP check counts as the playbook Health.
func (w *World) During(hook func(run context.Context, call Call)) {
	defer w.lock()()
	w.hook = hook
}

// play has a playbook act on a machine.
func (w *World) play(ctx context.Context, call Call) rollout.Status {
	status, hook := w.act(call)
	if hook != nil {
		hook(ctx, call)
	}
	return status
}

func (w *World) act(call Call) (rollout.Status, func(context.Context, Call)) {
	defer w.lock()()
	w.calls = append(w.calls, call)
	ailment, status := w.Ailments[call.Machine], rollout.StatusOK
	if ailment == Unreachable || w.isOff(call.Machine) {
		return rollout.StatusUnreachable, w.hook
	}
	if call.Playbook == Site && w.Written[call.Machine] != call.Given {
		status = rollout.StatusChanged
	}
	switch {
	case call.DryRun:
	case call.Playbook == Site:
		w.Written[call.Machine] = call.Given
	case call.Playbook == Drain && ailment != Failing:
		delete(w.Written, call.Machine)
	}
	if ailment == Failing || ailment == Sick && call.Playbook == Health {
		status = rollout.StatusFailed
	}
	return status, w.hook
}

// runner is a rollout.Runner and a fleet.Prober.
type runner struct{ *World }

func (runner) Check() error { return nil }

func (r runner) Run(ctx context.Context, run rollout.Run, report func(rollout.Event)) error {
	for _, name := range run.Limit {
		report(rollout.Event{Type: rollout.EventMatched, Machine: name})
		given := File{Release: variable(run, name, "release"), Password: variable(run, name, "password")}
		well := true
		for i := 0; well && i < len(run.Playbooks); i++ {
			playbook := run.Playbooks[i].Name
			had := r.Releases(name)[0]
			status := r.play(ctx, Call{Playbook: playbook, Machine: name, DryRun: run.Check, Given: given})
			if ctx.Err() != nil {
				return ctx.Err()
			}
			if run.Effects && status != rollout.StatusUnreachable {
				detail := &rollout.Detail{Place: playbook, Module: "copy", Path: Path, Diff: "-" + had + "\n+" + given.Release + "\n"}
				report(rollout.Event{Type: rollout.EventDetail, Machine: name, Task: playbook, Status: status, Detail: detail})
			}
			report(rollout.Event{Type: rollout.EventResult, Machine: name, Task: playbook, Status: status, Text: string(status)})
			well = status == rollout.StatusOK || status == rollout.StatusChanged
		}
		if well {
			report(rollout.Event{Type: rollout.EventFinished, Machine: name})
		}
	}
	return nil
}

// variable looks in the extra variables, then at the host, and then at its groups.
func variable(run rollout.Run, machine, name string) string {
	var own, inherited []value.Map
	for _, section := range run.Inventory {
		for _, host := range section.Hosts {
			if host.Name == machine {
				own, inherited = append(own, host.Vars), append(inherited, section.Vars)
			}
		}
	}
	for _, vars := range append(append([]value.Map{run.ExtraVars}, own...), inherited...) {
		if found, has := vars.Get(name); has {
			return found.Text()
		}
	}
	return ""
}

func (r runner) HTTP(ctx context.Context, address string) error {
	parsed, err := url.Parse(address)
	if err != nil {
		return err
	}
	return r.probe(ctx, parsed.Hostname())
}

func (r runner) TCP(ctx context.Context, hostPort string) error {
	machine, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		return err
	}
	return r.probe(ctx, machine)
}

func (r runner) probe(ctx context.Context, machine string) error {
	if r.play(ctx, Call{Playbook: Health, Machine: machine}) != rollout.StatusOK {
		return errors.New("connection refused")
	}
	return ctx.Err()
}
