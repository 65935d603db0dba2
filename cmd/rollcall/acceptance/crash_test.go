package acceptance_test

import (
	"bufio"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/rollout"
)

func startProcess(t *testing.T, data string, environment ...string) (*os.Process, *servertest.Client) {
	t.Helper()
	command := &exec.Cmd{Path: must(os.Executable()), Args: []string{serverName, data}, Env: append(os.Environ(), environment...), Stderr: os.Stderr}
	input, output := must(command.StdinPipe()), must(command.StdoutPipe())
	check(command.Start())
	t.Cleanup(func() {
		input.Close()
		_ = command.Wait() // it may have been killed
	})
	url := must(bufio.NewReader(output).ReadString('\n'))
	return command.Process, &servertest.Client{T: t, BaseURL: strings.TrimSpace(url), Token: servertest.AdminToken}
}

func commandsWith(text string) []string {
	commands := strings.Split(string(must(exec.Command("ps", "-A", "-ww", "-o", "args=").Output())), "\n")
	return slices.DeleteFunc(commands, func(command string) bool { return !strings.Contains(command, text) })
}

func TestAKilledServerLeavesNoAnsibleAndRepeatsNoFinishedBatch(t *testing.T) {
	t.Parallel()
	hosts, data := sshtest.Start(t, "first", "second", "third"), t.TempDir()
	process, client := startProcess(t, data)
	hosts.Write("second", "stall", "")
	client.Apply(hosts.SecretYAML(), nodeSet("web", "nodes: "+hosts.NodesYAML()+", playbooks: [site], rollout: {batchSize: 1}"),
		rawPlaybook("site", "dirname $(readlink {{ inventory_file }}) > folder; echo run >> runs; if [ -e stall ]; then rm stall; sleep 600; fi"))
	client.Begin("web")
	servertest.Eventually(t, "the second batch", func() bool {
		_, err := os.Stat(hosts.Host("second").Folder + "/stall")
		return err != nil
	})
	// This server's folders share the start of a name, which every process of a run has on its command line.
	folder := strings.TrimSpace(hosts.Read("second", "folder"))
	mark := folder[strings.LastIndex(folder, "/") : strings.LastIndex(folder, "-")+1]
	if running := strings.Join(commandsWith(mark), "\n"); strings.Count(running, "ansible-playbook") < 3 || !strings.Contains(running, "ssh ") {
		t.Fatalf("expected a supervisor, Ansible, a worker and ssh, found:\n%s", running)
	}

	check(process.Kill())
	servertest.Eventually(t, "the run's processes to end", func() bool { return len(commandsWith(mark)) == 0 })
	if _, err := os.Stat(folder); err == nil {
		t.Error("the run's keys were left behind")
	}

	_, client = startProcess(t, data)
	wantStates(t, client.Await("web", 1, rollout.Succeeded), "first=done second=done third=done")
	wantFile(t, hosts, "first", "runs", "run")
	wantFile(t, hosts, "second", "runs", "run\nrun")
	wantFile(t, hosts, "third", "runs", "run")
}
