package ansible_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost"
	"rollcall/domain/rollout"
	"rollcall/domain/value"
)

func TestHostKeysArePinnedToMachines(t *testing.T) {
	t.Parallel()
	b := newBench(t, "new", "known", "reinstalled", "twin", "keyless", "public")
	for _, machine := range []string{"known", "reinstalled", "twin"} {
		b.login(machine, func(login *rollout.Login) { login.HostKey = must(b.Host(machine).Key()) })
	}
	if err := b.Host("reinstalled").ReplaceKey(); err != nil {
		t.Fatal(err)
	}
	// Neither a connection that another machine has open nor the inventory's own options get around a pin or a key.
	b.Inventory[0].Hosts[3].Vars.Set("ansible_port", value.Int(b.Host("known").Port))
	b.Inventory[0].Hosts[4].Vars.Set("ansible_port", value.Int(b.Host("known").Port))
	b.login("keyless", func(login *rollout.Login) { login.PrivateKey = "" })
	b.login("public", func(login *rollout.Login) { login.PrivateKey = must(b.Host("public").Key()) })
	b.login("new", func(login *rollout.Login) {
		login.PrivateKey = strings.TrimSpace(strings.ReplaceAll(login.PrivateKey, "\n", "\r\n"))
	})
	b.setVar("ansible_ssh_common_args", value.String("-o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"))
	b.setVar("ansible_host_key_checking", value.Bool(false))
	r := b.inline("- {hosts: all, gather_facts: false, tasks: [{raw: echo > touched, throttle: 1}]}").run()
	r.want("new", rollout.StateDone, "")
	r.want("known", rollout.StateDone, "")
	r.want("reinstalled", rollout.StateUnreachable, "The host key of reinstalled has changed")
	r.want("twin", rollout.StateUnreachable, "The host key of twin has changed")
	r.want("keyless", rollout.StateUnreachable, "name a Secret in ssh.keySecret")
	r.want("public", rollout.StateUnreachable, "is not a private key")
	if b.Read("reinstalled", "touched") != "" {
		t.Error("a task ran on the host whose key had changed")
	}
	if got, want := r.texts(rollout.EventHostKey, "new"), must(b.Host("new").Key()); got != want {
		t.Errorf("pinned %q, want %q", got, want)
	}
	if got := r.texts(rollout.EventHostKey, "known") + r.texts(rollout.EventHostKey, "reinstalled"); got != "" {
		t.Errorf("a pin was replaced with %q", got)
	}
}

func TestJumpHostsAreUsedAndPinned(t *testing.T) {
	t.Parallel()
	b := newBench(t, "by-field", "by-variable", "stopped")
	first, second, impostor := must(b.Add("first")), must(b.Add("second")), must(b.Add("impostor"))
	jump := func(host *sshhost.Host) string { return fmt.Sprintf("ops@%s:%d", sshhost.Address, host.Port) }
	address := func(host *sshhost.Host) string { return fmt.Sprintf("[%s]:%d", sshhost.Address, host.Port) }
	b.login("by-field", func(login *rollout.Login) { login.Jump = jump(first) + "," + jump(second) })
	b.Inventory[0].Hosts[1].Vars.Set("ansible_ssh_common_args", value.String("-o ProxyJump="+jump(second)))
	b.login("stopped", func(login *rollout.Login) { login.Jump = jump(impostor) })
	b.AddressKeys = map[string]string{address(impostor): must(first.Key())}
	r := b.inline(tasks("raw: exit 0")).run()
	r.want("by-field", rollout.StateDone, "")
	r.want("by-variable", rollout.StateDone, "")
	r.want("stopped", rollout.StateUnreachable, "The host key of "+address(impostor)+" has changed")
	if first.Forwards() == 0 || second.Forwards() == 0 || impostor.Forwards() > 0 {
		t.Errorf("forwards: %d, %d and %d", first.Forwards(), second.Forwards(), impostor.Forwards())
	}
	pinned := map[string]string{}
	for _, event := range r.events {
		if event.Type == rollout.EventAddressKey {
			pinned[event.Task] = event.Text
		}
	}
	if len(pinned) != 2 || pinned[address(first)] != must(first.Key()) {
		t.Errorf("pinned %v", pinned)
	}
}

// askingSudo asks for the password as sudo does, and runs the command as the same user.
const askingSudo = `#!/bin/sh
while [ "$1" != /bin/sh ]; do [ "$1" = -p ] && printf %s "$2" >&2; shift; done
read -r password
printf %s "$password" > become-password
exec "$@"
`

func TestPasswordsReachSSHAndBecomeLiterally(t *testing.T) {
	t.Parallel()
	const password, becomePassword = `p'a"ss {{ 7*7 }}`, `{{ root }} $HOME`
	b := newBench(t, "right", "wrong")
	sudo := filepath.Join(t.TempDir(), "sudo")
	if err := os.WriteFile(sudo, []byte(askingSudo), 0o700); err != nil {
		t.Fatal(err)
	}
	b.setVar("ansible_become_exe", value.String(sudo))
	b.Host("right").RequirePassword(password)
	b.Host("wrong").RequirePassword(password)
	b.Logins["right"] = rollout.Login{Password: password, BecomePassword: becomePassword}
	b.Logins["wrong"] = rollout.Login{Password: "guess"}
	b.inline(tasks("raw: exit 0")).Playbooks[0].Options.Become = true
	r := b.run()
	r.want("right", rollout.StateDone, "")
	r.want("wrong", rollout.StateUnreachable, "Permission denied")
	b.wantFile("right", "become-password", becomePassword)
}
