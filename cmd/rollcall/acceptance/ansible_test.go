package acceptance_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost"
	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

const severalPlays = `
- hosts: db
  gather_facts: false
  tasks:
    - raw: echo migrate on {{ inventory_hostname }} >> {{ inventory_dir }}/journal
    - set_fact: {schema: 42}
- hosts: localhost
  gather_facts: false
  tasks:
    - shell: echo announce schema {{ hostvars.c.schema }} >> {{ hostvars.c.inventory_dir }}/journal
- hosts: app
  gather_facts: false
  tasks:
    - {raw: "echo once on {{ inventory_hostname }} for {{ ansible_play_hosts | join('+') }} >> {{ inventory_dir }}/journal", run_once: true}
- hosts: app
  gather_facts: false
  serial: 1
  tasks:
    - {raw: "echo update {{ inventory_hostname }} >> {{ inventory_dir }}/journal", notify: restart}
  handlers:
    - {name: restart, raw: "echo restart {{ inventory_hostname }} >> {{ inventory_dir }}/journal"}
`

func TestAPlaybookMeansWhatItDoesToPlainAnsible(t *testing.T) {
	t.Parallel()
	s, hosts, folder := servertest.Start(t), sshtest.Start(t, "a", "b", "c"), t.TempDir()
	node := func(name, group string) string {
		return name + ": " + strings.Replace(hosts.Host(name).NodeYAML(), "{", "{groups: ["+group+"], ", 1)
	}
	s.Apply(hosts.SecretYAML(), playbook("site", severalPlays), nodeSet("shop", fmt.Sprintf(
		"nodes: {%s, %s, %s}, playbooks: [site]", node("b", "app"), node("a", "app"), node("c", "db"))))
	wantStates(t, s.RollOut("shop", rollout.Succeeded), "b=done a=done c=done")
	got := string(must(os.ReadFile(filepath.Join(s.Config.Data, "nodesets", "default", "shop", "journal"))))

	check(os.WriteFile(filepath.Join(folder, "site.yml"), []byte(severalPlays), 0o600))
	check(os.WriteFile(filepath.Join(folder, "hosts.yml"), []byte(s.Do("GET /inventory", "").Want(http.StatusOK).Body), 0o600))
	runPlainly(t, hosts, folder, "-i", "hosts.yml", "site.yml")
	if want := string(must(os.ReadFile(filepath.Join(folder, "journal")))); got != want || strings.Count(want, "\n") != 7 {
		t.Errorf("Rollcall did\n%s\nplain Ansible did\n%s", got, want)
	}
}

func TestASecretReachesTheHostLiterallyAndNotTheLog(t *testing.T) {
	t.Parallel()
	const password = `hush {{ 7*7 }} "it's" {% raw %}`
	s, hosts := servertest.Start(t), sshtest.Start(t, "a")
	s.Apply(hosts.SecretYAML(), secret("db", "password", password),
		nodeSet("web", `template: {varsFrom: [{secret: db}], vars: {line: "password={{ password }}"}}, playbooks: [site], nodes: `+hosts.NodesYAML()),
		playbook("site", `
- hosts: all
  gather_facts: false
  tasks:
    - copy: {dest: "{{ host_dir }}/conf", content: "{{ line }}"}
    - debug: {msg: "shown {{ password }} {{ password | b64encode }} {{ password | to_json }} {{ password | quote }} {{ password | urlencode }}"}
    - set_fact: {ansible_leak: "{{ password }}", cacheable: true}`))
	s.RollOut("web", rollout.Succeeded)
	wantFile(t, hosts, "a", "conf", "password="+password)
	shown := s.Do("GET /nodesets/web/rollouts/1/log", "").Want(http.StatusOK, "shown ********").Body +
		s.Do("GET /machines/a/facts", "").Want(http.StatusOK, `"leak":"********"`).Body
	if strings.Contains(shown, "hush") || strings.Contains(shown, base64.StdEncoding.EncodeToString([]byte(password))[:8]) {
		t.Errorf("the secret shows in %s", shown)
	}
	s.Do("GET /machines?q=fact:leak=hush*", "").Want(http.StatusOK, `"total":0`)
}

