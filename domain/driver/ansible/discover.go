package ansible

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	format "rollcall/domain/dialect/ansible"
	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/source"
)

const (
	largestListing   = 512 << 20
	longestComplaint = 64 << 10
)

var (
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// Discover implements fleet.Discoverer. It runs ansible-inventory as a playbook of the same commit
// would be run: in the sandbox, under the repository's ansible.cfg, and with its requirements.
func (r *Runner) Discover(ctx context.Context, asked state.Discovery) ([]document.Found, error) {
	space, err := r.newWorkspace(rollout.Run{
		Environment: asked.Set.Environment, NodeSet: asked.Set.Name, Supplies: map[string]rollout.Supplies{"": asked.Supplies},
		Deadline: func() time.Time { return time.Now().Add(time.Minute) },
	})
	defer space.remove()
	if err != nil {
		return nil, fmt.Errorf("prepare to run ansible-inventory: %w", err)
	}
	s := &stage{workspace: space, name: "0", first: revision.Playbook{Git: &asked.Pin}}
	var said strings.Builder
	listing, err := s.list(ctx, asked, func(event rollout.Event) {
		if said.Len() < longestComplaint {
			said.WriteString("\n" + event.Text)
		}
	})
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error()+said.String(), s.path(s.name, "project")+"/", ""))
	}
	return format.ReadListing(listing, asked.From)
}

func (s *stage) list(ctx context.Context, asked state.Discovery, report func(rollout.Event)) (_ []byte, err error) {
	if s.project, err = s.openProject(ctx); err != nil {
		return nil, err
	}
	inventory, output := s.path(s.name, "project", asked.Pin.Path), s.path("listing.json")
	plugins, err := s.pluginsFor(inventory, asked.Pin)
	if err != nil {
		return nil, err
	}
	exports, err := exportsOf(asked)
	if err != nil {
		return nil, err
	}
	home := filepath.Dir(inventory)
	if info, err := os.Stat(inventory); err == nil && info.IsDir() {
		home = inventory
	}
	playbookDir, err := s.pluginsOnly()
	if err := errors.Join(err, s.dropAbsentCredentials(func(rollout.Event) {}), s.sealVaults(home, asked.Supplies)); err != nil {
		return nil, err
	}
	if s.installed, err = s.installRequirements(ctx, report); err != nil {
		return nil, err
	}
	environment := slices.Concat(s.baseEnvironment(), s.searchPaths(s.installed), s.vaultPasswords(), s.networkSettings(), plugins, []string{
		"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=1", "ANSIBLE_INVENTORY_UNPARSED_FAILED=1", // else a part is left out, with a warning
		"ANSIBLE_INVENTORY_EXPORT=0", "ANSIBLE_ASK_VAULT_PASS=0", "ANSIBLE_CACHE_PLUGIN=memory",
	})
	// The Secret's variables are set inside the sandbox, since one such as LD_PRELOAD would act on what sets that up.
	command, err := s.withMounts([]string{
		"/bin/sh", "-c", `. "$0" && exec "$@"`, s.add(s.path("exports"), exports),
		"ansible-inventory", "--list", "--inventory=" + inventory, "--playbook-dir=" + playbookDir, "--output=" + output,
	})
	if err = errors.Join(err, s.write()); err != nil {
		return nil, err
	}
	limit := asked.From.TimeLimit()
	ctx, cancel := context.WithTimeoutCause(ctx, limit.Duration, fmt.Errorf("it gave no answer within %s; check what it waits for, or raise nodesFrom.timeout", limit))
	defer cancel()
	err = s.launch(ctx, s.project.folder, command, environment, func(event rollout.Event) {
		if ctx.Err() == nil { // what follows is only about being stopped
			report(event)
		}
	})
	if errors.Is(err, errCommandFailed) {
		return nil, errors.New("ansible-inventory failed")
	}
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(output); err == nil && info.Size() > largestListing {
		return nil, fmt.Errorf("its answer is larger than %d MiB; have the source list fewer hosts or variables", largestListing>>20)
	}
	return s.readFile(output)
}

// pluginsFor lets a script be read only as one. Ansible would take the text of one that fails for a list of hosts.
func (s *stage) pluginsFor(inventory string, pin revision.Pin) (environment []string, _ error) {
	info, err := os.Stat(inventory)
	content, _ := s.readFile(inventory) // a folder has none
	switch {
	case err != nil:
		return nil, fmt.Errorf("commit %.10s has no %s; correct the path, or push it", pin.Commit, pin.Path)
	case !bytes.HasPrefix(content, []byte("#!")):
		return nil, nil
	case info.Mode()&0o100 == 0:
		return nil, fmt.Errorf("this script is not executable; commit it after: git update-index --chmod=+x %s", pin.Path)
	}
	return []string{"ANSIBLE_INVENTORY_ENABLED=script"}, nil
}

// exportsOf returns a script that sets the values of the Secret.
func exportsOf(asked state.Discovery) (string, error) {
	var script strings.Builder
	for name, content := range asked.Environment {
		if !variableName.MatchString(name) {
			return "", fmt.Errorf("%.80q in Secret %s cannot name an environment variable; use letters, digits and underscores", name, asked.From.Secret)
		}
		fmt.Fprintf(&script, "export %s='%s'\n", name, strings.ReplaceAll(content, "'", `'\''`))
	}
	return script.String(), nil
}

// pluginsOnly returns a playbook's folder with the project's plugins and collections, and without
// its group_vars and host_vars. Those belong to the playbooks, whose runs read them.
func (s *stage) pluginsOnly() (string, error) {
	folder := s.path(s.name, "plugins")
	return folder, s.inRoot(folder, func(workspace *os.Root, name string) error {
		err := workspace.Mkdir(name, 0o700)
		for _, kind := range []string{"collections", "inventory_plugins", "filter_plugins", "test_plugins", "lookup_plugins"} {
			err = errors.Join(err, workspace.Symlink(filepath.Join(s.project.folder, kind), path.Join(name, kind)))
		}
		return err
	})
}

// sealVaults keeps the wholly encrypted variables in the inventory's folder from coming out of ansible-inventory in the clear.
func (s *stage) sealVaults(home string, supplies rollout.Supplies) error {
	passwords := slices.Collect(maps.Values(supplies.VaultPasswords))
	return s.inRoot(home, func(workspace *os.Root, folder string) error {
		var followed []fs.FileInfo
		var seal fs.WalkDirFunc
		seal = func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return nil // Ansible says what it misses
			}
			if info, err := workspace.Stat(name); err == nil && info.IsDir() { // a link
				if slices.ContainsFunc(followed, func(other fs.FileInfo) bool { return os.SameFile(info, other) }) {
					return nil
				}
				followed = append(followed, info)
				return fs.WalkDir(workspace.FS(), name, seal)
			}
			content, _ := s.readFile(s.path(name))
			if !format.IsVault(content) {
				return nil
			}
			file := source.File{Name: strings.TrimPrefix(s.path(name), s.path(s.name, "project")+"/"), Content: content}
			sealed, err := format.SealValues(file, passwords...)
			if err != nil {
				return fmt.Errorf("no password opens %s as a file of variables; put its own in a Secret, and name that in nodesFrom.vaultSecret", file.Name)
			}
			return s.writeFile(s.path(name), string(sealed))
		}
		return errors.Join(
			fs.WalkDir(workspace.FS(), path.Join(folder, "group_vars"), seal),
			fs.WalkDir(workspace.FS(), path.Join(folder, "host_vars"), seal))
	})
}
