package acceptance_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rehearsal"
	"rollcall/domain/rollout"
)

func rehearse(c *servertest.Client, set string) (r rehearsal.Rehearsal) {
	c.T.Helper()
	path := "/nodesets/" + set + "/rehearsals"
	path += "/" + servertest.Decode[rehearsal.Rehearsal](c.Do("POST "+path, "").Want(http.StatusCreated)).ID
	servertest.Eventually(c.T, "the rehearsal to end", func() bool {
		r = servertest.Get[rehearsal.Rehearsal](c, path)
		return !r.Phase.Active()
	})
	if r.Phase != rollout.Succeeded {
		c.T.Fatalf("%s\n%s", r.Text(), c.Do("GET "+path+"/log", "").Body)
	}
	return r
}

// wantText compares all but the first line, which has a duration.
func wantText(t *testing.T, r rehearsal.Rehearsal, want string) {
	t.Helper()
	if _, got, _ := strings.Cut(r.Text(), "\n"); strings.TrimSpace(got) != strings.TrimSpace(want) {
		t.Errorf("the rehearsal reads:\n%s\nwant:\n%s", got, want)
	}
}

func filesOn(hosts *sshtest.Fleet) map[string]string {
	files := map[string]string{}
	for _, host := range hosts.Hosts() {
		check(fs.WalkDir(os.DirFS(host.Folder), ".", func(name string, entry fs.DirEntry, err error) error {
			if info := must(entry.Info()); name != "." && name[0] != '.' {
				files[host.Name+"/"+name] = fmt.Sprint(info.Mode(), info.Size(), info.ModTime())
			}
			return err
		}))
	}
	return files
}

// searchPaths returns a PATH for each version of Ansible. make test installs the newer.
func searchPaths() map[string]string {
	newer := must(filepath.Abs(must(filepath.EvalSymlinks("../../../.tools/ansible-2.20/bin"))))
	return map[string]string{"system": os.Getenv("PATH"), "newer": newer + ":" + os.Getenv("PATH")}
}

func withFiles(name, text string, files map[string]string) string {
	var entries []string
	for path, content := range files {
		entries = append(entries, fmt.Sprintf("%q: %q", path, content))
	}
	return documenttest.YAML(document.KindVarSet, name, "vars: {"+strings.Join(entries, ", ")+"}") +
		documenttest.YAML(document.KindPlaybook, name, fmt.Sprintf("files: [{varSet: %s}], inline: %q", name, text))
}

func TestTwentyHostsWithTheirOwnValuesMakeOneGroup(t *testing.T) {
	t.Parallel()
	hosts, s := sshtest.Start(t), servertest.Start(t)
	var nodes []string
	for i := 1; i <= 20; i++ {
		host := must(hosts.Add(fmt.Sprintf("web-%d", i)))
		nodes = append(nodes, host.Name+": "+host.NodeYAML(fmt.Sprintf("ip: 10.0.0.%d", i)))
	}
	s.Apply(hosts.SecretYAML(), nodeSet("web", "playbooks: [site], nodes: {"+strings.Join(nodes, ", ")+"}"), playbook("site", `
- hosts: all
  gather_facts: false
  tasks:
    - name: Announce
      blockinfile: {path: "{{ host_dir }}/peers", create: true, marker: "# {mark}", block: "{{ inventory_hostname }} at {{ ip }}\nleader web-1"}`))

	r := rehearse(s.Client, "web")
	wantText(t, r, `
20 machines    web-1, web-2, web-3, web-4, web-5 and 15 more
  Announce  {{ host_dir }}/peers
    + # BEGIN
    + {{ inventory_hostname }} at {{ ip }}
    + leader web-1
    + # END`)
	s.Do("GET /nodesets/web/rehearsals/"+r.ID+"/machines/web-12", "").Want(http.StatusOK, "+web-12 at 10.0.0.12")
}

const rehearsedPlaybook = `
- hosts: all
  gather_facts: false
  tasks:
    - import_role: {name: "{{ rollcall_files }}/app"}
    - name: Rotate
      lineinfile: {path: "{{ host_dir }}/secrets", regexp: "^password", line: "password {{ password }} {{ token }}"}
    - name: Folders
      file: {path: "{{ host_dir }}/{{ item }}", state: directory}
      loop: [logs, spool]
      when: item != 'spool' or workers > 4
    - name: Warm the cache
      command: echo warm
      register: warmed
    - name: Note the warmth
      copy: {dest: "{{ host_dir }}/warmth", content: "{{ warmed.stdout }}"}
      when: warmed.stdout == "warm"
    - name: Hide
      lineinfile: {path: "{{ host_dir }}/hidden", line: "unspeakable {{ workers }}"}
      no_log: true
    - {name: Never, command: "false", when: workers < 0}
    - {name: Count the visit, raw: echo visit >> visits, check_mode: false}
  handlers:
    - {name: Restart, file: {path: "{{ host_dir }}/reloaded", state: touch}}
`

