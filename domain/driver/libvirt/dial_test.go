//go:build linux

package libvirt_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"rollcall/domain/document"
	"rollcall/domain/driver/libvirt/libvirttest"
	"rollcall/domain/pool"
)

func read(t *testing.T, file string) string {
	t.Helper()
	content, err := os.ReadFile(file)
	must(t, err)
	return string(content)
}

func newKey(t *testing.T, passphrase string) (private, public string) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte(passphrase))
	}
	must(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	must(t, err)
	return string(pem.EncodeToMemory(block)), string(ssh.MarshalAuthorizedKey(signer.PublicKey()))
}

// startSSHD lets a key in as "user" on port 2222, and returns the host key.
func startSSHD(t *testing.T, authorized string) string {
	t.Helper()
	folder := t.TempDir()
	private, public := newKey(t, "")
	config := fmt.Sprintf("ListenAddress 127.0.0.1:2222\nHostKey %[1]s/key\nAuthorizedKeysFile %[1]s/authorized\nStrictModes no\nPidFile none\n", folder)
	for name, content := range map[string]string{"key": private, "authorized": authorized, "config": config} {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	program, err := exec.LookPath("sshd")
	must(t, err)
	// As root, it would switch to accounts that do not exist here.
	sshd := exec.CommandContext(t.Context(), "unshare", "--map-user=1000", "--map-group=1000", program, "-D", "-f", filepath.Join(folder, "config"))
	must(t, sshd.Start())
	t.Cleanup(func() { _ = sshd.Wait() })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", "127.0.0.1:2222")
		if err == nil || time.Now().After(deadline) {
			must(t, err)
			must(t, conn.Close())
			return public
		}
	}
}

func TestEachTransportBuildsAndVerifiesItsPeer(t *testing.T) {
	t.Parallel()
	private, public := newKey(t, "open sesame")
	strangerPrivate, strangerPublic := newKey(t, "")
	hostKey, authority := startSSHD(t, public), read(t, libvirttest.AuthorityFile)
	overSSH := func(query, hostKey string) document.Libvirt {
		return document.Libvirt{Hypervisor: document.Hypervisor{URI: "qemu+ssh://user@127.0.0.1:2222/system" + query, HostKey: hostKey}}
	}
	overTLS := func(authority string) document.Libvirt {
		return document.Libvirt{Hypervisor: document.Hypervisor{URI: "qemu+tls://127.0.0.1/system"}, CABundle: authority}
	}
	key := map[string]string{"privateKey": private, "passphrase": "open sesame"}
	client := map[string]string{"certificate": read(t, libvirttest.ClientCertificateFile), "privateKey": read(t, libvirttest.ClientKeyFile)}
	noClient := map[string]string{"certificate": authority, "privateKey": read(t, libvirttest.AuthorityKeyFile)}
	for name, test := range map[string]struct {
		settings document.Libvirt
		secret   map[string]string
		refusal  string
		away     bool
	}{
		"SSH":                 {settings: overSSH("", "[127.0.0.1]:2222 "+hostKey), secret: key},
		"another host key":    {settings: overSSH("", strangerPublic), secret: key, refusal: "which is not its hostKey"},
		"a stranger's key":    {settings: overSSH("", hostKey), secret: map[string]string{"privateKey": strangerPrivate}, refusal: "unable to authenticate"},
		"no passphrase":       {settings: overSSH("", hostKey), secret: map[string]string{"privateKey": private}, refusal: "its passphrase"},
		"no daemon there":     {settings: overSSH("?socket=/run/none", hostKey), secret: key, refusal: "check that libvirtd runs", away: true},
		"TLS":                 {settings: overTLS(authority), secret: client},
		"unknown authority":   {settings: overTLS(""), secret: client, refusal: "libvirt.caBundle"},
		"no client's":         {settings: overTLS(authority), secret: noClient, refusal: "does not accept the Secret's certificate"},
		"a socket of nothing": {settings: document.Libvirt{Hypervisor: document.Hypervisor{URI: "qemu:///system?socket=/run/none"}}, refusal: "/run/none", away: true},
	} {
		t.Run(name, func(t *testing.T) {
			l := start(t)
			spec := l.spec()
			provider, err := l.connect(name, test.settings, test.secret)
			if err == nil {
				err = provider.Create(t.Context(), spec)
			}
			if test.refusal != "" {
				if wantError(t, err, test.refusal); pool.IsAway(err) != test.away {
					t.Errorf("%v: away is %t, want %t", err, !test.away, test.away)
				}
				return
			}
			must(t, err)
			_, err = provider.AwaitGuest(t.Context(), spec)
			must(t, err)
			must(t, provider.Destroy(t.Context(), spec))
		})
	}
}

// It is not parallel, since it stops the daemon.
func TestADaemonThatRestartsIsAwayMeanwhile(t *testing.T) {
	l := start(t)
	provider, spec := l.Connect(t.Name()), l.spec()
	spec.Class.Template = l.silentImage()
	must(t, provider.Create(t.Context(), spec))
	awaited := make(chan error)
	go func() {
		_, err := provider.AwaitGuest(t.Context(), spec)
		awaited <- err
	}()
	l.awaitConsole(provider, spec)
	resume := l.Stop()
	_, listed := provider.List(t.Context(), nil)
	for what, err := range map[string]error{"a call under way": <-awaited, "a new call": listed} {
		if !pool.IsAway(err) {
			t.Errorf("%s gave %v, which is not marked as away", what, err)
		}
	}
	resume()
	vms, err := provider.List(t.Context(), nil)
	if must(t, err); len(vms) != 1 || vms[0].Trouble != "" {
		t.Errorf("afterwards the list is %+v, want the VM still running", vms)
	}
	must(t, provider.Destroy(t.Context(), spec))
}
