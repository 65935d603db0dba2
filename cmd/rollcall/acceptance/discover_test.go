package acceptance_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost"
	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/domain/driver/git/gittest"
	"rollcall/domain/rollout"
)

func commitScript(repository *gittest.Repository, path, script string) {
	check(os.MkdirAll(filepath.Dir(filepath.Join(repository.Folder, path)), 0o700))
	check(os.WriteFile(filepath.Join(repository.Folder, path), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	repository.Commit("Change the script", nil)
}

func TestAScriptsHostsAreRolledOutAndItsFailuresChangeNothing(t *testing.T) {
	t.Parallel()
	const token = "a-token-that's-so-long-that-Ansible-breaks-it-across-the-lines-of-a-warning-0123456789-0123456789"
	hosts, repository := sshtest.Start(t, "a"), gittest.New(t)
	s := startWith(t, repository)
	sealed := encrypted(t, "default", "open sesame", "key: from the vault")
	repository.Commit("Variables", map[string]string{
		"ansible.cfg": "[defaults]\nvault_password_file = ~/.on-a-laptop", "cloud/group_vars/web/vault": sealed, "group_vars/web/vault": sealed,
	})
	commitScript(repository, "cloud/list", fmt.Sprintf(`test "$API_TOKEN" = %q && test ! -e %s/rollcall.db && cat <<'END'
{"web": ["a"], "db": ["b"], "_meta": {"hostvars": {"a": {"ansible_host": %q, "ansible_port": %d, "tags": [{"note": "{{ 6 * 7 }}"}], "tier": "theirs"}}}}
END`, token, s.Config.Data, sshhost.Address, hosts.Host("a").Port))
	set := func(more string) string {
		return nodeSet("cloud", "playbooks: [site], template: {ssh: {keySecret: fleet-key}, vars: {tier: ours}}, "+
			"nodesFrom: {git: {url: "+repository.Folder+"}, path: cloud/list, hosts: 'web:!retired', secret: api, vaultSecret: vault"+more+"}")
	}
	s.Apply(hosts.SecretYAML(), secret("api", "API_TOKEN", token), secret("vault", "default", "open sesame"), set(""),
		strings.Replace(playbook("site", "- {hosts: web, gather_facts: false, tasks: [{raw: 'echo {{ tags[0].note | quote }} {{ tier }} {{ key }} > conf'}]}"),
			"inline:", "vaultSecret: vault, inline:", 1))
	s.Do("POST /nodesets/cloud/discover", "").Want(http.StatusOK)
	wantStates(t, s.RollOut("cloud", rollout.Succeeded), "a=done")
	wantFile(t, hosts, "a", "conf", "{{ 6 * 7 }} ours from the vault")
	if shown := s.Do("GET /machines/a/vars", "").Want(http.StatusOK, "nodesFrom").Body; strings.Contains(shown, "from the vault") {
		t.Errorf("an encrypted variable is in the clear: %s", shown)
	}

	commitScript(repository, "cloud/list", `echo {}`)
	s.Do("POST /nodesets/cloud/discover", "").Want(http.StatusConflict, "lists no hosts")
	commitScript(repository, "cloud/list", `echo "the API refused $API_TOKEN" >&2; exit 1`)
	if said := s.Do("POST /nodesets/cloud/discover", "").Want(http.StatusUnprocessableEntity, "refused").Body; strings.Contains(said, "0123456789") {
		t.Errorf("the token is shown: %s", said)
	}
	commitScript(repository, "cloud/list", `false`) // which is also an inventory in INI
	s.Do("POST /nodesets/cloud/discover", `{"allowRemovals": true}`).Want(http.StatusUnprocessableEntity, "ansible-inventory failed")
	commitScript(repository, "cloud/list", `sleep 600`)
	s.Apply(set(", timeout: 1s"))
	s.Do("POST /nodesets/cloud/discover", "").Want(http.StatusUnprocessableEntity, "no answer within 1s")
	s.Do("GET /nodesets/cloud/discovery", "").Want(http.StatusOK, "no answer within 1s", `"hosts":1`)
	if machine := s.Machine("a"); !machine.UpToDate || machine.Retiring() {
		t.Errorf("the machine is %+v", machine)
	}
}

func TestAFolderOfPluginsGivesHostsAndGroups(t *testing.T) {
	t.Parallel()
	repository := gittest.New(t)
	generator := func(numbers string) map[string]string {
		return map[string]string{
			"inventory/1-generator.yml": "plugin: ansible.builtin.generator\nlayers: {role: [web, db], number: [" + numbers + "]}\n" +
				"hosts: {name: '{{ role }}{{ number }}', parents: [{name: '{{ role }}', vars: {role: '{{ role }}'}, parents: [{name: shop}]}]}",
			"inventory/2-constructed.yml": "plugin: ansible.builtin.constructed\nstrict: true\ncompose: {shout: inventory_hostname | shout}\n" +
				"keyed_groups: [{key: 'inventory_hostname[-1]', prefix: rack}]",
		}
	}
	repository.Commit("A filter of its own", map[string]string{
		"filter_plugins/shout.py": "class FilterModule:\n    def filters(self):\n        return {'shout': str.upper}\n",
	})
	repository.Commit("Two of each", generator("'1', '2'"))
	s := startWith(t, repository)
	s.Apply(nodeSet("lab", "nodesFrom: {git: {url: "+repository.Folder+"}, path: inventory}"))
	s.Do("POST /nodesets/lab/discover", "").Want(http.StatusOK)
	s.Do("GET /machines?q=group:shop+group:rack_2+var:role=db+var:shout=DB2", "").Want(http.StatusOK, `"total":1`)

	repository.Commit("Lose half", generator("'1'"))
	s.Do("POST /nodesets/lab/discover", "").Want(http.StatusConflict, "lost 2 of 4 hosts")
	if s.Do("GET /nodesets/lab/discovery", "").Want(http.StatusOK, `"some":["db2","web2"]`); new(s.Machine("db2")).Retiring() {
		t.Error("a machine was removed without a person")
	}
	s.Do("POST /nodesets/lab/discover", `{"allowRemovals": true}`).Want(http.StatusOK, `"name":"db2","action":"remove"`)
}
