package chaos

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/secret"
)

var (
	doc    = documenttest.YAML
	key    = secret.NewMasterKey().Encode()
	binary string
	build  = sync.OnceFunc(func() {
		if said, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", binary, "rollcall/cmd/rollcall").CombinedOutput(); err != nil {
			panic(string(said))
		}
	})
)

func TestMain(m *testing.M) {
	folder := must(os.MkdirTemp("", "chaos-"))
	defer os.RemoveAll(folder)
	binary = filepath.Join(folder, "rollcall")
	m.Run()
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

func rawPlaybook(command string) string {
	return doc(document.KindPlaybook, "site", "inline: "+strconv.Quote("- {hosts: all, gather_facts: false, tasks: [{raw: "+strconv.Quote(command)+"}]}"))
}

// rollcall returns a command that runs far from the source, in the server's data folder.
func rollcall(data, database string, arguments ...string) *exec.Cmd {
	build()
	command := exec.Command(binary, arguments...)
	command.Dir = data
	command.Env = append(os.Environ(), "ROLLCALL_DATA=data", "ROLLCALL_DATABASE="+database, "ROLLCALL_KEY="+key,
		"ROLLCALL_ADMIN_TOKEN="+servertest.AdminToken, "ROLLCALL_LISTEN=127.0.0.1:0", "ROLLCALL_LOG_LEVEL=warn")
	return command
}

// process is a running server.
type process struct {
	*servertest.Client
	command *exec.Cmd
}

func start(t *testing.T, command *exec.Cmd) *process {
	t.Helper()
	output := must(command.StdoutPipe())
	if command.Stderr == nil {
		command.Stderr = t.Output()
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(command.Start())
	p := &process{command: command}
	t.Cleanup(p.kill)
	line, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatalf("the server did not start: %v", err)
	}
	go io.Copy(io.Discard, output) //nolint:errcheck // until the server ends
	p.Client = &servertest.Client{T: t, BaseURL: strings.TrimSpace(strings.TrimPrefix(line, "Rollcall is listening on")), Token: servertest.AdminToken}
	return p
}

func (p *process) kill() {
	if p.command.ProcessState == nil {
		_ = syscall.Kill(-p.command.Process.Pid, syscall.SIGKILL)
		_ = p.command.Wait() // which reports the signal
	}
}
