package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/rollout"
)

func TestSearchFindsEveryName(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	applyFile(s, "shop.yaml")
	var vars []string
	for i := range 52 {
		vars = append(vars, fmt.Sprintf("quota_%d: 1", i+1))
	}
	s.Apply(documenttest.YAML(document.KindNodeSet, "mail", `nodes: {
		mx-10: {}, mx-2: {address: 198.51.100.2, hostName: postbox.example.test, groups: [relays], vars: {`+strings.Join(vars, ", ")+`},
			networks: [{name: ctlplane, subnet: main, address: 192.0.2.88}]}}`))
	s.Do("PUT /machines/mx-2/hold", `{"reason": "a disk is failing"}`).Want(http.StatusNoContent)
	addUser(s, "night-shift", "viewer")
	p := signIn(t, s, "admin")
	box := p.role("search", "Everything")
	for text, want := range map[string][]string{
		"relays": {"group in mail"}, "postbox": {"mx-2", "postbox.example.test"}, "night": {"night-shift", "user"},
		"timezone": {"variable in db, web"}, "192.0.2.88": {"mx-2", "192.0.2.88 (ctlplane)", "On hold"},
	} {
		p.fill("Search everything", text)
		p.sees(box.Locator(".results"), want...)
	}
	p.fill("Search everything", "relays")
	p.keys("Enter")
	p.sees(p.role("table", "Machines"), "mx-2")

	p.open("/search?q=quota")
	p.follow("All 52 variables")
	p.sees(p.panel("52 variables"), "quota_50", "50 of 52")
	p.follow("Next page")
	p.follow("quota_52 variable in mail")
	p.sees(p.role("table", "Machines"), "mx-2")

	p.resize(phone)
	p.open("/machines?q=192.0.2.88")
	p.sees(p.row("mx-2"), "192.0.2.88 (ctlplane)", "On hold")
	p.open("/machines?q=set:mail")
	download, err := p.page.ExpectDownload(func() error { return p.role("link", "Export CSV").Click() })
	p.must(err)
	path, err := download.Path()
	p.must(err)
	sheet, err := os.ReadFile(path)
	p.must(err)
	if want := "up to date,leased addresses,on hold\nmx-2,mail,198.51.100.2,new,false,192.0.2.88 (ctlplane),On hold by admin. a disk is failing\nmx-10,"; !strings.Contains(string(sheet), want) {
		t.Errorf("the export is\n%s", sheet)
	}
	p.open("/audit?q=hold")
	p.sees(p.row("hold machine"), "NodeSet mail")
}

func TestAnUnreachableMachineSaysWhyAndCanBeTested(t *testing.T) {
	t.Parallel()
	s, hosts := startServer(t), sshtest.Start(t, "web-1")
	// This port hangs up on everyone.
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for connection, err := listener.Accept(); err == nil; connection, err = listener.Accept() {
			connection.Close()
		}
	}()
	at := func(port int) string {
		return documenttest.YAML(document.KindNodeSet, "web", fmt.Sprintf("nodes: {web-1: {address: 127.0.0.1, ssh: {port: %d, keySecret: fleet-key}}}", port))
	}
	s.Apply(hosts.SecretYAML(), at(listener.Addr().(*net.TCPAddr).Port))
	p := signIn(t, s, "admin")
	p.open("/nodesets/web")
	p.press("Test connection")
	p.press("Test 1 machine")
	s.Await("web", 1, rollout.Failed)

	s.Apply(at(hosts.Host("web-1").Port))
	p.open("/machines/web-1")
	p.reads("could not reach it at 127.0.0.1", "Connection")
	p.sees(p.page.Locator(".message"), "ssh")
	p.audit()
	p.press("Test connection")
	p.press("Test 1 machine")
	s.Await("web", 2, rollout.Succeeded)
	p.open("/machines/web-1")
	p.reads("Reachable")
	p.must(expect.Locator(p.page.Locator(".message")).ToHaveCount(0))
}
