// Package acceptance_test rolls out through the whole server, with real Ansible, SSH and Git.
package acceptance_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/ansible"
	"rollcall/domain/rollout"
)

// serverName, as the name of this program, makes it a server that a test can kill.
const serverName = "rollcall-under-test"

func TestMain(m *testing.M) {
	ansible.Supervise()
	if os.Args[0] == serverName {
		serveUntilInputEnds(os.Args[1])
	}
	os.Exit(m.Run())
}

func serveUntilInputEnds(data string) {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // any end will do
		stop()
	}()
	running := must(server.Open(ctx, server.Config{
		Data: data, Listen: "127.0.0.1:0", AdminToken: servertest.AdminToken, ClaimTime: 10 * time.Second, Logger: slog.New(slog.DiscardHandler),
	}))
	fmt.Println(running.URL())
	check(running.Run(ctx))
	os.Exit(0)
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](result T, err error) T {
	check(err)
	return result
}

func nodeSet(name, spec string) string { return documenttest.YAML(document.KindNodeSet, name, spec) }

func secret(name, key, content string) string {
	return documenttest.YAML(document.KindSecret, name, "values: {"+key+": "+strconv.Quote(content)+"}")
}

func playbook(name, text string) string {
	return documenttest.YAML(document.KindPlaybook, name, "inline: "+strconv.Quote(text))
}

// rawPlaybook is the cheapest that changes a host: one command, run in its folder.
func rawPlaybook(name, command string) string {
	return playbook(name, "- {hosts: all, gather_facts: false, tasks: [{raw: "+strconv.Quote(command)+"}]}")
}

func wantStates(t *testing.T, r rollout.Rollout, want string) {
	t.Helper()
	if got := servertest.States(r); got != want {
		t.Fatalf("rollout %d has %s, want %s; %s %+v", r.Version, got, want, r.Reason, r.Machines)
	}
}

func wantFile(t *testing.T, hosts *sshtest.Fleet, host, file, want string) {
	t.Helper()
	if got := strings.TrimSpace(hosts.Read(host, file)); got != want {
		t.Errorf("%s on %s is %q, want %q", file, host, got, want)
	}
}

// runPlainly runs ansible-playbook in a folder as a person would, with nothing of Rollcall's.
func runPlainly(t *testing.T, hosts *sshtest.Fleet, folder string, args ...string) {
	t.Helper()
	key := filepath.Join(t.TempDir(), "key")
	check(os.WriteFile(key, []byte(hosts.PrivateKey), 0o600))
	command := exec.CommandContext(t.Context(), "ansible-playbook", append(args, "--private-key", key)...)
	command.Dir = folder
	command.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "ANSIBLE_PIPELINING=1",
		"ANSIBLE_SSH_ARGS=-F /dev/null -o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=no")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("ansible-playbook: %v\n%s", err, output)
	}
}
