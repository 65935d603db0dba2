package acceptance_test

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"rollcall/cmd/rollcall/demo/sshhost"
	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/access"
	"rollcall/domain/dialect"
	"rollcall/domain/dialect/fileset"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/git/gittest"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
	"rollcall/domain/source"
)

func encrypted(t *testing.T, id, password, text string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "password")
	check(os.WriteFile(file, []byte(password), 0o600))
	command := exec.CommandContext(t.Context(), "ansible-vault", "encrypt", "--vault-id", id+"@"+file, "--output", "-")
	command.Stdin = strings.NewReader(text)
	return string(must(command.Output()))
}

func TestAPrivateRepositoryRunsWithAllThatItBringsIn(t *testing.T) {
	t.Parallel()
	hosts := sshtest.Start(t, "web-1", "git")
	site, role, collection, submodule := gittest.New(t), gittest.New(t), gittest.New(t), gittest.New(t)
	forge := fmt.Sprintf("ssh://git@%s:%d", sshhost.Address, hosts.Host("git").Port)
	role.Commit("Role", map[string]string{"meta/main.yml": "{}", "tasks/main.yml": "- raw: echo role > conf"})
	collection.Commit("Collection", map[string]string{
		"galaxy.yml": "{namespace: acme, name: base, version: 1.0.0, readme: README, authors: [Test]}", "README": "",
		"roles/motd/tasks/main.yml": "- raw: echo collection >> conf",
	})
	site.Link("roles/app", "../"+filepath.Base(submodule.Folder), submodule.Commit("App", map[string]string{
		"tasks/main.yml": "- raw: echo {{ common }} {{ token }} {{ first }} {{ second }} {{ third }} {{ fourth }} >> conf",
	}))
	const commonPassword, webPassword = "open sesame", "two\nlines"
	site.Commit("Site", map[string]string{
		"site.yml":         "- {hosts: web, gather_facts: false, roles: [base, acme.base.motd, app]}",
		"requirements.yml": fmt.Sprintf("roles: [{name: base, scm: git, src: %q}]\ncollections: [{type: git, name: %q}]", forge+role.Folder, forge+collection.Folder),
		// Ansible's order is the inventory's file, its group_vars/all, the playbook's, its other group_vars, and the playbook's.
		"inventory/hosts":                    fmt.Sprintf("[web]\nweb-1 ansible_host=%s ansible_port=%d\n[web:vars]\nfirst=no\nsecond=no", sshhost.Address, hosts.Host("web-1").Port),
		"inventory/group_vars/all/main.yml":  "{first: inventory-all, second: no}",
		"group_vars/all.yml":                 "{second: playbook-all, third: no}",
		"inventory/group_vars/web/main.yml":  "{third: inventory-web, fourth: no}",
		"group_vars/web.yml":                 "{fourth: playbook-web}",
		"inventory/group_vars/all/vault.yml": encrypted(t, "common", commonPassword, "common: for-all"),
		"inventory/group_vars/web/vault.yml": encrypted(t, "web", webPassword, "token: for-web"),
	})

	s, key := servertest.Start(t), must(ssh.ParseRawPrivateKey([]byte(hosts.PrivateKey)))
	locked := string(pem.EncodeToMemory(must(ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("knock twice")))))
	public := string(ssh.MarshalAuthorizedKey(must(ssh.NewSignerFromKey(key)).PublicKey()))
	s.Do("POST /apply", secret("key", "privateKey", public)).Want(http.StatusUnprocessableEntity, "spec.values.privateKey", "this is a public key")
	s.Do("POST /apply", secret("key", "privateKey", locked)).Want(http.StatusUnprocessableEntity, "has a passphrase")
	vault := func(values string) string {
		return documenttest.YAML(document.KindSecret, "vault", "values: {"+values+"}")
	}
	s.Apply(documenttest.YAML(document.KindSecret, "key", fmt.Sprintf("values: {privateKey: %q, passphrase: knock twice}", locked)),
		vault("common: "+commonPassword), gitPlaybook("secret: key, url: '"+forge+site.Folder+"'", "vaultSecret: vault"))
	files := append(must(fileset.Load(filepath.Join(site.Folder, "inventory"))), source.File{Name: "rollcall.yaml", Content: []byte(
		nodeSet("inventory", "template: {ssh: {keySecret: key}}, playbooks: [site]"))})
	imported := fleet.Import(files, dialect.Options{VaultPassword: dialect.JoinVaultPasswords(webPassword, commonPassword)})
	plan := must(s.Fleet.Apply(access.WithActor(t.Context(), access.Actor{Name: "admin", Role: access.Admin}), imported))
	if warnings := strings.Join(plan.Warnings, "\n"); !strings.Contains(warnings, "no password opens the inventory's vault files") {
		t.Errorf("with one password of two, the warnings are %s", warnings)
	}
	s.Apply(vault(fmt.Sprintf("common: %q, web: %q", commonPassword, webPassword)))
	s.RollOut("inventory", rollout.Succeeded)
	wantFile(t, hosts, "web-1", "conf", "role\ncollection\nfor-all for-web inventory-all playbook-all inventory-web playbook-web")
}
