package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost"
	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/driver/git/gittest"
)

func TestTheImportGuideLeadsToARolloutOfOneHost(t *testing.T) {
	t.Parallel()
	guide, err := os.ReadFile("../../docs/import.md")
	if err != nil {
		t.Fatal(err)
	}
	var commands []string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		commands = append(commands, block[1])
	}
	hosts, repository := sshtest.Start(t, "web-1", "web-2"), gittest.New(t)
	repository.Commit("Start", map[string]string{
		"site.yml":                 "- {hosts: web, gather_facts: false, roles: [web]}\n",
		"roles/web/tasks/main.yml": "- raw: echo {{ http_port }} > port\n",
		"inventories/production/hosts": fmt.Sprintf("[web]\nweb-1:%d\nweb-2:%d\n[web:vars]\nansible_host=%s\n",
			hosts.Host("web-1").Port, hosts.Host("web-2").Port, sshhost.Address),
		"inventories/production/group_vars/web.yml": "http_port: 80\n",
	})
	s := &session{Server: servertest.Start(t, func(config *server.Config) { config.GitPaths = []string{repository.Folder} }), folder: t.TempDir()}
	s.write("key", hosts.PrivateKey)
	self, err := os.Executable()
	if err == nil {
		err = os.Symlink(self, filepath.Join(s.folder, "rollcall")) // see TestMain
	}
	if err != nil {
		t.Fatal(err)
	}

	shell := exec.CommandContext(t.Context(), "sh", "-euxc", strings.Join(commands, ""))
	shell.Dir, shell.Env = repository.Folder, append(os.Environ(),
		"PATH="+s.folder+":"+os.Getenv("PATH"), "ROLLCALL_URL="+s.BaseURL, "ROLLCALL_TOKEN="+servertest.AdminToken,
		"REPOSITORY="+repository.Folder, "KEY="+filepath.Join(s.folder, "key"), "ANSIBLE_HOME="+t.TempDir(), "LC_ALL=C.UTF-8")
	output, err := shell.CombinedOutput()
	if err != nil || !strings.Contains(string(output), `"http_port": 8081`) || strings.Count(string(output), "warning:") != 1 {
		t.Fatalf("%v; want a warning only from the export, and the new port from the inventory script, in:\n%s", err, output)
	}
	if one, two := hosts.Read("web-1", "port"), hosts.Read("web-2", "port"); one != "8081\n" || two != "" {
		t.Errorf("web-1 has %q and web-2 %q; want only web-1 to have run:\n%s", one, two, output)
	}
}
