package ansible_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
	"rollcall/domain/value"
)

// vaulted is "from the vault", encrypted with the password "open sesame".
const vaulted = `$ANSIBLE_VAULT;1.1;AES256
64333839326661313730366536386437376435366631343233303030663963653135306462326135
3037326166653930653364646165313436323364346261370a366162313033343064356632346133
34383533656362306334323730623265313032653236643536306133316566326533613430323061
3730333235353064610a613265306638366336393735383132383134313730306263643535303863
6366
`

func (b *bench) fromRepository(path string, files map[string]string) {
	b.Playbooks = []revision.Playbook{{Name: "site", Git: &revision.Pin{Commit: "c0ffee", Path: path}}}
	b.Supplies = map[string]rollout.Supplies{"site": {
		Checkout:       func(_ context.Context, folder string) error { return writeFiles(folder, files) },
		VaultPasswords: map[string]string{"dev": "another", "prod": "open sesame\n"},
	}}
}

func TestARepositoryRunsAsOnALaptop(t *testing.T) {
	t.Parallel()
	newer := must(filepath.Abs(must(filepath.EvalSymlinks("../../../.tools/ansible-2.20/bin")))) // make test installs it
	for name, path := range map[string]string{"system": os.Getenv("PATH"), "newer": newer + ":" + os.Getenv("PATH")} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBench(t, "a", "broken")
			b.runner.SetEnvironment(map[string]string{"PATH": path})
			runAsOnALaptop(t, b)
		})
	}
}

func runAsOnALaptop(t *testing.T, b *bench) {
	outside := t.TempDir()
	b.contain(outside)
	if err := writeFiles(outside, map[string]string{
		"motd/meta/main.yml": "{}", "motd/tasks/main.yml": "- raw: echo installed > galaxy",
	}); err != nil {
		t.Fatal(err)
	}
	archive := filepath.Join(outside, "motd.tar.gz")
	if output, err := exec.Command("tar", "-czf", archive, "-C", outside, "motd").CombinedOutput(); err != nil {
		t.Fatal(err, string(output))
	}
	galaxy := httptest.NewServer(http.NotFoundHandler()) // in place of the public one
	defer galaxy.Close()
	b.fromRepository("ops/playbooks/site.yml", map[string]string{
		"ops/ansible.cfg": "[defaults]\r\ninventory = hosts\r\nroles_path = ./own ; ours\r\nstdout_callback = minimal\r\nvault_password_file = ~/.no-such-file\r\n" +
			"become_password_file = ~/.no-such-file\r\nconnection_password_file: secrets/absent\r\nprivate_key_file = /no/key\r\n" +
			"remote_user = deploy\r\n[ssh_connection]\r\nssh_args = -o ServerAliveCountMax=7\r\n[galaxy]\r\nserver = " + galaxy.URL,
		"ops/requirements.yml":             "roles: [{name: motd, src: " + archive + "}]",
		"ops/collections/requirements.yml": "# none yet\n",
		"ops/own/app/templates/app.j2":     "{{ token }} {{ colour }} {{ lookup('config', 'DEFAULT_REMOTE_USER') }} {{ 'CountMax=7' in ansible_ssh_args }}",
		"ops/own/app/tasks/main.yml":       "- raw: echo {{ lookup('template', 'app.j2') | quote }} > app\n- {fail: {}, when: inventory_hostname == 'broken'}",
		"ops/playbooks/group_vars/web.yml": "colour: from the repository",
		"ops/playbooks/site.yml":           "- {hosts: web, gather_facts: false, roles: [{role: app, tags: app}, {role: motd, tags: app}], tasks: [{fail: {}}]}",
	})
	b.Playbooks[0].Git.SkipVarsFolders, b.Playbooks[0].Options.Tags = true, []string{"app"}
	b.Playbooks = append(b.Playbooks, revision.Playbook{Name: "after", Text: tasks("raw: echo untagged > after")})
	b.setVar("token", value.Vault(vaulted))
	b.setVar("colour", value.String("blue"))
	r := b.run()
	r.want("a", rollout.StateDone, "")
	r.want("broken", rollout.StateFailed, "")
	b.wantFile("a", "app", "from the vault blue deploy True")
	b.wantFile("a", "galaxy", "installed")
	b.wantFile("a", "after", "untagged")
	b.wantFile("broken", "after", "")

	if err := os.WriteFile(archive, []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	b.Playbooks, b.Limit = b.Playbooks[:1], b.Limit[:1]
	b.Playbooks[0].Git.SkipVarsFolders = false
	b.run().want("a", rollout.StateDone, "") // with the roles of the first run
	b.wantFile("a", "app", "from the vault from the repository deploy True")

	b.Playbooks[0].Git.Commit = "decade"
	if err := b.try(t.Context()).err; err == nil || !strings.Contains(err.Error(), "could not install what requirements.yml lists") {
		t.Errorf("got %v, want the requirement's failure", err)
	}
}

func TestACollectionsPlaybookGetsItsFiles(t *testing.T) {
	t.Parallel()
	b := newBench(t, "a")
	collections, absolute := t.TempDir(), filepath.Join(t.TempDir(), "configs", "nova")
	if err := writeFiles(collections, map[string]string{
		"ansible_collections/acme/site/playbooks/nova.yml": tasks(
			"raw: echo {{ lookup('file', '" + absolute + "/key') }} {{ lookup('file', rollcall_files + '/extra/nova.conf') }} {{ service }} > got"),
	}); err != nil {
		t.Fatal(err)
	}
	b.runner.SetEnvironment(map[string]string{"ANSIBLE_COLLECTIONS_PATH": collections})
	b.contain()
	b.Playbooks = []revision.Playbook{{
		Name: "nova", Collection: "acme.site.nova",
		Options: document.PlaybookOptions{ExtraVars: value.Map{{Name: "service", Value: value.String("nova")}}},
		Files:   []revision.File{{Path: absolute + "/key", Secret: &inventory.SecretRef{}}, {Path: "extra/nova.conf", Content: "debug"}},
	}}
	b.Supplies = map[string]rollout.Supplies{"nova": {SecretFiles: map[string]string{absolute + "/key": "hush"}}}
	b.run().want("a", rollout.StateDone, "")
	b.wantFile("a", "got", "hush debug nova")
	if _, err := os.Stat(filepath.Dir(absolute)); err == nil {
		t.Error("the folder was made on the server's own disk")
	}
}

func TestAHostCompilesEachFileOfAModuleOnce(t *testing.T) {
	t.Parallel()
	b := newBench(t, "a")
	b.fromRepository("site.yml", map[string]string{
		"site.yml": tasks("{count: {}, register: counted}", "raw: echo {{ counted.spared > 10 }} {{ counted.spared >= counted.compiled }} > counted"),
		"library/count.py": `#!/usr/bin/python
import zipimport
from ansible.module_utils.basic import AnsibleModule
cache = zipimport._compile_source.cache_info()
AnsibleModule({}).exit_json(spared=cache.hits, compiled=cache.misses)
`,
	})
	b.run().want("a", rollout.StateDone, "")
	b.wantFile("a", "counted", "True True")
}
