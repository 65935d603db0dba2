package ansible

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/value"
)

// maxForks bounds the processes of one run, at some 50 MB each, unless ansible.cfg says otherwise.
const maxForks = 20

// stage is consecutive playbooks that share a command line, and so one start of Ansible.
type stage struct {
	*workspace
	name      string
	playbooks []revision.Playbook
	// first speaks for all of the playbooks.
	first   revision.Playbook
	project project
	// installed is the folder of the roles and collections that requirements name, or "".
	installed string
	// fileFolders are the absolute folders in which the playbooks expect files.
	fileFolders []string
	orders      orders
	// inventoryDir is nil unless the inventory was imported from a file.
	inventoryDir *inventoryDir
	// overrides is the inventory file beside which the groups' overrides lie, or "".
	overrides string
	prepared  bool
	// stamp is that of the stage's files as Ansible last started.
	stamp string
}

func (w *workspace) stages() []*stage {
	stages := []*stage{{workspace: w, name: "0"}}
	for _, playbook := range w.run.Playbooks {
		last := stages[len(stages)-1]
		if len(last.playbooks) > 0 && !reflect.DeepEqual(surroundings(last.first), surroundings(playbook)) {
			last = &stage{workspace: w, name: rand.Text()} // which no earlier stage can prepare for
			stages = append(stages, last)
		}
		last.playbooks = append(last.playbooks, playbook)
		last.first = last.playbooks[0]
	}
	return stages
}

// surroundings returns a playbook without what tells it from another in its folder.
func surroundings(playbook revision.Playbook) revision.Playbook {
	shared := revision.Playbook{Options: playbook.Options, Files: playbook.Files}
	if playbook.Git != nil {
		shared.Git = new(*playbook.Git)
		shared.Git.Path, shared.Git.ObeysCheckMode = path.Dir(playbook.Git.Path), false
		shared.Git.GroupVars = false
	}
	return shared
}

func (s *stage) prepare(ctx context.Context, report func(rollout.Event)) (err error) {
	if s.prepared {
		return nil
	}
	s.prepared = true
	for _, playbook := range s.playbooks {
		if playbook.Problem != "" {
			return fmt.Errorf("playbook %s cannot run: %s", playbook.Name, playbook.Problem)
		}
	}
	if s.project, err = s.openProject(ctx); err == nil {
		s.fileFolders = s.addFiles()
		err = s.dropAbsentCredentials(report)
	}
	if err == nil {
		err = s.openInventoryDir(report)
	}
	if err == nil {
		s.addInventory()
		s.installed, err = s.installRequirements(ctx, report)
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("playbook %s cannot run: %w", s.first.Name, err)
	}
	return context.Cause(ctx)
}

// play runs the playbooks, and returns the machines that came through them.
func (s *stage) play(ctx context.Context, machines []string, report func(rollout.Event)) ([]string, error) {
	// The playbooks are imported into one, since Ansible would start no further file once a host has failed.
	var plays strings.Builder
	for _, playbook := range s.playbooks {
		fmt.Fprintf(&plays, "- ansible.builtin.import_playbook: %q\n", s.locate(playbook))
	}
	// Ansible reports this task's skip for each host, and starts no worker for it.
	fmt.Fprintf(&plays, "- {name: %q, hosts: all, gather_facts: false, tasks: [{ansible.builtin.meta: end_host, when: false}]}\n", s.marker)

	s.demandOwnTags()
	finished := map[string]bool{}
	var refusal error
	err := s.start(ctx, plays.String(), s.withController(machines), s.options(), func(event rollout.Event) {
		switch event.Type {
		case rollout.EventFinished:
			finished[event.Machine] = true
		case eventRefused:
			refusal = errors.New(event.Text)
		default:
			report(event)
		}
	})
	return slices.DeleteFunc(slices.Clone(machines), func(machine string) bool { return !finished[machine] }), cmp.Or(err, refusal)
}

