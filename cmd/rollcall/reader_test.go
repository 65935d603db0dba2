package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"rollcall/cmd/rollcall/servertest"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(console|diff|yaml)\n(.*?)^```$")
	prompt      = regexp.MustCompile(`(?m)^\$ `)
	exitsWith   = regexp.MustCompile(`# exits with (\d)$`)
	listening   = regexp.MustCompile(`listening on (\S+)`)
	setupCode   = regexp.MustCompile(`code=\S+`)
	padding     = regexp.MustCompile(`(?m) +$`)
)

// reader does what pages of the manual say, at a real shell:
//
//   - In a console block, it types each line after "$ ", which must print what follows. A line of "…" stands
//     for any lines. The command must succeed, unless it ends in a comment such as "# exits with 3".
//   - It saves a yaml block whose first line is "# FILE".
//   - It makes the edit of a diff block whose first line is "--- FILE".
type reader struct {
	t           *testing.T
	folder      string
	environment []string
	// standIns has what the test uses in place of a text in the manual.
	standIns map[string]string
	keyboard io.Writer
	screen   *bufio.Reader
	api      *servertest.Client
	stopDemo func()
}

func newReader(t *testing.T, folder string, environment ...string) *reader {
	programs := t.TempDir()
	r := &reader{t: t, folder: folder, standIns: map[string]string{"YOUR-TOKEN": servertest.AdminToken, "/home/you": folder}}
	r.environment = append(append(os.Environ(), environment...),
		"PATH="+programs+":"+os.Getenv("PATH"), "ROLLCALL_LISTEN=127.0.0.1:0", "ROLLCALL_ADMIN_TOKEN="+servertest.AdminToken,
		"GIT_CONFIG_GLOBAL=/dev/null", "GIT_AUTHOR_NAME=you", "GIT_COMMITTER_NAME=you", "EMAIL=you@example.test")
	self, err := os.Executable()
	r.must(err)
	r.must(os.Symlink(self, filepath.Join(programs, "rollcall"))) // see TestMain
	shell := r.shell()
	keyboard, err := shell.StdinPipe()
	r.must(err)
	r.keyboard, r.screen = keyboard, r.start(shell)
	t.Cleanup(func() {
		keyboard.Close()
		r.must(shell.Wait())
	})
	return r
}

func (r *reader) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *reader) shell(args ...string) *exec.Cmd {
	shell := exec.Command("sh", args...)
	shell.Dir, shell.Env, shell.Stderr = r.folder, r.environment, r.t.Output()
	return shell
}

func (r *reader) start(command *exec.Cmd) *bufio.Reader {
	output, err := command.StdoutPipe()
	r.must(err)
	r.must(command.Start())
	return bufio.NewReader(output)
}

func (r *reader) write(file, content string) {
	r.must(os.WriteFile(filepath.Join(r.folder, file), []byte(content), 0o600))
}

func (r *reader) follow(pages ...string) {
	for _, page := range pages {
		text, err := os.ReadFile("../../docs/" + page + ".md")
		r.must(err)
		if !strings.Contains(string(text), "```console") {
			r.t.Errorf("%s.md has no commands", page)
		}
		for _, block := range fencedBlock.FindAllStringSubmatch(string(text), -1) {
			first, rest, _ := strings.Cut(block[2], "\n")
			switch language := block[1]; {
			case language == "console":
				for _, step := range prompt.Split(block[2], -1)[1:] {
					command, shown, _ := strings.Cut(step, "\n")
					r.compare(page, command, shown, r.run(command))
				}
			case language == "diff":
				r.edit(strings.TrimPrefix(first, "--- "), rest)
			case strings.HasPrefix(first, "# "):
				r.write(strings.TrimPrefix(first, "# "), block[2])
			}
		}
	}
}

func (r *reader) edit(file, diff string) {
	var before, after string
	for line := range strings.Lines(diff) {
		if line[0] != '+' {
			before += line[1:]
		}
		if line[0] != '-' {
			after += line[1:]
		}
	}
	text, err := os.ReadFile(filepath.Join(r.folder, file))
	if strings.Count(string(text), before) != 1 {
		r.t.Fatalf("%s should have this once (%v):\n%s\nIt has:\n%s", file, err, before, text)
	}
	r.write(file, strings.Replace(string(text), before, after, 1))
}

// run returns what a command prints.
func (r *reader) run(command string) string {
	if command == "rollcall demo" {
		output := r.startDemo("/setup?code=")
		r.api.Do("POST /users", "{name: admin, role: admin, password: not-a-real-password}").Want(http.StatusCreated)
		return output
	}
	for shown, used := range r.standIns {
		command = strings.ReplaceAll(command, shown, used)
	}
	_, err := fmt.Fprintf(r.keyboard, "{ %s\n} </dev/null 2>&1; printf '%%d\\0' $?\n", command)
	r.must(err)
	answer, err := r.screen.ReadString(0)
	r.must(err)
	end := strings.LastIndex(answer, "\n") + 1
	want := "0"
	if found := exitsWith.FindStringSubmatch(command); found != nil {
		want = found[1]
	}
	if status := strings.TrimSuffix(answer[end:], "\x00"); status != want {
		r.t.Fatalf("%s exited with %s, want %s:\n%s", command, status, want, answer[:end])
	}
	return answer[:end]
}

// startDemo uses a second terminal, and returns what the demo prints up to the line that has a text.
func (r *reader) startDemo(until string) (output string) {
	demo := r.shell("-c", "exec rollcall demo --log-level warn")
	screen := r.start(demo)
	r.stopDemo = sync.OnceFunc(func() {
		r.must(demo.Process.Signal(os.Interrupt))
		r.must(demo.Wait())
	})
	r.t.Cleanup(r.stopDemo)
	for !strings.Contains(output, until) {
		line, err := screen.ReadString('\n')
		r.must(err)
		output += line
	}
	r.api = &servertest.Client{T: r.t, BaseURL: listening.FindStringSubmatch(output)[1], Token: servertest.AdminToken}
	r.standIns["http://127.0.0.1:8080"] = r.api.BaseURL
	awaitSamples(r.t, r.api)
	return output
}

func (r *reader) compare(page, command, shown, printed string) {
	for shown, used := range r.standIns {
		printed = strings.ReplaceAll(printed, used, shown)
	}
	printed = padding.ReplaceAllString(printed, "")
	var pattern string
	for line := range strings.Lines(shown) {
		if line == "…\n" {
			pattern += `(?:.*\n)*`
		} else {
			pattern += regexp.QuoteMeta(line)
		}
	}
	if !regexp.MustCompile(`\A` + pattern + `\z`).MatchString(setupCode.ReplaceAllString(printed, "code=EXAMPLE")) {
		r.t.Errorf("%s.md shows other output for %s. It printed:\n%s", page, command, printed)
	}
}
