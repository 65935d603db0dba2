package ansible

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	format "rollcall/domain/dialect/ansible"
	"rollcall/domain/inventory"
	"rollcall/domain/rollout"
	"rollcall/domain/value"
)

// addInventory gives each host its credentials and its SSH options.
func (s *stage) addInventory() {
	sections := slices.Clone(s.run.Inventory)
	connected := map[string]bool{}
	for i := range sections {
		sections[i].Hosts = slices.Clone(sections[i].Hosts)
	}
	sections = s.asImported(sections)
	// A host's later entries override its earlier ones, so the last must have these.
	for _, section := range slices.Backward(sections) {
		for i := range section.Hosts {
			if host := &section.Hosts[i]; !connected[host.Name] {
				connected[host.Name] = true
				s.connect(host)
			}
		}
	}
	s.addOverrides(sections)
	s.add(s.path("inventory.json"), string(format.Tree(sections).AppendJSON(nil)))
}

func (s *stage) connect(host *inventory.Entry) {
	login, alias := s.run.Logins[host.Name], aliasOf(host.Name)
	host.Vars = slices.Clone(host.Vars)
	set := func(content value.Value, names ...string) {
		for _, name := range names { // Ansible knows each under several, of which the inventory may use any
			host.Vars.Set(name, content)
		}
	}
	// ssh takes the first value of each option, so the machine's own cannot undo these.
	// A shared connection would skip keys and pins, so each machine has its own.
	args := fmt.Sprintf("-o HostKeyAlias=%s -o ControlPath=%s/%s%%C %s", alias, s.sockets, alias[:6], s.sshArgs(cmp.Or(login.JumpKey, login.PrivateKey)))
	if login.Jump != "" && login.Jump != "none" {
		args += " -o 'ProxyCommand=" + s.jumpCommand(host.Name, login) + "'"
	}
	set(value.String(args+" "+cmp.Or(login.SSHArgs, s.project.sshArgs())), "ansible_ssh_args")
	if login.PrivateKey != "" {
		set(value.String(s.addKey(login.PrivateKey)), "ansible_private_key_file", "ansible_ssh_private_key_file")
	}
	if login.Password != "" {
		set(value.Literal(login.Password), "ansible_password", "ansible_ssh_pass", "ansible_ssh_password")
	}
	if login.BecomePassword != "" {
		set(value.Literal(login.BecomePassword), "ansible_become_password", "ansible_become_pass", "ansible_sudo_pass", "ansible_su_pass")
	}
}

// jumpCommand is what ProxyJump would run, but keeps its errors, which a shared connection drops.
func (w *workspace) jumpCommand(machine string, login rollout.Login) string {
	hops := strings.Split(login.Jump, ",")
	earlier, last := strings.Join(hops[:len(hops)-1], ","), hops[len(hops)-1]
	return fmt.Sprintf(`ssh -F %s -o "ProxyJump=%s" -W "[%%h]:%%p" "ssh://%s" 2>%s`,
		w.sshConfig(cmp.Or(login.JumpKey, login.PrivateKey)), cmp.Or(earlier, "none"), last, w.jumpLog(machine))
}

func (w *workspace) jumpLog(machine string) string {
	return filepath.Join(w.sockets, aliasOf(machine)+".log")
}

func (w *workspace) addKey(key string) string {
	// ssh reads no key that has lost its last line break or gained carriage returns.
	return w.add(w.path("keys", shortHash(key)), strings.TrimSpace(strings.ReplaceAll(key, "\r", ""))+"\n")
}

// sshArgs keeps ssh from the configuration, keys and known hosts of the server's
// own user. The options come before any that Ansible or a repository adds.
func (w *workspace) sshArgs(key string) string {
	return fmt.Sprintf("-F %s -o '%s' -o ControlMaster=auto -o ControlPersist=60s", w.sshConfig(key), strings.Join(w.sshOptions(), "' -o '"))
}

// sshConfig returns a file that has the options too, and a key, since ssh passes on nothing else to a jump.
func (w *workspace) sshConfig(key string) string {
	identity := "none"
	if key != "" {
		identity = w.addKey(key)
	}
	// ssh hands this path to a shell unquoted, and that of the sockets has no spaces.
	return w.add(filepath.Join(w.sockets, "config-"+shortHash(key)),
		fmt.Sprintf("%s\nIdentityFile=%q\nConnectTimeout=30\nServerAliveInterval=30\n", strings.Join(w.sshOptions(), "\n"), identity))
}

func (w *workspace) sshOptions() []string {
	return []string{
		fmt.Sprintf("UserKnownHostsFile=%q", w.pins.path), "GlobalKnownHostsFile=/dev/null", "StrictHostKeyChecking=accept-new",
		"HashKnownHosts=no", "CheckHostIP=no", "UpdateHostKeys=no", "IdentitiesOnly=yes", "LogLevel=ERROR",
	}
}
