package acceptance_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost"
	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/access"
	"rollcall/domain/dialect"
	"rollcall/domain/dialect/fileset"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/git/gittest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
	"rollcall/domain/source"
)

func startWith(t *testing.T, repository *gittest.Repository) *servertest.Server {
	t.Helper()
	return servertest.Start(t, func(config *server.Config) { config.GitPaths = []string{repository.Folder} })
}

func gitPlaybook(git, rest string) string {
	return documenttest.YAML(document.KindPlaybook, "site", "git: {"+git+"}, path: site.yml, "+rest)
}

func TestAnImportedRepositoryRollsOutAsPlainAnsibleDoes(t *testing.T) {
	t.Parallel()
	hosts, repository := sshtest.Start(t, "web-1", "db-1", "db-2"), gittest.New(t)
	passwordFile := filepath.Join(t.TempDir(), "password")
	check(os.WriteFile(passwordFile, []byte("open sesame"), 0o600))
	vaulted := must(exec.Command("ansible-vault", "encrypt_string", "--vault-password-file", passwordFile, "--name", "token", "from the vault").Output())
	line := func(name string) string {
		host := hosts.Host(name)
		return fmt.Sprintf("%s ansible_host=%s ansible_port=%d host_dir=%s\n", name, sshhost.Address, host.Port, host.Folder)
	}
	repository.Commit("Configure the shop", map[string]string{
		"ansible.cfg":                  "[defaults]\ninventory = inventory/hosts\nroles_path = shared\ngathering = explicit\n",
		"inventory/hosts":              "[web]\n" + line("web-1") + "[db]\n" + line("db-2") + line("db-1"),
		"inventory/group_vars/all.yml": `{ansible_remote_tmp: "{{ host_dir }}/.tmp", ansible_python_interpreter: "{{ ansible_playbook_python }}"}`,
		"inventory/group_vars/web.yml": string(vaulted),
		"site.yml":                     "- {hosts: db, gather_facts: true, gather_subset: ['!all', '!min', env, platform], roles: [db]}\n- {hosts: web, roles: [web]}",
		"shared/db/defaults/main.yml":  "connections: 100",
		"shared/db/tasks/main.yml":     "- raw: echo {{ connections }} {{ ansible_facts.system }} > conf",
		"shared/web/tasks/main.yml":    `[template: {src: conf.j2, dest: "{{ host_dir }}/conf"}, debug: {msg: "it is {{ token }}"}]`,
		"shared/web/templates/conf.j2": "token={{ token }}\n{% for db in groups.db %}\n{{ db }} in {{ hostvars[db].ansible_facts.env.HOME }}\n{% endfor %}\n",
	})
	runPlainly(t, hosts, repository.Folder, "site.yml", "--vault-password-file", passwordFile)
	want := map[string]string{}
	for _, host := range hosts.Hosts() {
		want[host.Name] = strings.TrimSpace(hosts.Read(host.Name, "conf"))
		check(os.Remove(filepath.Join(host.Folder, "conf")))
	}
	if !strings.HasPrefix(want["web-1"], "token=from the vault\ndb-2 in "+hosts.Host("db-2").Folder) {
		t.Fatalf("plain Ansible wrote %q", want["web-1"])
	}

	s := startWith(t, repository)
	s.Apply(hosts.SecretYAML(), secret("vault", "password", "open sesame"), gitPlaybook("url: "+repository.Folder, "vaultSecret: vault"))
	files := append(must(fileset.Load(filepath.Join(repository.Folder, "inventory"))), source.File{Name: "rollcall.yaml", Content: []byte(
		nodeSet("inventory", "template: {ssh: {keySecret: fleet-key}}, playbooks: [site], rollout: {batchSize: 1}"))})
	must(s.Fleet.Apply(access.WithActor(t.Context(), access.Actor{Name: "admin", Role: access.Admin}), fleet.Import(files, dialect.Options{})))
	// web-1 goes first, when no batch has gathered the facts that it reads.
	wantStates(t, s.RollOut("inventory", rollout.Succeeded), "web-1=done db-2=done db-1=done")
	for host, content := range want {
		wantFile(t, hosts, host, "conf", content)
	}
	s.Do("GET /nodesets/inventory/rollouts/1/log", "").Want(http.StatusOK, "it is "+document.Mask)
	if facts := s.Do("GET /machines/db-1/facts", "").Want(http.StatusOK, `"system":"`, "gatheredAt").Body; strings.Contains(facts, `"env"`) {
		t.Error("the host's environment is shown")
	}
	s.Do("GET /machines/web-1/facts", "").Want(http.StatusOK, `"facts":{}`)
	for search, total := range map[string]int{"fact:python.version.major=3": 2, "fact:ansible_python_version=3.*": 2, "fact:kernel+db-1": 1, "fact:python_version=3": 0} {
		s.Do("GET /machines?q="+search, "").Want(http.StatusOK, fmt.Sprintf(`"total":%d`, total))
	}
}