func (s *stage) locate(playbook revision.Playbook) string {
	switch {
	case playbook.Collection != "":
		return playbook.Collection
	case playbook.Git != nil:
		return filepath.Join(s.project.playbooks, path.Base(playbook.Git.Path))
	default:
		return s.add(filepath.Join(s.project.playbooks, playbook.Name+".yml"), playbook.Text)
	}
}

// withController returns the limit for a batch. It adds localhost, whose plays
// Ansible otherwise skips in silence. A batch of every host needs no limit, which
// would also skip the hosts that add_host adds.
func (w *workspace) withController(machines []string) []string {
	if len(machines) == len(w.machines) && !slices.ContainsFunc(machines, func(name string) bool { return w.machines[aliasOf(name)] == "" }) {
		return nil
	}
	names := []string{"localhost", "127.0.0.1", "::1"}
	if slices.ContainsFunc(names, func(name string) bool { return w.machines[aliasOf(name)] != "" }) {
		return machines // that machine stands for the controller, and runs in its own batch only
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return slices.ContainsFunc(w.run.Inventory, func(group inventory.Section) bool { return group.Name == name })
	})
	return slices.Concat(machines, names[:min(len(names), 1)])
}

// options returns the arguments that the playbooks and the run ask for.
func (s *stage) options() []string {
	var args []string
	options := s.first.Options
	if len(s.run.Tags) > 0 {
		options.Tags = s.run.Tags
	}
	for _, tag := range options.Tags {
		args = append(args, "--tags="+tag)
	}
	for _, tag := range options.SkipTags {
		args = append(args, "--skip-tags="+tag)
	}
	if options.Become {
		args = append(args, "--become")
	}
	if s.run.Check {
		args = append(args, "--check")
	}
	if s.run.Check || s.run.Effects {
		args = append(args, "--diff")
	}
	var vars value.Map
	if len(s.first.Files) > 0 {
		vars.Add(filesVariable, value.String(s.filesFolder()))
	}
	for _, variable := range slices.Concat(options.ExtraVars, s.run.ExtraVars) {
		vars.Set(variable.Name, variable.Value)
	}
	if len(vars) > 0 { // in a file, since anyone can read a command line
		args = append(args, "--extra-vars=@"+s.add(s.path(s.name, "vars.json"), string(value.Mapping(vars).AppendJSON(nil))))
	}
	return args
}

// start runs ansible-playbook once. Its exit code is dropped, since outcomes come from events.
func (s *stage) start(ctx context.Context, plays string, limit, options []string, report func(rollout.Event)) error {
	forks := strconv.Itoa(min(len(s.machines)+1, maxForks)) // with localhost
	command := append([]string{"ansible-playbook"}, options...)
	command = append(command, "--inventory="+s.inventoryLink, "--forks="+cmp.Or(s.project.setting("defaults", "forks"), forks))
	if s.overrides != "" {
		command = append(command, "--inventory="+s.overrides)
	}
	if limit != nil {
		command = append(command, "--limit=@"+s.add(s.path("limit"), strings.Join(limit, "\n")))
	}
	// Ansible looks for collections and plugins beside the file that it is given.
	command = append(command, s.add(filepath.Join(s.project.playbooks, ".rollcall.yml"), plays))
	environment := s.environment()
	command, err := s.withMounts(command)
	if err = errors.Join(err, s.write()); err != nil {
		return fmt.Errorf("prepare the run: %w", err)
	}
	s.stamp = s.stampFiles()
	err = s.launchKeeping(ctx, command, environment, func(event rollout.Event) {
		if event.Type == rollout.EventResult {
			s.reportPins(report)
		}
		report(s.withoutFolders(s.explainTimeout(s.explain(event))))
	})
	s.reportPins(report)
	s.reportFacts(report)
	if errors.Is(err, errCommandFailed) {
		return nil
	}
	return err
}
