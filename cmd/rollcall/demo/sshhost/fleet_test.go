package sshhost_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"rollcall/cmd/rollcall/demo/sshhost"
	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
)

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func dial(host *sshhost.Host, privateKey, hostKey string) (*ssh.Client, error) {
	pinned, _, _, _, err := ssh.ParseAuthorizedKey([]byte(hostKey))
	if err != nil {
		return nil, err
	}
	return ssh.Dial("tcp", fmt.Sprintf("%s:%d", sshhost.Address, host.Port), &ssh.ClientConfig{
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(must(ssh.ParsePrivateKey([]byte(privateKey))))},
		HostKeyCallback: ssh.FixedHostKey(pinned),
	})
}

func TestCommandsRunInTheHostsFolder(t *testing.T) {
	t.Parallel()
	fleet := sshtest.Start(t, "a")
	client := must(dial(fleet.Host("a"), fleet.PrivateKey, must(fleet.Host("a").Key())))
	defer client.Close()
	session := must(client.NewSession())
	session.Stdin = strings.NewReader("hello")
	err := session.Run("cat > note; exit 3")
	if exit, ok := errors.AsType[*ssh.ExitError](err); !ok || exit.ExitStatus() != 3 {
		t.Errorf("got %v, want exit status 3", err)
	}
	if got := fleet.Read("a", "note"); got != "hello" {
		t.Errorf("the note is %q", got)
	}
}

func TestAnotherKeyIsRefused(t *testing.T) {
	t.Parallel()
	host := sshtest.Start(t, "a").Host("a")
	if _, err := dial(host, sshtest.Start(t).PrivateKey, must(host.Key())); err == nil || !strings.Contains(err.Error(), "unable to authenticate") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestARestartKeepsKeysAndPorts(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	before := must(sshhost.Start(folder, "a"))
	hostKey := must(before.Host("a").Key())
	before.Close()
	after := must(sshhost.Start(folder, "a"))
	defer after.Close()
	client, err := dial(before.Host("a"), before.PrivateKey, hostKey)
	if err != nil {
		t.Fatal(err)
	}
	client.Close()
}