func TestACommitToAWatchedPathIsAPendingChange(t *testing.T) {
	t.Parallel()
	hosts, repository := sshtest.Start(t, "a"), gittest.New(t)
	release := func(number string) map[string]string {
		return map[string]string{"site.yml": "- {hosts: all, gather_facts: false, roles: [app]}", "roles/app/tasks/main.yml": "- raw: echo " + number + " > release"}
	}
	repository.Commit("Variables", map[string]string{"group_vars/all.yml": "{}"})
	repository.Commit("First", release("1"))
	s, site := startWith(t, repository), gitPlaybook("ref: main, url: "+repository.Folder, "watch: [roles/app]")
	s.Apply(hosts.SecretYAML(), site, nodeSet("web", "playbooks: [site], nodes: "+hosts.NodesYAML()))
	s.RollOut("web", rollout.Succeeded)
	wantUpToDate := func(want bool, texts ...string) {
		t.Helper()
		s.Do("POST /playbooks/site/fetch", "").Want(http.StatusOK, texts...)
		if got := s.Machine("a").UpToDate; got != want {
			t.Errorf("up to date is %t after %q", got, texts)
		}
	}
	wantUpToDate(true, repository.Commit("Explain", map[string]string{"README": "", "roles/other/tasks/main.yml": "[]"}), "overrides variables")

	repository.Git("branch", "--move", "gone")
	wantUpToDate(true, "has no branch or tag main")
	repository.Git("branch", "--move", "main")

	second := repository.Commit("Second", release("2"))
	s.Do("POST /plan", site).Want(http.StatusOK, "playbooks.site", second[:10], "group_vars, beside the playbook, overrides")
	if !s.Machine("a").UpToDate {
		t.Error("a plan moved the commit")
	}
	s.Restart() // which looks for commits at once, as it then does every minute
	servertest.Eventually(t, "the commit to be noticed", func() bool { return !s.Machine("a").UpToDate })

	repository.Commit("Not yet seen", release("3"))
	s.RollOut("web", rollout.Succeeded)
	wantFile(t, hosts, "a", "release", "3")
}

func TestAnUnreachableRepositoryIsRefusedAndAnUnresolvedOneWarns(t *testing.T) {
	t.Parallel()
	repository := gittest.New(t)
	repository.Commit("First", map[string]string{"other.yml": ""})
	s, set := startWith(t, repository), nodeSet("web", "playbooks: [site], nodes: {a: {}}")
	var requests atomic.Int64
	broken := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		http.NotFound(w, r)
	}))
	defer broken.Close()

	viewer := access.WithActor(t.Context(), access.Actor{Name: "viewer", Role: access.Viewer})
	edit := fleet.Import([]source.File{{Content: []byte(gitPlaybook("url: "+broken.URL, ""))}}, dialect.Options{})
	if _, err := s.Fleet.Plan(viewer, edit); err != nil && !fault.Is(err, fault.Forbidden) || requests.Load() > 0 {
		t.Errorf("a viewer's plan made %d requests; %v", requests.Load(), err)
	}
	for address, want := range map[string]string{broken.URL + "/ops.git": "cannot be read", t.TempDir(): "--allow-git-path"} {
		s.Do("POST /apply", set+gitPlaybook("url: "+address, "")).Want(http.StatusUnprocessableEntity, want, "spec.git.url")
	}
	s.Do("GET /nodesets/web", "").Want(http.StatusNotFound)
	s.Do("GET /playbooks/site", "").Want(http.StatusNotFound)

	for git, want := range map[string]string{
		"url: " + repository.Folder:                    "has no file site.yml",
		"ref: next, url: " + repository.Folder:         "has no branch or tag next",
		"secret: deploy-key, url: " + broken.URL:       "Secret deploy-key does not exist",
		"url: 'https://git.example.test/playbook.git'": "so it is not contacted",
	} {
		s.Do("POST /apply", set+gitPlaybook(git, "")).Want(http.StatusOK, want)
		failed := s.RollOut("web", rollout.Failed)
		if wantStates(t, failed, "a=pending"); !strings.Contains(failed.Reason, want) {
			t.Errorf("the rollout failed for: %s", failed.Reason)
		}
	}
}
