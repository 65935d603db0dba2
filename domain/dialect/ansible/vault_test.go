package ansible

import (
	"encoding/hex"
	"errors"
	"strings"
	"testing"
)

// What is encrypted opens again. Once damaged, it is refused or still opens as the same text.
func FuzzVault(f *testing.F) {
	f.Add("token: sesame\n", uint16(0), uint8(0), "\r\n ")
	f.Add("exactly 16 bytes", uint16(258), uint8(66), "0a")
	f.Add("", uint16(260), uint8(4), "3030")
	f.Add("é\x10", uint16(128), uint8(2), hex.EncodeToString([]byte("\n\n")))
	f.Fuzz(func(t *testing.T, text string, at uint16, removed uint8, inserted string) {
		const header = vaultMarker + ";1.2;AES256;production"
		v := vault{password: "open", saltKeys: map[string][]byte{"open": []byte("saves deriving one")}}
		sealed, err := v.encrypt(header, "token", text)
		if err != nil {
			t.Fatal(err)
		}
		if gotHeader, got, err := v.open(sealed); err != nil || gotHeader != header || string(got) != text {
			t.Fatalf("%q opens as %q under %q (%v)", text, got, gotHeader, err)
		}
		body := strings.Join(strings.Fields(strings.TrimPrefix(sealed, header)), "")
		from := int(at) % len(body)
		damaged := header + "\n" + body[:from] + inserted + body[min(from+int(removed), len(body)):]
		_, got, err := v.open(damaged)
		if !errors.Is(err, errVaultDamaged) && !errors.Is(err, errVaultPassword) && (err != nil || string(got) != text) {
			t.Errorf("%q opens as %q (%v), want %q or a refusal", damaged, got, err, text)
		}
	})
}