const rehearsedRole = `
- name: Configure
  template: {src: app.j2, dest: "{{ host_dir }}/app.conf"}
  notify: Restart
`

const rehearsedTemplate = `# written {{ now().isoformat() }}
nonce {{ 999999999999 | random }}
name {{ inventory_hostname }}
workers {{ workers }}
level info
`

func TestARehearsalForeseesAndBinds(t *testing.T) {
	t.Parallel()
	for name, path := range searchPaths() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testRehearsal(t, path)
		})
	}
}

func testRehearsal(t *testing.T, path string) {
	hosts, data := sshtest.Start(t, "a", "b", "c", "gone"), t.TempDir()
	_, c := startProcess(t, data, "PATH="+path)
	passwordFile := filepath.Join(t.TempDir(), "password")
	check(os.WriteFile(passwordFile, []byte("open sesame"), 0o600))
	encrypt := exec.Command("ansible-vault", "encrypt", "--vault-password-file", passwordFile, "--output", "-")
	encrypt.Stdin = strings.NewReader("token: zq7vault")
	site := withFiles("site", rehearsedPlaybook, map[string]string{
		"app/tasks/main.yml": rehearsedRole, "app/templates/app.j2": rehearsedTemplate, "app/vars/main.yml": string(must(encrypt.Output())),
	})
	web := func(workers int) string {
		return nodeSet("web", fmt.Sprintf("playbooks: [site], rollout: {batchSize: 2}, template: {varsFrom: [{secret: db}], vars: {workers: %d}}, nodes: %s", workers, hosts.NodesYAML()))
	}
	c.Apply(hosts.SecretYAML(), secret("db", "password", "zq7old"), secret("vault", "password", "open sesame"), web(4),
		strings.Replace(site, "files: [", "vaultSecret: vault, files: [", 1))
	configure := func(host, level string) {
		hosts.Write(host, "app.conf", "# written 2020-01-01T10:00:00.1\nnonce 5\nname "+host+"\nworkers 4\nlevel "+level+"\n")
	}
	for _, host := range hosts.Hosts() {
		configure(host.Name, "info")
		hosts.Write(host.Name, "secrets", "password zq7old zq7vault\n")
		hosts.Write(host.Name, "hidden", "unspeakable 4\n")
		check(os.Mkdir(filepath.Join(host.Folder, "logs"), 0o700))
	}
	c.Do("POST /nodesets/web/baseline", "").Want(http.StatusOK)
	c.Apply(secret("db", "password", "zq7new"), web(8))
	configure("c", "debug")
	hosts.Host("gone").SetDown(true)

	files, machines := filesOn(hosts), c.Do("GET /machines", "").Body
	r := rehearse(c, "web")
	if len(r.Failed) != 1 || r.Failed[0].Name != "gone" {
		t.Errorf("failed are %+v", r.Failed)
	}
	r.Failed = nil
	wantText(t, r, `
2 machines     a, b
  app : Configure    {{ host_dir }}/app.conf
    - # written 2020-01-01T10:00:00.1
    - nonce 5
    + # written ‹a time›
    + nonce ‹varies›
    - workers 4
    + workers 8
  Rotate             {{ host_dir }}/secrets
    - password ******** ********
    + password ******** ********
  Folders            {{ host_dir }}/spool  create the directory
  Restart (handler)  {{ host_dir }}/reloaded  touch
  Not foreseen: “Warm the cache”. It is a command, which check mode skips.
  Not foreseen: “Note the warmth”. It uses the result of “Warm the cache”, which check mode cannot give.
  Not foreseen: “Hide”. It has no_log, which hides what it changes.
  Really ran: “Count the visit”. It has check_mode: false, so it really ran, and reported a change.

1 machine      c: the same, except
  app : Configure  {{ host_dir }}/app.conf
    - # written 2020-01-01T10:00:00.1
    - nonce 5
    + # written ‹a time›
    + nonce ‹varies›
    - workers 4
    - level debug
    + workers 8
    + level info
    Drift, at least in part: the live revision would change this too.`)
	after := filesOn(hosts)
	for _, host := range []string{"a", "b", "c"} {
		wantFile(t, hosts, host, "visits", "visit")
		delete(after, host+"/visits")
	}
	if !maps.Equal(files, after) {
		t.Errorf("the hosts had %v, and have %v", files, after)
	}
	if now := c.Do("GET /machines", "").Body; now != machines {
		t.Errorf("the machines were %s, and are %s", machines, now)
	}

	configure("b", "trace")
	if begun := c.Begin("web"); begun.Version != 1 {
		t.Errorf("the first rollout has the number %d", begun.Version)
	}
	c.Await("web", 1, rollout.Paused)
	actual := servertest.Get[rehearsal.Report](c, "/nodesets/web/rollouts/1/effects")
	if s := actual.Surprises; len(s) != 1 || s[0].Machine != "b" || !strings.Contains(s[0].Real.Diff, "-level trace") || s[0].Foreseen == nil {
		t.Errorf("the rollout did:\n%s", actual.Text())
	}
	if !strings.Contains(hosts.Read("b", "app.conf"), "workers 8") || !strings.Contains(hosts.Read("c", "app.conf"), "workers 4") {
		t.Error("the rollout did not stop after its first batch")
	}
	for _, file := range must(filepath.Glob(filepath.Join(data, "rollcall.db*"))) {
		for _, hidden := range []string{"zq7", "unspeakable 8"} {
			if bytes.Contains(must(os.ReadFile(file)), []byte(hidden)) {
				t.Errorf("%s is stored in %s", hidden, file)
			}
		}
	}
}

