package server_test

import (
	"database/sql"
	"net/http"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/rollout"
)

const configuringPlaybook = `
- hosts: all
  gather_facts: false
  tasks:
    - copy:
        dest: "{{ host_dir }}/app.conf"
        content: "{{ {'phrase': phrase, 'token': token | default('none')} | to_nice_yaml }}"
    - template: {src: "{{ rollcall_files }}/new.j2", dest: "{{ host_dir }}/new.conf"}
      when: ansible_check_mode
`

func TestADryRunShowsNoEarlierSecretAndAViewerNoText(t *testing.T) {
	t.Parallel()
	hosts, s := sshtest.Start(t, "x"), servertest.Start(t, onSQLite)
	phrase := func(word string) string {
		return doc(document.KindSecret, "db", "values: {phrase: "+strings.Repeat(mark+word+" ", 12)+"zq7end}")
	}
	web := func(varsFrom string) string {
		return doc(document.KindNodeSet, "web", "template: {varsFrom: ["+varsFrom+"]}, playbooks: [site], nodes: "+hosts.NodesYAML())
	}
	s.Apply(hosts.SecretYAML(), phrase("old"), doc(document.KindSecret, "api", "values: {token: zq7detached}"), web("{secret: db}, {secret: api}"),
		doc(document.KindVarSet, "templates", "vars: {new.j2: greeting}"),
		doc(document.KindPlaybook, "site", "files: [{varSet: templates}], inline: "+strconv.Quote(configuringPlaybook)))
	s.RollOut("web", rollout.Succeeded)
	if written := hosts.Read("x", "app.conf"); strings.Count(written, "\n") < 4 {
		t.Fatalf("the value was not folded: %q", written)
	}
	s.Apply(phrase("new"), web("{secret: db}"))
	s.Do("DELETE /secrets/api", "").Want(http.StatusNoContent)
	s.Do("POST /nodesets/web/runs", "check: true").Want(http.StatusCreated)
	s.AwaitThat("web", 2, "its end", func(r rollout.Rollout) bool { return !r.Phase.Active() })

	const dryRun = "GET /nodesets/web/rollouts/2"
	lacks := func(text string, hidden ...string) {
		t.Helper()
		for _, part := range hidden {
			if strings.Contains(text, part) {
				t.Errorf("%q shows in: %.2000q", part, text)
			}
		}
	}
	lacks(s.Do(dryRun+"/log", "").Want(http.StatusOK, "-phrase: ********", "-token: ********", "+token: none", "+greeting").Body, "zq7")
	viewer := newUser(s, "reader", "viewer:default/web")
	pages := newBrowser(s).signIn("reader")
	for _, path := range []string{"/log", "/events"} {
		lacks(viewer.Do(dryRun+path, "").Want(http.StatusOK, "/app.conf", "/new.conf").Body, "token:", "greeting")
	}
	for _, path := range []string{"", "/log"} {
		pages.want(http.StatusOK, "/new.conf", dryRun+path)
		_, page := pages.do(dryRun + path)
		lacks(page, "token:", "greeting")
	}
	pages.want(http.StatusOK, "No line matches", dryRun+"?find=greeting")

	// The first release stored the line in the clear, and kept no record of earlier values.
	s.Stop()
	file := filepath.Join(s.Config.Data, "rollcall.db")
	db := must(sql.Open("sqlite", file))
	must(db.ExecContext(t.Context(), `UPDATE log_lines SET text = '-token: zq7detached' WHERE version = 2 AND status = 'changed';
		DELETE FROM settings WHERE name LIKE 'scrubbed%' OR name LIKE 'past secrets%'`))
	check(db.Close())
	s.Restart()
	s.Do(dryRun+"/log", "").Want(http.StatusOK, "-token: ********")
	lacks(string(must(exec.Command("cat", file, file+"-wal").Output())), "zq7detached")
}
