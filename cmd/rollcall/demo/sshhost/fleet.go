// Package sshhost runs SSH hosts on loopback, inside this process, for the demo and for tests.
//
// They are no sandbox: commands act on this machine, as the user of this process.
package sshhost

import (
	"crypto/ed25519"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
)

// KeySecret is the name of the Secret that Fleet.SecretYAML returns.
const KeySecret = "fleet-key"

// Fleet is hosts that accept one key.
type Fleet struct {
	// PrivateKey signs in to every host, under any user name.
	PrivateKey string
	// Environment has further variables for commands. Set it before the first.
	Environment []string

	folder    string
	clientKey ssh.PublicKey
	mutex     sync.Mutex
	hosts     []*Host
}

// Start starts a host for each name. The folder keeps their files, keys and
// ports, so that the next start finds the same hosts.
func Start(folder string, names ...string) (*Fleet, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	signer, text, err := loadKey(filepath.Join(folder, ".state", "client"))
	if err != nil {
		return nil, fmt.Errorf("load the hosts' key: %w", err)
	}
	fleet := &Fleet{PrivateKey: text, folder: folder, clientKey: signer.PublicKey()}
	for _, name := range names {
		if _, err := fleet.Add(name); err != nil {
			fleet.Close()
			return nil, err
		}
	}
	return fleet, nil
}

// Add starts one more host.
func (f *Fleet) Add(name string) (*Host, error) {
	host := &Host{Name: name, Folder: filepath.Join(f.folder, name), fleet: f, state: filepath.Join(f.folder, ".state", "hosts", name)}
	if err := host.start(); err != nil {
		return nil, fmt.Errorf("start host %s: %w", name, err)
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.hosts = append(f.hosts, host)
	return host, nil
}

// Hosts returns the hosts in the order of their start.
func (f *Fleet) Hosts() []*Host {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return slices.Clip(f.hosts)
}

// Host returns the host of a name, or nil.
func (f *Fleet) Host(name string) *Host {
	for _, host := range f.Hosts() {
		if host.Name == name {
			return host
		}
	}
	return nil
}

// Close stops the hosts and the commands that they are running.
func (f *Fleet) Close() {
	for _, host := range f.Hosts() {
		host.stop()
	}
}

// SecretYAML returns a Secret document, named KeySecret, with the private key.
func (f *Fleet) SecretYAML() string {
	return fmt.Sprintf("apiVersion: rollcall/v1\nkind: Secret\nmetadata: {name: %s}\nspec: {values: {privateKey: %s}}\n", KeySecret, quote(f.PrivateKey))
}

// NodesYAML returns a node set's nodes, on one line: the hosts named, or else all.
func (f *Fleet) NodesYAML(names ...string) string {
	if len(names) == 0 {
		for _, host := range f.Hosts() {
			names = append(names, host.Name)
		}
	}
	nodes := make([]string, len(names))
	for i, name := range names {
		nodes[i] = quote(name) + ": " + f.Host(name).NodeYAML()
	}
	return "{" + strings.Join(nodes, ", ") + "}"
}

// NodeYAML returns the host as a node, on one line. Its variable host_dir is the
// host's folder. Further variables are written "name: value".
func (h *Host) NodeYAML(vars ...string) string {
	// Ansible expands ~ by user name, so by default all hosts would share a temporary folder.
	own := []string{"host_dir: " + quote(h.Folder), "ansible_remote_tmp: " + quote(filepath.Join(h.state, "tmp"))}
	// Discovery takes time, and can pick a version manager's stub.
	own = append(own, `ansible_python_interpreter: "{{ ansible_playbook_python }}"`)
	return fmt.Sprintf("{address: %s, ssh: {port: %d, keySecret: %s}, vars: {%s}}", Address, h.Port, KeySecret, strings.Join(append(own, vars...), ", "))
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted)
}

// loadKey reads a private key, which it first creates if there is none.
func loadKey(path string) (ssh.Signer, string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		text, err = createKey(path)
	}
	if err != nil {
		return nil, "", err
	}
	signer, err := ssh.ParsePrivateKey(text)
	return signer, string(text), err
}

func createKey(path string) ([]byte, error) {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		return nil, err
	}
	text := pem.EncodeToMemory(block)
	return text, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, text, 0o600))
}