const awkwardPlaybook = `
- hosts: all
  gather_facts: false
  tasks:
    - {name: Binary, copy: {dest: "{{ host_dir }}/binary", content: text}}
    - {name: Large, copy: {dest: "{{ host_dir }}/large", content: small}}
    - {name: Latin, copy: {dest: "{{ host_dir }}/latin", content: "tea \e[2J\n"}}
    - {name: Folder, file: {path: "{{ host_dir }}/new", state: directory}, diff: false}
    - {name: Act, raw: touch acted, check_mode: false}
    - {name: Use it, replace: {path: "{{ host_dir }}/new/file", regexp: a}}
    - {name: Afterwards, ping: }
`

func TestAwkwardFilesGiveShortTrueEntries(t *testing.T) {
	t.Parallel()
	for _, path := range searchPaths() {
		hosts := sshtest.Start(t, "a")
		_, c := startProcess(t, t.TempDir(), "PATH="+path)
		hosts.Write("a", "binary", "\x00\x01\x02")
		hosts.Write("a", "large", strings.Repeat("0123456789abcdef", 50<<16))
		hosts.Write("a", "latin", "caf\xe9\n")
		c.Apply(hosts.SecretYAML(), nodeSet("web", "playbooks: [site], rollout: {approval: required}, nodes: "+hosts.NodesYAML()), playbook("site", awkwardPlaybook))
		wantText(t, rehearse(c, "web"), strings.ReplaceAll(`
1 machine      a
  Binary  HOME/binary  a binary file, so there is no diff
  Large   HOME/large  larger than 102 KiB, so there is no diff
  Latin   HOME/latin
    - caf�
    + tea ␛[2J
  Folder  HOME/new
  Not foreseen: “Folder”. It has diff: false, which hides what it changes.
  Not foreseen: “Act”. It could act even in check mode, so it was skipped: changes to this node set need approval.
  Not foreseen: “Use it”. It failed, probably because earlier tasks did not really run: Path HOME/new/file does not exist. The tasks after it were not rehearsed.`,
			"HOME", hosts.Host("a").Folder))
		if _, acted := filesOn(hosts)["a/acted"]; acted {
			t.Error("a task acted before anyone had approved it")
		}
	}
}

const evasivePlaybook = `
- hosts: all
  gather_facts: false
  vars: {greeting: "{{ said.stdout | default('') }}", dry: "{{ ansible_check_mode }}"}
  tasks:
    - {name: Say, raw: echo hello, register: said}
    - {name: Greet, ping: , when: greeting == "hello"}
    - {name: Wet, ping: , when: not dry}
    - {name: Leave, meta: end_play, when: ansible_check_mode}
    - {name: Afterwards, ping: }
`

func TestWhatCheckModeSteersAroundIsNotForeseen(t *testing.T) {
	t.Parallel()
	for _, path := range searchPaths() {
		hosts := sshtest.Start(t, "a", "b")
		_, c := startProcess(t, t.TempDir(), "PATH="+path)
		c.Apply(hosts.SecretYAML(), nodeSet("web", "playbooks: [site], nodes: "+hosts.NodesYAML()), playbook("site", evasivePlaybook))
		wantText(t, rehearse(c, "web"), `
2 machines     a, b
  Not foreseen: “Say”. It is a command, which check mode skips.
  Not foreseen: “Greet”. It uses the result of “Say”, which check mode cannot give.
  Not foreseen: “Wet”. Check mode skips it.
  Not foreseen: “Leave”. It asks about check mode, so the tasks after it may not run as rehearsed.`)
	}
}
