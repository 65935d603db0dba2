package chaos

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/rollout"
	"rollcall/domain/secret"
	"rollcall/store/pgtest"
)

// Each run notes its private folder, which goes only once all of its processes
// have. So a run that finds an earlier one's folder has started beside it.
const noteOverlaps = `for earlier in $(cat folders); do if [ -e $earlier ]; then echo $earlier >> overlaps; fi; done; dirname $(readlink {{ inventory_file }}) >> folders`

func TestAnotherServerTakesOverFromOneThatStalls(t *testing.T) {
	t.Parallel()
	database, hosts := pgtest.Start(t).NewDatabase(t), sshtest.Start(t, "first", "second")
	stalling := start(t, rollcall(t.TempDir(), database, "serve", "--takeover-after=10s"))
	hosts.Write("second", "stall", "")
	stalling.Apply(hosts.SecretYAML(), rawPlaybook(noteOverlaps+"; if [ -e stall ]; then mv stall stalled; echo >> stalled; sleep 600; fi"),
		doc(document.KindNodeSet, "web", "playbooks: [site], rollout: {batchSize: 1}, nodes: "+hosts.NodesYAML()))
	stalling.Begin("web")
	servertest.Eventually(t, "the second batch", func() bool { return hosts.Read("second", "stalled") != "" })
	other := start(t, rollcall(t.TempDir(), database, "serve"))
	check(stalling.command.Process.Signal(syscall.SIGSTOP))

	// The stream is of a server that did not start the rollout, and ends with it.
	other.Do("GET /nodesets/web/rollouts/1/events", "").Want(http.StatusOK, `"running"`, `"succeeded"`)
	check(stalling.command.Process.Signal(syscall.SIGCONT))
	check(stalling.command.Process.Signal(syscall.SIGTERM))
	if err := stalling.command.Wait(); err != nil {
		t.Errorf("the stalled server did not shut down cleanly: %v", err)
	}
	if got := servertest.States(other.Await("web", 1, rollout.Succeeded)); got != "first=done second=done" {
		t.Errorf("after the stalled server woke up: %s", got)
	}
	for host, runs := range map[string]int{"first": 1, "second": 2} {
		if got := strings.Count(hosts.Read(host, "folders"), "\n"); got != runs || hosts.Read(host, "overlaps") != "" {
			t.Errorf("%s had %d runs, want %d; at once with %q", host, got, runs, hosts.Read(host, "overlaps"))
		}
	}
}

func TestAServerThatWakesFromAStallRunsItsBatchAgain(t *testing.T) {
	t.Parallel()
	hosts, server := sshtest.Start(t, "a"), start(t, rollcall(t.TempDir(), "", "serve", "--takeover-after=10s"))
	server.Apply(hosts.SecretYAML(), rawPlaybook(noteOverlaps+"; if [ ! -e stalled ]; then echo > stalled; sleep 600; fi"),
		doc(document.KindNodeSet, "web", "playbooks: [site], nodes: "+hosts.NodesYAML()))
	server.Begin("web")
	servertest.Eventually(t, "the run", func() bool { return hosts.Read("a", "stalled") != "" })
	check(server.command.Process.Signal(syscall.SIGSTOP))
	servertest.Eventually(t, "the run to be stopped", func() bool {
		_, err := os.Stat(strings.TrimSpace(hosts.Read("a", "folders")))
		return err != nil
	})
	check(server.command.Process.Signal(syscall.SIGCONT))
	server.Await("web", 1, rollout.Succeeded)
}

func TestAFullDiskGivesErrorsAndThenRecovery(t *testing.T) {
	t.Parallel()
	// The data folder is a small file system of its own, which the test reaches through /proc.
	home := t.TempDir()
	command := rollcall(home, "", "serve", "--no-sandbox", "--log-format=json")
	command.Path = must(exec.LookPath("bwrap"))
	command.Args = append([]string{"bwrap", "--dev-bind", "/", "/", "--size", "8000000", "--tmpfs", home + "/data", "sh", "-c", `echo $$ > pid; exec "$@"`, "sh"}, command.Args...)
	var log bytes.Buffer
	command.Stderr = &log
	server := start(t, command)
	filler := filepath.Join("/proc", strings.TrimSpace(string(must(os.ReadFile(home+"/pid")))), "root", home, "data/filler")
	large := func(name string) string {
		return doc(document.KindVarSet, name, fmt.Sprintf("vars: {text: \"%d\"}", rand.Perm(100_000)))
	}
	server.Apply(doc(document.KindNodeSet, "web", "nodes: {a: {}}"))

	if err := os.WriteFile(filler, make([]byte, 8_000_000), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	refused := server.Do("POST /apply", large("refused")).Want(http.StatusInternalServerError, "its log has the cause")
	server.Do("GET /machines", "").Want(http.StatusOK, `"total":1`)

	check(os.Remove(filler))
	server.Apply(large("saved"))
	server.RollOut("web", rollout.Succeeded)
	server.Do("GET /varsets/refused", "").Want(http.StatusNotFound)
	server.kill()
	for line := range strings.Lines(log.String()) {
		if strings.Contains(line, "disk is full") && strings.Contains(line, `"request":"`+refused.Header.Get("X-Request-Id")) {
			return
		}
	}
	t.Errorf("the log does not give the cause with the request's id:\n%s", &log)
}

func TestTheCommandsForDataWorkBesideAServer(t *testing.T) {
	t.Parallel()
	home, elsewhere := t.TempDir(), t.TempDir()
	start(t, rollcall(home, "", "serve")).Apply(doc(document.KindSecret, "db", "values: {password: hunter2}"))
	next := secret.NewMasterKey().Encode()
	for _, step := range []struct{ arguments, want string }{
		{"version", "rollcall "},
		{"backup file", "does not hold the encryption key"},
		{"restore file --data " + elsewhere + "/data", "Restored file"},
		{"rotate-key --data " + elsewhere + "/data", "The key is replaced"},
	} {
		command := rollcall(home, "", strings.Fields(step.arguments)...)
		command.Env = append(command.Env, "ROLLCALL_NEW_KEY="+next)
		if said, err := command.CombinedOutput(); err != nil || !strings.Contains(string(said), step.want) {
			t.Fatalf("rollcall %s: %v\n%s", step.arguments, err, said)
		}
	}
	restored := rollcall(elsewhere, "", "serve")
	restored.Env = append(restored.Env, "ROLLCALL_KEY="+next)
	start(t, restored).Do("GET /secrets/db?reveal=true", "").Want(http.StatusOK, "hunter2")
}
