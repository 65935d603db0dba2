package ansible

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// systemFolders hold programs and their data.
var systemFolders = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"}

// systemSettings is the part of /etc that programs need. The rest may hold the server's own secrets.
var systemSettings = []string{
	"alternatives", "ansible", "ca-certificates", "crypto-policies", "debian_version", "gai.conf", "group", "host.conf", "hosts",
	"krb5.conf", "ld.so.cache", "localtime", "mime.types", "nsswitch.conf", "os-release", "passwd", "pki/ca-trust", "pki/tls/cert.pem",
	"pki/tls/certs", "protocols", "resolv.conf", "services", "ssl/cert.pem", "ssl/certs", "ssl/openssl.cnf",
}

// Contain makes each later run see only its own folders, the system's programs,
// and the shared folders, which it may also write to. hidden is covered even
// where it lies among those. If bubblewrap does not work here, Contain returns
// why, and runs stay as they were.
func (r *Runner) Contain(ctx context.Context, hidden string, shared []string) error {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return errors.New("bwrap is not on the server's PATH; on Linux, install it with: sudo apt-get install bubblewrap (Debian, Ubuntu)")
	}
	// Its own process namespace hides the server's environment and open files, which /proc would show.
	sandbox := []string{bwrap, "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"}
	for _, path := range r.readable() {
		sandbox = append(sandbox, "--ro-bind-try", path, path)
	}
	for _, folder := range shared {
		sandbox = append(sandbox, "--bind", folder, folder)
	}
	sandbox = append(sandbox, "--tmpfs", hidden)
	if said, err := exec.CommandContext(ctx, bwrap, append(sandbox[1:], "/bin/sh", "-c", "exit")...).CombinedOutput(); err != nil {
		return fmt.Errorf("bwrap failed (%w), as it does where a container or the system forbids user namespaces: %s", err, bytes.TrimSpace(said))
	}
	r.sandbox = slices.Clip(sandbox)
	return nil
}

// readable returns the paths that every run may read, none of them within another.
func (r *Runner) readable() []string {
	paths := slices.Clone(systemFolders)
	for _, name := range systemSettings {
		paths = append(paths, "/etc/"+name)
	}
	for _, name := range []string{"roles", "collections", "plugins"} {
		paths = append(paths, filepath.Join(r.getenv("HOME"), ".ansible", name))
	}
	paths = append(paths, filepath.SplitList(joinPaths(r.getenv("ANSIBLE_ROLES_PATH"), r.getenv("ANSIBLE_COLLECTIONS_PATH")))...)
	paths = append(paths, r.getenv("SSL_CERT_FILE"))
	for _, folder := range append(filepath.SplitList(r.getenv("PATH")), ansibleFolders()...) {
		paths = append(paths, installation(filepath.Clean(folder))...)
	}
	slices.Sort(paths)
	var outermost []string
	for _, path := range paths {
		holdsRuns := within(os.TempDir(), path) || within(socketParent, path)
		if filepath.IsAbs(path) && !holdsRuns && !slices.ContainsFunc(outermost, func(outer string) bool { return within(path, outer) }) {
			outermost = append(outermost, path)
		}
	}
	return outermost
}

func within(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// ansibleFolders returns where Ansible and its Python really are, which with pipx is not on PATH.
func ansibleFolders() (folders []string) {
	script, _ := exec.LookPath("ansible-playbook") // Check reports it missing
	file, err := os.Open(script)
	if err != nil {
		return nil
	}
	defer file.Close()
	firstLine, _ := bufio.NewReader(file).ReadString('\n')
	python, _, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(firstLine, "#!")), " ")
	for _, program := range []string{script, python} {
		if target, err := filepath.EvalSymlinks(program); err == nil {
			folders = append(folders, filepath.Dir(program), filepath.Dir(target))
		}
	}
	return folders
}

// installation returns a folder of programs with what they need beside it.
func installation(programs string) []string {
	paths, prefix := []string{programs}, filepath.Dir(programs)
	switch filepath.Base(programs) {
	case "shims": // of pyenv and its like
		return []string{prefix}
	case "bin":
		for _, name := range []string{"lib", "lib64", "libexec", "ssl", "pyvenv.cfg"} {
			paths = append(paths, filepath.Join(prefix, name))
		}
	}
	return paths
}

// contained returns a command within the sandbox, if there is one, with further options of bwrap.
func (s *stage) contained(options, command []string) []string {
	if s.sandbox == nil {
		return command
	}
	inventoryDir := filepath.Dir(s.inventoryLink)
	return slices.Concat(s.sandbox, []string{
		"--bind", s.folder, s.folder,
		"--bind", s.sockets, s.sockets,
		"--bind", inventoryDir, inventoryDir,
		// A later start mounts from here, so no earlier one may put a link in its place.
		"--ro-bind", s.path(mountsFolder), s.path(mountsFolder),
		"--chdir", s.project.folder,
	}, options, []string{"--"}, command)
}
