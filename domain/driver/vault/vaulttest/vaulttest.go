// Package vaulttest gives tests a real Vault, in its development mode.
package vaulttest

import (
	"bufio"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/vault/api"
)

// RootToken may do everything.
const RootToken = "test-root-token"

// Vault serves HTTPS on loopback, with a key-value engine at secret. Its client is root.
type Vault struct {
	*api.Client
	// Authority is the certificate to trust.
	Authority string
	// Stop ends it before its test does.
	Stop func()
	t    testing.TB
}

// Start returns once it is unsealed.
func Start(t testing.TB) *Vault {
	t.Helper()
	v, folder := &Vault{t: t}, t.TempDir()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	v.check(err)
	address := listener.Addr().String()
	v.check(listener.Close())

	server := exec.Command("vault", "server", "-dev-tls", "-dev-tls-cert-dir="+folder, "-dev-no-store-token",
		"-dev-listen-address="+address, "-dev-root-token-id="+RootToken, "-log-level=error")
	server.Env = []string{"HOME=" + folder, "PATH=" + os.Getenv("PATH")}
	output, err := server.StdoutPipe()
	v.check(err)
	server.Stderr = server.Stdout
	v.check(server.Start())
	v.Stop = sync.OnceFunc(func() {
		_ = server.Process.Kill() // it keeps nothing
		_ = server.Wait()
	})
	t.Cleanup(v.Stop)
	var said strings.Builder
	for lines := bufio.NewScanner(output); !strings.Contains(said.String(), "Root Token"); said.WriteString(lines.Text() + "\n") {
		if !lines.Scan() {
			t.Fatalf("vault did not start:\n%s", &said)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, output) }()

	authority, err := os.ReadFile(filepath.Join(folder, "vault-ca.pem"))
	v.check(err)
	config := api.DefaultConfig()
	config.Address, v.Authority = "https://"+address, string(authority)
	v.check(config.ConfigureTLS(&api.TLSConfig{CACertBytes: authority}))
	v.Client, err = api.NewClient(config)
	v.check(err)
	v.SetToken(RootToken)
	return v
}

// Write writes to a path, and returns Vault's answer, which may be nil.
func (v *Vault) Write(path string, data map[string]any) *api.Secret {
	v.t.Helper()
	answer, err := v.Logical().WriteWithContext(v.t.Context(), path, data)
	v.check(err)
	return answer
}

// Put adds a version of a secret.
func (v *Vault) Put(path string, values map[string]any) {
	v.t.Helper()
	v.Write("secret/data/"+path, map[string]any{"data": values})
}

func (v *Vault) check(err error) {
	v.t.Helper()
	if err != nil {
		v.t.Fatal(err)
	}
}
