package ansible

import (
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	format "rollcall/domain/dialect/ansible"
	"rollcall/domain/inventory"
	"rollcall/domain/rollout"
	"rollcall/domain/value"
)

//go:embed rollcall_events.py
var callbackPlugin string

const (
	// socketParent is short on every system, as the path of a socket must be.
	socketParent = "/tmp"
	// maxForks bounds the processes of one run, at some 50 MB each.
	maxForks = 20
)

// workspace is the files of one run.
type workspace struct {
	run rollout.Run
	// folder and sockets are private and temporary. home is the node set's inventory_dir, and lasts.
	folder, sockets, home string
	marker                string // the name of the last play
	pins                  *pins
	files                 map[string]string // to write, by path in folder
}

func (r *Runner) newWorkspace(run rollout.Run) (w *workspace, err error) {
	w = &workspace{run: run, home: filepath.Join(r.home, run.Environment, run.NodeSet), marker: "rollcall " + rand.Text()}
	if w.folder, err = os.MkdirTemp("", r.prefix); err != nil {
		return w, err
	}
	if w.sockets, err = os.MkdirTemp(socketParent, r.prefix); err != nil {
		return w, err
	}
	w.pins = newPins(w.path("known_hosts"), run.Logins)
	w.files = map[string]string{
		"ansible.cfg":                  "", // so that the server's own is not read
		"callbacks/rollcall_events.py": callbackPlugin,
		"known_hosts":                  w.pins.known,
		"limit":                        strings.Join(w.limit(), "\n"),
	}
	w.addPlaybooks()
	w.addInventory()
	for name, content := range w.files {
		path := w.path(name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			return w, err
		}
	}
	// inventory_dir is where the inventory seems to be. Its secrets stay out of that folder.
	os.Remove(w.inventoryLink())
	return w, errors.Join(os.MkdirAll(w.home, 0o700), os.Symlink(w.path("inventory.json"), w.inventoryLink()))
}

func (w *workspace) remove() {
	os.Remove(w.inventoryLink())
	os.RemoveAll(w.folder)
	os.RemoveAll(w.sockets)
}

func (w *workspace) path(name string) string { return filepath.Join(w.folder, name) }

func (w *workspace) inventoryLink() string { return filepath.Join(w.home, "inventory.json") }

// limit adds localhost, whose plays Ansible otherwise skips in silence. If a
// machine goes by one of that host's names, it runs in its own batch only.
func (w *workspace) limit() []string {
	for _, name := range []string{"localhost", "127.0.0.1", "::1"} {
		if _, isMachine := w.run.Logins[name]; isMachine {
			return w.run.Limit
		}
	}
	return append(slices.Clone(w.run.Limit), "localhost")
}

// addPlaybooks imports the playbooks into one, since Ansible would start no
// further file once a host has failed, and ends that with the marker play.
func (w *workspace) addPlaybooks() {
	var main strings.Builder
	for _, playbook := range w.run.Playbooks {
		name := "playbooks/" + playbook.Name + ".yml"
		w.files[name] = playbook.Text
		fmt.Fprintf(&main, "- ansible.builtin.import_playbook: %q\n", name)
	}
	fmt.Fprintf(&main, "- {name: %q, hosts: all, gather_facts: false, tasks: [{ansible.builtin.debug: {msg: finished}}]}\n", w.marker)
	w.files["main.yml"] = main.String()
}

// addInventory gives each host its key and its SSH options.
func (w *workspace) addInventory() {
	sections := slices.Clone(w.run.Inventory)
	connected := map[string]bool{}
	for i := range sections {
		sections[i].Hosts = slices.Clone(sections[i].Hosts)
	}
	// A host's later entries override its earlier ones, so the last must have these.
	for _, section := range slices.Backward(sections) {
		for i := range section.Hosts {
			if host := &section.Hosts[i]; !connected[host.Name] {
				connected[host.Name] = true
				w.connect(host)
			}
		}
	}
	w.files["inventory.json"] = string(format.Tree(sections).AppendJSON(nil))
}

func (w *workspace) connect(host *inventory.Entry) {
	login, alias := w.run.Logins[host.Name], aliasOf(host.Name)
	host.Vars = slices.Clone(host.Vars)
	// ssh takes the first value of each option, so the machine's own cannot undo these.
	// A shared connection would skip keys and pins, so each machine has its own.
	args := fmt.Sprintf("%s -o HostKeyAlias=%s -o ControlPath=%s/%s%%C %s", w.sshArgs(), alias, w.sockets, alias[:6], login.SSHArgs)
	host.Vars.Set("ansible_ssh_args", value.String(strings.TrimSpace(args)))
	if login.PrivateKey != "" {
		name := "keys/" + shortHash(login.PrivateKey)
		// ssh reads no key that has lost its last line break or gained carriage returns.
		w.files[name] = strings.TrimSpace(strings.ReplaceAll(login.PrivateKey, "\r", "")) + "\n"
		host.Vars.Set("ansible_private_key_file", value.String(w.path(name)))
		host.Vars.Set("ansible_ssh_private_key_file", value.String(w.path(name)))
	}
}

// sshArgs keeps ssh from the configuration, keys and known hosts of the server's own user.
func (w *workspace) sshArgs() string {
	return fmt.Sprintf(`-F /dev/null -o 'UserKnownHostsFile="%s"' -o GlobalKnownHostsFile=/dev/null -o StrictHostKeyChecking=accept-new `+
		"-o UpdateHostKeys=no -o IdentitiesOnly=yes -o IdentityFile=none -o ControlMaster=auto -o ControlPersist=60s -o ServerAliveInterval=30",
		w.path("known_hosts"))
}

func (w *workspace) command() []string {
	forks := min(len(w.run.Limit), maxForks)
	return []string{"ansible-playbook", "--inventory", w.inventoryLink(), "--limit", "@" + w.path("limit"), "--forks", strconv.Itoa(forks), w.path("main.yml")}
}

// environment passes on only what finds programs and collections.
func (w *workspace) environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + os.Getenv("HOME"),
		"LC_ALL=" + utf8Locale(),
		"TMPDIR=" + w.sockets, // Python puts sockets there too
		"ROLLCALL_MARKER=" + w.marker,
		"ANSIBLE_CONFIG=" + w.path("ansible.cfg"),
		"ANSIBLE_LOCAL_TEMP=" + w.path("tmp"),
		"ANSIBLE_CALLBACK_PLUGINS=" + w.path("callbacks"),
		"ANSIBLE_STDOUT_CALLBACK=rollcall_events",
		"ANSIBLE_INVENTORY_ENABLED=yaml",
		"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=1", // else it runs on no host, and succeeds
		"ANSIBLE_TRANSFORM_INVALID_GROUP_CHARS=ignore",
		"ANSIBLE_PYTHON_INTERPRETER=auto_silent",
		"ANSIBLE_PIPELINING=1",
		"ANSIBLE_NOCOLOR=1",
		"ANSIBLE_SSH_ARGS=" + w.sshArgs(), // for hosts that a playbook adds or delegates to
		"ANSIBLE_SSH_CONTROL_PATH_DIR=" + w.sockets,
	}
}

func utf8Locale() string {
	if runtime.GOOS == "darwin" {
		return "en_US.UTF-8"
	}
	return "C.UTF-8"
}
