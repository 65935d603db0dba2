package sshkey_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/domain/internal/sshkey"
)

func generate(t *testing.T, passphrase string, options ...string) (private, public string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "key")
	if output, err := exec.Command("ssh-keygen", append([]string{"-q", "-a", "1", "-C", "", "-f", file, "-N", passphrase}, options...)...).CombinedOutput(); err != nil {
		t.Fatal(err, string(output))
	}
	key, err := os.ReadFile(file)
	half, errPublic := os.ReadFile(file + ".pub")
	if err := errors.Join(err, errPublic); err != nil {
		t.Fatal(err)
	}
	return string(key), strings.TrimSpace(string(half))
}

func TestSSHReadsWhatIsOpened(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"-t ed25519", "-t ecdsa", "-t rsa -b 1024", "-t rsa -b 1024 -m PEM", "-t ecdsa -m PEM"} {
		for _, passphrase := range []string{"", " open sesame "} {
			key, public := generate(t, passphrase, strings.Fields(kind)...)
			opened, err := sshkey.Open("\uFEFF"+strings.ReplaceAll(strings.TrimSpace(key), "\n", "\r\n"), passphrase+"\n")
			file := filepath.Join(t.TempDir(), "key")
			if err := errors.Join(err, os.WriteFile(file, []byte(opened), 0o600)); err != nil {
				t.Fatalf("%s with %q: %v", kind, passphrase, err)
			}
			if got, err := exec.Command("ssh-keygen", "-y", "-P", "", "-f", file).CombinedOutput(); strings.TrimSpace(string(got)) != public {
				t.Errorf("%s with %q is read as %s, %v", kind, passphrase, got, err)
			}
		}
	}
}

func TestEachMistakeIsNamed(t *testing.T) {
	t.Parallel()
	plain, public := generate(t, "", "-t", "ed25519")
	locked, _ := generate(t, "open sesame", "-t", "ed25519")
	pkcs8, _ := generate(t, "open sesame", "-t", "ecdsa", "-m", "PKCS8")
	for i, test := range []struct {
		key, passphrase string
		want            error
	}{
		{public, "", sshkey.ErrPublic},
		{"---- BEGIN SSH2 PUBLIC KEY ----\nAAAA", "", sshkey.ErrPublic},
		{"PuTTY-User-Key-File-3: ssh-ed25519\n", "", sshkey.ErrPuTTY},
		{"", "", sshkey.ErrNoKey},
		{"~/.ssh/id_ed25519", "", sshkey.ErrNoKey},
		{"the key:\n" + plain, "", sshkey.ErrNoKey},
		{strings.ReplaceAll(plain, "\n", " "), "", sshkey.ErrNoKey},
		{plain[:len(plain)/2], "", sshkey.ErrNoKey},
		{locked, "", sshkey.ErrLocked},
		{locked, "guess", sshkey.ErrPassphrase},
		{pkcs8, "open sesame", sshkey.ErrCipher},
	} {
		if _, err := sshkey.Open(test.key, test.passphrase); !errors.Is(err, test.want) {
			t.Errorf("case %d: got %v, want %v", i, err, test.want)
		}
	}
}
