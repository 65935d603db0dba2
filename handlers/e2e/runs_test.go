package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/server"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/git/gittest"
	"rollcall/domain/rollout"
)

func TestFromACommitToFactsBehindAJumpHost(t *testing.T) {
	t.Parallel()
	repository, hosts := gittest.New(t), sshtest.Start(t, "app-1", "bastion")
	repository.Commit("Start", map[string]string{"site.yml": "- {hosts: all, gather_subset: ['!all', '!min', platform]}"})
	s := startServer(t, func(config *server.Config) { config.GitPaths = []string{repository.Folder} })
	jump := fmt.Sprintf("127.0.0.1:%d", hosts.Host("bastion").Port)
	s.Apply(hosts.SecretYAML(), documenttest.YAML(document.KindPlaybook, "site", "path: site.yml, git: {url: "+repository.Folder+"}"),
		documenttest.YAML(document.KindNodeSet, "app", "template: {ssh: {jump: '"+jump+"'}}, playbooks: [site], nodes: "+hosts.NodesYAML("app-1")))
	s.RollOut("app", rollout.Succeeded)
	p := signIn(t, s, "admin")

	p.open("/playbooks/site")
	commit := repository.Commit("Tune the workers", map[string]string{"group_vars/all.yml": "workers: 2"})
	p.press("Fetch now")
	p.sees(p.panel("Commit"), commit[:10], "Tune the workers", "overrides variables")
	p.audit()

	var requests atomic.Int64
	halfTyped := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer halfTyped.Close()
	p.open("/playbooks/site/edit")
	p.fill("Repository URL", halfTyped.URL)
	if p.reads("read when you save"); requests.Load() > 0 {
		t.Error("an address was contacted while it was being typed")
	}
	p.fill("Repository URL", repository.Folder)

	p.open("/machines/app-1")
	p.reads("playbooks.site", commit[:10])
	p.follow("Facts")
	p.audit()
	p.fill("Filter facts", "system=linux")
	p.must(expect.Locator(p.panel("Facts")).Not().ToContainText("kernel"))
	p.follow("Linux")
	p.sees(p.row("app-1"), "app")

	p.follow("Jump host keys")
	p.audit()
	p.press("Forget key")
	p.press("Forget host key")
	p.reads("No jump host has been used")
}
