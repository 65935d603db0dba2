package server_test

import (
	"encoding/base64"
	"encoding/hex"
	"html"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/rollout"
)

// Most encodings keep the mark as it is, and change only what follows.
const (
	mark         = "zq7marked4Secret"
	markedSecret = mark + ` "é" it's/1`
)

const printingPlaybook = `
- hosts: all
  gather_facts: false
  tasks:
    - name: "Named {{ token }}"
      debug:
        msg: "printed {{ token }} {{ token | b64encode }} {{ ('user:' ~ token) | b64encode }} {{ token | urlencode }} {{ token | quote }} {{ [token] | to_json }} {{ [token] }}"
    - debug: {var: hostvars}
    - set_fact: {kept: "{{ token }}", cacheable: true}
    - copy: {content: "{{ token }}", dest: "{{ host_dir }}/got"}
    - raw: "echo > waiting; until [ -e go ]; do sleep 0.1; done; od -An -v -tx1 got | tr -d ' \\n'; echo; cat got >&2"
    - fail: {msg: "failed with {{ token }}"}
`

var link = regexp.MustCompile(`(?:href|hx-get)="(/[^"#]*)`)

// everyAnswer returns what each route that reads answers, and each page that those lead to.
func everyAnswer(s *servertest.Server, admin caller) map[string]string {
	const mostPages = 600
	answers, queue := map[string]string{}, []string{"/api/v1/nodesets/x/rollouts/1/difference?from=1"}
	for _, route := range routesOf(s) {
		if path, reads := strings.CutPrefix(route, "GET "); reads {
			queue = append(queue, fill(path))
		}
	}
	for ; len(queue) > 0 && len(answers) < mostPages; queue = queue[1:] {
		if _, seen := answers[queue[0]]; !seen && !strings.HasPrefix(queue[0], "/static/") && !strings.Contains(queue[0], "reveal") {
			_, answers[queue[0]] = admin.call("GET "+queue[0], "")
			for _, found := range link.FindAllStringSubmatch(answers[queue[0]], -1) {
				queue = append(queue, html.UnescapeString(found[1]))
			}
		}
	}
	return answers
}

func TestAMarkedSecretAppearsNowhere(t *testing.T) {
	t.Parallel()
	hosts, logFile := sshtest.Start(t, "x"), must(os.Create(filepath.Join(t.TempDir(), "log")))
	defer logFile.Close()
	s := servertest.Start(t, onSQLite, func(config *server.Config) {
		config.AdminPassword, config.Logger = password, slog.New(slog.NewTextHandler(logFile, &slog.HandlerOptions{Level: slog.LevelDebug}))
	})
	admin, shown := caller{newBrowser(s).signIn("admin"), s.Token}, map[string]string{}
	secret := func(values string) string { return doc(document.KindSecret, "x", "values: "+values) }
	shown["the first plan"] = s.Do("POST /apply", hosts.SecretYAML()+"\n"+secret("{token: "+strconv.Quote(markedSecret)+"}")+
		doc(document.KindPlaybook, "x", "inline: "+strconv.Quote(printingPlaybook))+
		doc(document.KindNodeSet, "x", "template: {varsFrom: [{secret: x}]}, playbooks: [x], nodes: "+hosts.NodesYAML())).Want(http.StatusOK).Body
	for _, bad := range []string{mark, "[" + mark + "]", "{a: *" + mark + "}", "{a: !" + mark + " b}", "{a: [" + mark + "]}", "{a: '" + mark + "}", "{a: " + mark + ", a: b}"} {
		shown["the refusal of "+bad] = s.Do("POST /apply", secret(bad)).Want(http.StatusUnprocessableEntity).Body
	}

	s.Begin("x")
	servertest.Eventually(t, "the playbook to wait", func() bool { return hosts.Read("x", "waiting") != "" })
	shown["a command line"] = string(must(exec.Command("ps", "-A", "-ww", "-o", "args=").Output()))
	hosts.Write("x", "go", "")
	s.Await("x", 1, rollout.Failed)
	shown["the events"] = s.Do("GET /nodesets/x/rollouts/1/events", "").Want(http.StatusOK, "printed ********", "failed with ********").Body
	shown["the second plan"] = s.Do("POST /apply", secret("{token: new-"+mark+"}")).Want(http.StatusOK, "vars.token").Body
	if got := hosts.Read("x", "got"); got != markedSecret || !strings.Contains(shown["a command line"], "ansible-playbook") {
		t.Fatalf("the host got %q, or Ansible was not running", got)
	}

	for path, answer := range everyAnswer(s, admin) {
		shown["GET "+path] = answer
	}
	check(server.Backup(t.Context(), s.Config, filepath.Join(s.Config.Data, "backup")))
	shown["the log"] = string(must(os.ReadFile(logFile.Name())))
	check(filepath.WalkDir(s.Config.Data, func(path string, entry fs.DirEntry, err error) error {
		// Closing a file of the database would take SQLite's locks on it from this process.
		if err == nil && entry.Type().IsRegular() {
			shown[path] = string(must(exec.Command("cat", path).Output()))
		}
		return err
	}))

	forms := []string{mark, hex.EncodeToString([]byte(mark)), strings.Split(hosts.PrivateKey, "\n")[3], password}
	for offset := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(mark[offset:]))[:16])
	}
	for place, text := range shown {
		for _, form := range forms {
			if at := strings.Index(text, form); at >= 0 {
				t.Errorf("%s has %q", place, text[max(0, at-60):min(len(text), at+60)])
			}
		}
	}
}
