package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/playwright-community/playwright-go"

	"rollcall/cmd/rollcall/demo/sshhost"
	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/domain/driver/git/gittest"
)

const vaultPassword = "open sesame"

// ansibleRepository has two environments and a vault file, and nothing of Rollcall's.
func ansibleRepository(t *testing.T, hosts *sshtest.Fleet) *gittest.Repository {
	passwordFile := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(passwordFile, []byte(vaultPassword), 0o600); err != nil {
		t.Fatal(err)
	}
	encrypt := exec.CommandContext(t.Context(), "ansible-vault", "encrypt", "--vault-password-file", passwordFile, "--output", "-")
	encrypt.Stdin = strings.NewReader("token: swordfish\n")
	vault, err := encrypt.Output()
	if err != nil {
		t.Fatal(err)
	}
	inventory := func(host string) string {
		return fmt.Sprintf("[web]\n%s ansible_host=%s ansible_port=%d\n[web:vars]\nansible_python_interpreter='{{ ansible_playbook_python }}'\n",
			host, sshhost.Address, hosts.Host(host).Port)
	}
	repository := gittest.New(t)
	repository.Commit("Configure the web servers", map[string]string{
		"ansible.cfg": "[defaults]\ngathering = explicit\nremote_tmp = $HOME/.ansible/tmp\n",
		"site.yml":    "- hosts: web\n  tasks:\n    - name: Write the port\n      copy: {dest: port, content: \"port {{ port | default(80) }}\\n\"}\n",

		"inventories/production/hosts": inventory("web-1"), "inventories/production/group_vars/web.yml": string(vault),
		"inventories/staging/hosts": inventory("stage-1"),
	})
	return repository
}

func TestEightClicksLeadFromAnEmptyServerToARehearsal(t *testing.T) {
	t.Parallel()
	s, hosts, forge := startServer(t), sshtest.Start(t, "web-1", "stage-1"), sshtest.Start(t, "git")
	repository := ansibleRepository(t, hosts)
	p := signIn(t, s, "admin")
	p.tolerate(`\[DOM\] Multiple forms`) // Chromium takes passphrases and vault passwords for several sign-in forms
	clicks := 0
	click := func(what playwright.Locator) {
		t.Helper()
		clicks++
		p.click(what)
	}
	// A field costs a click too, unless it has the focus.
	paste := func(label, text string) {
		t.Helper()
		p.sees(p.field(label))
		focused, err := p.field(label).Evaluate(`element => element.matches(":focus")`, nil)
		if p.must(err); focused != true {
			click(p.field(label))
		}
		p.must(p.page.Keyboard().InsertText(text))
	}

	click(p.role("link", "Connect a repository"))
	p.reads("Nothing read yet")
	paste("Repository URL", fmt.Sprintf("ssh://git@%s:%d%s", sshhost.Address, forge.Host("git").Port, repository.Folder))
	paste("Private key or access token", forge.PrivateKey)
	click(p.role("button", "Read the repository"))
	p.sees(p.panel("Findings"), "inventories/production", "inventories/staging", "site.yml", "the vault password and the hosts' key")
	paste("SSH key of the hosts", hosts.PrivateKey)
	paste("Vault password", vaultPassword)
	click(p.role("button", "Show the plan"))
	p.sees(p.panel("Findings"), "2 added", "web-1", "stage-1")
	p.audit()
	click(p.role("button", "Connect"))
	p.reads("Connected", "Configure the web servers")
	p.audit()
	click(within(p.role("group", "NodeSet inventory in production"), "button", "Rehearse"))
	p.reads("Rehearsal 1 of inventory", "Write the port", "port 80")
	p.audit()
	if clicks > 8 {
		t.Errorf("it took %d clicks", clicks)
	}
	if got := hosts.Read("web-1", "port"); got != "" {
		t.Errorf("the rehearsal wrote %q", got)
	}

	repository.Git("checkout", "-b", "proposal")
	repository.Commit("Move the port", map[string]string{"inventories/staging/group_vars/web.yml": "port: 81\n"})
	repository.Git("checkout", "main")
	page := "/repositories/" + filepath.Base(repository.Folder) + "?environment=staging"
	p.open(page)
	p.follow("Plan a branch")
	p.fill("Branch, commit or ref", "proposal")
	p.press("Show the plan")
	p.sees(p.panel("What this would do"), "Move the port", "stage-1", "+ 81")
	p.audit()
	p.press("Rehearse")
	p.sees(p.role("dialog", "What this edit would do"), "port 81")

	repository.Commit("Slip", map[string]string{"inventories/staging/group_vars/web.yml": "port: 81\nname: a: b\n"})
	p.open(page)
	p.pressAndReload("Sync now")
	p.open("/?environment=staging")
	p.reads("is not in sync", "Slip", "inventories/staging/group_vars/web.yml · line 2")

	p.open("/groups/web?environment=production")
	p.reads("This comes from inventories/production/group_vars/web.yml")
	p.must(expect.Locator(p.role("link", "Edit")).ToHaveCount(0))
	p.press("Release")
	p.press("Release")
	p.sees(p.role("link", "Edit"))
}
