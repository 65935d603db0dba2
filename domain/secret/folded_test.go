package secret_test

import (
	"crypto/rand"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"rollcall/domain/secret"
)

// Each text in the file was written by PyYAML or libyaml, by Python's difflib or base64, or by several of them in turn.
// Hidden has parts of the secrets that occur nowhere else.
func TestAFoldedValueIsMasked(t *testing.T) {
	t.Parallel()
	var cases []struct{ Secrets, Texts, Hidden []string }
	content, err := os.ReadFile("testdata/folded.json")
	if err == nil {
		err = json.Unmarshal(content, &cases)
	}
	if err != nil || len(cases) == 0 {
		t.Fatal(err)
	}
	for _, test := range cases {
		masker := secret.Hiding(test.Secrets)
		for _, text := range test.Texts {
			masked := masker.Replace(text)
			for _, part := range test.Hidden {
				if strings.Contains(masked, part) {
					t.Errorf("%q shows in:\n%s", part, masked)
				}
			}
			if strings.Count(masked, "port") != strings.Count(text, "port") || strings.Count(masked, "\n") != strings.Count(text, "\n") {
				t.Errorf("too much is masked in:\n%s", masked)
			}
		}
	}
}

func TestMaskingLeavesWhatOnlyResemblesASecret(t *testing.T) {
	t.Parallel()
	masker := secret.Hiding([]string{"test", "postgres://app:pw@db.example.test/app", "made for Debian alone", "abc", `"quoted"`})
	for text, want := range map[string]string{
		"a late start\nlate\nstart":                    "a late start\nlate\nstart",
		"user: postgres\nhost: db.example\n":           "user: postgres\nhost: db.example\n",
		"failed: postgres://app:pw@db.example.test/a…": "failed: ********…",
		"Debian":                  "Debian",
		`a test, 'abc', "quoted"`: `a ********, '********', ********`,
	} {
		if got := masker.Replace(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func FuzzAFoldedValueIsMasked(f *testing.F) {
	f.Add(`it's a "long\n" value`, uint8(2))
	f.Fuzz(func(t *testing.T, value string, indent uint8) {
		value = "zqfirst " + value + " zqlast"
		text := "--- before\n-key: " + strings.ReplaceAll(strings.ReplaceAll(value, "\n", " "), " ", "\n-"+strings.Repeat(" ", int(indent%9))) + "\n+key: new\n"
		if masked := secret.Hiding([]string{value}).Replace(text); strings.Contains(masked, "zqfirst") || strings.Contains(masked, "zqlast") {
			t.Errorf("%q shows in %q", value, masked)
		}
	})
}

func BenchmarkMaskingADiff(b *testing.B) {
	var secrets []string
	for range 200 {
		secrets = append(secrets, rand.Text()+" "+rand.Text())
	}
	masker, diff := secret.Hiding(secrets), strings.Repeat("-listen_address: 192.0.2.1\n+listen_address: 192.0.2.2\n workers: 4\n", 20)
	b.SetBytes(int64(len(diff)))
	for b.Loop() {
		masker.Replace(diff)
	}
}
