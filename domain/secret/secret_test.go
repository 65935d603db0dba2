package secret_test

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/secret"
)

func unwrap(t *testing.T, master secret.MasterKey, root []byte) *secret.Keys {
	t.Helper()
	keys, err := master.Unwrap(root)
	if err != nil {
		t.Fatal(err)
	}
	return keys
}

func TestSealedContentOpensOnlyWithItsKeyAndLabel(t *testing.T) {
	master := secret.NewMasterKey()
	root := master.NewRoot()
	sealed := unwrap(t, master, root).Seal("a", []byte("hunter2"))
	if got, err := unwrap(t, master, root).Open("a", sealed); string(got) != "hunter2" || bytes.Contains(sealed, got) {
		t.Errorf("sealed as %q, opened as %q (%v)", sealed, got, err)
	}
	if _, err := unwrap(t, master, root).Open("b", sealed); err == nil {
		t.Error("it opened under another label")
	}
	if _, err := unwrap(t, master, master.NewRoot()).Open("a", sealed); err == nil {
		t.Error("it opened with another database's keys")
	}
	if _, err := secret.NewMasterKey().Unwrap(root); !errors.Is(err, secret.ErrWrongKey) {
		t.Errorf("another master key: got %v", err)
	}
}

func TestRotationKeepsValuesAndDigests(t *testing.T) {
	old, next := secret.NewMasterKey(), secret.NewMasterKey()
	before := unwrap(t, old, old.NewRoot())
	after := unwrap(t, next, next.Wrap(before))
	if _, err := after.Open("a", before.Seal("a", nil)); err != nil || before.Digest("x") != after.Digest("x") {
		t.Errorf("digests %s and %s, error %v", before.Digest("x"), after.Digest("x"), err)
	}
	if other := unwrap(t, old, old.NewRoot()); other.Digest("x") == before.Digest("x") || before.Digest("x") == before.Digest("y") {
		t.Error("a digest does not depend on both the database and the value")
	}
}

func TestParseMasterKey(t *testing.T) {
	key := secret.NewMasterKey()
	if got, err := secret.ParseMasterKey(key.Encode() + "\r\n"); got != key {
		t.Errorf("it does not read back: %v", err)
	}
	for _, text := range []string{"", "c2hvcnQ=", "not base64"} {
		if _, err := secret.ParseMasterKey(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestMasker(t *testing.T) {
	const password = `hunter2 it's "é"/x`
	masker := secret.NewMasker([]string{"hunter2", password, "first line\n}\nlast line\n", " "})
	for name, printed := range map[string]string{
		"plain":      password,
		"JSON":       `hunter2 it's \"é\"/x`,
		"ASCII JSON": `hunter2 it's \"\u00e9\"/x`,
		"Python":     `hunter2 it\'s "é"/x`,
		"shell":      `hunter2 it'"'"'s "é"/x`,
		"URL":        "hunter2%20it%27s%20%22%C3%A9%22/x",
		"base64":     base64.StdEncoding.EncodeToString([]byte(password)),
		"hex":        hex.EncodeToString([]byte(password)),
		"one line":   "last line",
	} {
		if got, want := masker.Replace("{ "+printed+" }"), "{ "+document.Mask+" }"; got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func FuzzMaskerInsideBase64(f *testing.F) {
	for _, user := range []string{"a:", "ab:", "abc:"} {
		f.Add(user, "hunter2")
	}
	f.Fuzz(func(t *testing.T, before, password string) {
		printed := base64.StdEncoding.EncodeToString([]byte(before + password + "\n"))
		if len(strings.TrimSpace(password)) >= 4 && !strings.Contains(secret.NewMasker([]string{password}).Replace(printed), document.Mask) {
			t.Errorf("%q shows in %s", password, printed)
		}
	})
}
