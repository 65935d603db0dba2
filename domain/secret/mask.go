package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"

	"rollcall/domain/document"
	"rollcall/domain/value"
)

// shortestFragment keeps a stray line or encoding, such as "}", from being masked everywhere.
const shortestFragment = 4

// NewMasker returns a replacer that hides secrets: whole, line by line, and as
// JSON, Python, base64, hex, URLs and shells encode them. That is best effort, since
// a playbook can encode a value in any other way.
func NewMasker(secrets []string) *strings.Replacer {
	var patterns []string
	for _, secret := range secrets {
		if strings.TrimSpace(secret) == "" {
			continue
		}
		patterns = append(patterns, secret)
		fragments := encodings(secret)
		for line := range strings.Lines(secret) {
			fragments = append(append(fragments, strings.TrimSpace(line)), encodings(strings.TrimSpace(line))...)
		}
		patterns = append(patterns, slices.DeleteFunc(fragments, func(fragment string) bool { return len(fragment) < shortestFragment })...)
	}
	// The replacer takes the first that matches, and a secret may start with another.
	slices.SortFunc(patterns, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	var pairs []string
	for _, pattern := range slices.Compact(patterns) {
		pairs = append(pairs, pattern, document.Mask)
	}
	return strings.NewReplacer(pairs...)
}

func encodings(secret string) []string {
	asJSON, percent := inJSON(secret), strings.ReplaceAll(url.QueryEscape(secret), "+", "%20")
	quoted := []string{
		asJSON, inASCII(asJSON),
		strings.ReplaceAll(asJSON, `\"`, `"`), // Python's repr, in either kind of quotes
		strings.NewReplacer(`\"`, `"`, `'`, `\'`).Replace(asJSON),
		strings.ReplaceAll(secret, "'", `'"'"'`), strings.ReplaceAll(secret, "'", `'\''`), strings.ReplaceAll(secret, "'", "''"),
	}
	forms := append(inBase64(secret), hex.EncodeToString([]byte(secret)), url.QueryEscape(secret), percent, strings.ReplaceAll(percent, "%2F", "/"))
	for _, form := range quoted {
		forms = append(forms, form, inJSON(form)) // a task's result is often JSON around one of these
	}
	return forms
}

func inJSON(text string) string {
	quoted := value.String(text).AppendJSON(nil)
	return string(quoted[1 : len(quoted)-1])
}

// inASCII escapes as Python's JSON does by default.
func inASCII(text string) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < 0x80 {
			escaped.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}

// inBase64 returns the secret's own encoding, and the characters that it alone
// determines at each of the three offsets that it can have in a longer text.
func inBase64(secret string) []string {
	var forms []string
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		forms = append(forms, encoding.EncodeToString([]byte(secret)))
		for offset := range 3 {
			shifted := encoding.EncodeToString(append(make([]byte, offset), secret...))
			if first, end := (offset*8+5)/6, (offset+len(secret))*8/6; first < end {
				forms = append(forms, shifted[first:end])
			}
		}
	}
	return forms
}