func TestChangedHostKeysStopHostsUntilTheyAreAccepted(t *testing.T) {
	t.Parallel()
	s, hosts := servertest.Start(t), sshtest.Start(t, "same", "reinstalled", "behind", "bastion")
	bastion := hosts.Host("bastion")
	hosts.Host("same").RequirePassword("let me in")
	nodes := strings.NewReplacer(
		fmt.Sprintf("port: %d, keySecret: fleet-key", hosts.Host("same").Port), fmt.Sprintf("port: %d, passwordSecret: login", hosts.Host("same").Port),
		fmt.Sprintf("port: %d,", hosts.Host("behind").Port), fmt.Sprintf("port: %d, jump: 'ops@%s:%d',", hosts.Host("behind").Port, sshhost.Address, bastion.Port),
	).Replace(hosts.NodesYAML("same", "reinstalled", "behind"))
	s.Apply(hosts.SecretYAML(), nodeSet("web", "playbooks: [site], nodes: "+nodes), rawPlaybook("site", "echo 1 > version"))
	if failed := s.RollOut("web", rollout.Failed); !strings.Contains(failed.Reason, "add a Secret login with the value password") {
		t.Errorf("without the password: %s", failed.Reason)
	}
	s.Apply(secret("login", "password", "let me in"))
	s.RollOut("web", rollout.Succeeded)
	pinned := servertest.Get[paging.Page[fleet.AddressKey]](s.Client, "/host-keys").Items
	if len(pinned) != 1 || pinned[0].Key != must(bastion.Key()) {
		t.Fatalf("pinned %v", pinned)
	}

	check(hosts.Host("reinstalled").ReplaceKey())
	check(bastion.ReplaceKey())
	s.Apply(rawPlaybook("site", "echo 2 > version"))
	wantStates(t, s.RollOut("web", rollout.Failed), "same=done reinstalled=unreachable behind=unreachable")
	wantFile(t, hosts, "reinstalled", "version", "1")
	s.Do("GET /machines/reinstalled", "").Want(http.StatusOK, "The host key of reinstalled has changed")
	s.Do("GET /machines/behind", "").Want(http.StatusOK, "The host key of "+pinned[0].Address+" has changed")

	s.Do("DELETE /machines/reinstalled/host-key", "").Want(http.StatusNoContent)
	s.Do("DELETE /host-keys/"+url.PathEscape(pinned[0].Address), "").Want(http.StatusNoContent)
	wantStates(t, s.RollOut("web", rollout.Succeeded), "reinstalled=done behind=done")
	if got, want := s.Machine("reinstalled").HostKey, must(hosts.Host("reinstalled").Key()); got != want {
		t.Errorf("pinned %q, want %q", got, want)
	}
}

func TestABatchSeesOtherSetsWithoutTheirSecrets(t *testing.T) {
	t.Parallel()
	s, hosts := servertest.Start(t), sshtest.Start(t, "web-1", "lb-1", "unseen-1")
	s.Apply(hosts.SecretYAML(), secret("lb", "token", "theirs"), "{apiVersion: rollcall/v1, kind: Group, metadata: {name: nobody}, spec: {}}",
		nodeSet("lb", "template: {varsFrom: [{secret: lb}], vars: {pool: blue}}, nodes: "+hosts.NodesYAML("lb-1")),
		nodeSet("unseen", "nodes: "+hosts.NodesYAML("unseen-1")),
		nodeSet("web", "sees: [lb], playbooks: [site], nodes: "+hosts.NodesYAML("web-1")),
		playbook("site", `
- hosts: all
  gather_facts: false
  tasks:
    - raw: echo {{ inventory_hostname }} {{ hostvars[groups.lb[0]].pool }} {{ groups.nobody | length }} {{ groups.unseen is defined }} > members
      delegate_to: lb-1
    - raw: echo {{ hostvars['lb-1'].token }} > stolen
      ignore_errors: true`))
	wantStates(t, s.RollOut("web", rollout.Succeeded), "web-1=done")
	wantFile(t, hosts, "lb-1", "members", "web-1 blue 0 False")
	wantFile(t, hosts, "web-1", "stolen", "")
}

func TestADataPlaneRollsOutItsServicesInOrder(t *testing.T) {
	t.Parallel()
	s, hosts := servertest.Start(t), sshtest.Start(t, "compute-0")
	const resource = "{apiVersion: dataplane.openstack.org/v1beta1, kind: OpenStackDataPlane"
	s.Apply(fmt.Sprintf(resource+`NodeSet, metadata: {name: compute}, spec: {preProvisioned: true, services: [zebra, apple],
		nodeTemplate: {ansibleSSHPrivateKeySecret: access}, nodes: {compute-0: {ansible: {ansibleHost: %s, ansiblePort: %d}}}}}`, sshhost.Address, hosts.Host("compute-0").Port),
		resource+`Service, metadata: {name: apple}, spec: {configMaps: [tuning], secrets: [cell], play: "- {hosts: all, gather_facts: false, tasks: [{raw: 'echo {{ item }} >> done',
			with_file: [/var/lib/openstack/configs/apple/nova.conf, /var/lib/openstack/configs/apple/url]}]}"}}`,
		resource+`Service, metadata: {name: zebra}, spec: {play: "- {hosts: all, gather_facts: false, tasks: [{raw: 'echo {{ edpm_service_name }} >> done'}]}"}}`,
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: tuning}, data: {nova.conf: debug}}",
		"{apiVersion: v1, kind: Secret, metadata: {name: cell}, stringData: {url: rabbit}}",
		fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: access}, stringData: {ssh-privatekey: %q}}", hosts.PrivateKey))
	s.RollOut("compute", rollout.Succeeded)
	wantFile(t, hosts, "compute-0", "done", "zebra\ndebug\nrabbit")
	s.Do("POST /plan", secret("cell", "url", "another")).Want(http.StatusOK, "playbooks.apple")
}
