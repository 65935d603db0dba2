package main

import (
	"bufio"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/git/gittest"
)

// shopDocuments is the rollcall.yaml of the import guide. It says nothing of what to watch, or of who reads whom.
const shopDocuments = `apiVersion: rollcall/v1
kind: Playbook
metadata: {name: site}
spec:
  git: {url: %q}
  path: site.yml
  vaultSecret: vault
---
apiVersion: rollcall/v1
kind: NodeSet
metadata: {name: inventory}
spec:
  template:
    ssh: {keySecret: fleet-key}
  playbooks: [site]
`

// shop is testdata/shop twice over. The two repositories differ only in their hosts' SSH ports.
type shop struct {
	t          *testing.T
	bare, ours shopSide
	api        *servertest.Client
	// texts are the repository's files, with vault files in the clear.
	texts map[string]string
	// folder has what is kept out of Git, and environ chooses the version of Ansible.
	folder  string
	environ []string
}

type shopSide struct {
	*sshtest.Fleet
	t          *testing.T
	repository *gittest.Repository
}

type hostFile struct {
	Text string
	Mode fs.FileMode
}

func openShop(t *testing.T, path string) *shop {
	side := func() shopSide {
		return shopSide{sshtest.Start(t, "db-1", "lb-1", "stage-1", "web-1", "web-2", "web-3"), t, gittest.New(t)}
	}
	s := &shop{t: t, bare: side(), ours: side(), texts: map[string]string{}, folder: t.TempDir()}
	s.environ = append(os.Environ(), "PATH="+s.folder+":"+path, "LC_ALL=C.UTF-8", "ROLLCALL_TOKEN="+servertest.AdminToken)
	self, err := os.Executable()
	s.must(err)
	s.must(os.Symlink(self, s.path("rollcall"))) // see TestMain
	for name, content := range map[string]string{
		"key": s.bare.PrivateKey, "password": "open sesame", "rollcall.yaml": fmt.Sprintf(shopDocuments, s.ours.repository.Folder),
		"secrets.yaml": s.ours.SecretYAML() + "---\n" + documenttest.YAML(document.KindSecret, "vault", "values: {password: open sesame}"),
	} {
		s.must(os.WriteFile(s.path(name), []byte(content), 0o600))
	}
	version, _, _ := strings.Cut(s.run(s.folder, "ansible-playbook", "--version"), "\n")
	t.Log(version)

	files := map[string]string{}
	for name, file := range filesUnder(t, "testdata/shop") {
		files[name] = file.Text
	}
	s.commit("Configure the shop", files)
	s.serve()
	s.rollcall("", "apply", "-f", s.path("secrets.yaml"))
	return s
}

func (s *shop) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *shop) path(name string) string { return filepath.Join(s.folder, name) }

// command goes through env, which finds the program on the shop's PATH.
func (s *shop) command(folder string, arguments ...string) *exec.Cmd {
	command := exec.CommandContext(s.t.Context(), "env", arguments...)
	command.Dir, command.Env = folder, s.environ
	return command
}

func (s *shop) run(folder string, arguments ...string) string {
	s.t.Helper()
	output, err := s.command(folder, arguments...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", strings.Join(arguments, " "), err, output)
	}
	return string(output)
}

// serve starts a process, since a server takes its Ansible from PATH.
func (s *shop) serve() {
	server := s.command(s.folder, "ROLLCALL_ADMIN_TOKEN="+servertest.AdminToken,
		"rollcall", "serve", "--data", s.t.TempDir(), "--listen", "127.0.0.1:0", "--allow-git-path", s.ours.repository.Folder)
	server.Cancel = func() error { return server.Process.Signal(os.Interrupt) }
	output, err := server.StdoutPipe()
	s.must(err)
	s.must(server.Start())
	s.t.Cleanup(func() { _ = server.Wait() }) // it ends with the test's context
	greeting, err := bufio.NewReader(output).ReadString('\n')
	s.must(err)
	s.api = &servertest.Client{T: s.t, BaseURL: regexp.MustCompile(`http://\S+`).FindString(greeting), Token: servertest.AdminToken}
}

func (s *shop) rollcall(environment string, arguments ...string) {
	s.t.Helper()
	s.run(s.ours.repository.Folder, append([]string{"ROLLCALL_URL=" + s.api.BaseURL, "ROLLCALL_ENVIRONMENT=" + environment, "rollcall"}, arguments...)...)
}

func (s *shop) importInventory(environment string) {
	s.t.Helper()
	s.rollcall(environment, "apply", "-f", "inventories/"+environment, "-f", s.path("rollcall.yaml"), "--vault-password-file", s.path("password"))
}

// play runs bare Ansible on a whole environment.
func (s *shop) play(environment string, options ...string) {
	s.t.Helper()
	s.run(s.bare.repository.Folder, append([]string{
		"ANSIBLE_HOME=" + s.folder, "ANSIBLE_SSH_CONTROL_PATH_DIR=" + s.folder,
		"ANSIBLE_SSH_ARGS=-F /dev/null -o ControlMaster=auto -o ControlPersist=60s -o UserKnownHostsFile=/dev/null -o StrictHostKeyChecking=no",
		"ansible-playbook", "-i", "inventories/" + environment, "site.yml", "--private-key", s.path("key"), "--vault-password-file", s.path("password"),
	}, options...)...)
}

// commit writes files to both repositories. It encrypts those named vault.yml, and fills in each PORT_OF_host.
func (s *shop) commit(subject string, texts map[string]string) {
	maps.Copy(s.texts, texts)
	for name, text := range texts {
		if filepath.Base(name) == "vault.yml" {
			s.must(os.WriteFile(s.path("vault.yml"), []byte(text), 0o600))
			s.run(s.folder, "ansible-vault", "encrypt", "--vault-password-file", "password", "vault.yml")
			encrypted, err := os.ReadFile(s.path("vault.yml"))
			s.must(err)
			texts[name] = string(encrypted)
		}
	}
	for _, side := range []shopSide{s.bare, s.ours} {
		files := maps.Clone(texts)
		for name := range files {
			for _, host := range side.Hosts() {
				files[name] = strings.ReplaceAll(files[name], "PORT_OF_"+host.Name, strconv.Itoa(host.Port))
			}
		}
		side.repository.Commit(subject, files)
	}
}

// files returns those of every host, by "host/path".
func (s shopSide) files() map[string]hostFile {
	files := map[string]hostFile{}
	for _, host := range s.Hosts() {
		for name, file := range filesUnder(s.t, host.Folder) {
			if !strings.HasPrefix(name, ".rpmdb/") { // which gathering facts makes, where Debian's rpm is installed
				files[host.Name+"/"+name] = file
			}
		}
	}
	return files
}

func (s shopSide) has(text string) bool {
	for _, file := range s.files() {
		if strings.Contains(file.Text, text) {
			return true
		}
	}
	return false
}

func filesUnder(t *testing.T, folder string) map[string]hostFile {
	files, tree := map[string]hostFile{}, os.DirFS(folder)
	if err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, err := fs.ReadFile(tree, path)
		files[path] = hostFile{string(content), info.Mode()}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return files
}
