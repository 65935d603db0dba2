// Package texts has the few things that several rooms do with strings.
package texts

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

// Printable makes a host's output text that any database takes.
func Printable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// Hash returns a text's SHA-256, in hexadecimal.
func Hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// AppendNew appends those that the list lacks.
func AppendNew(list []string, more ...string) []string {
	for _, text := range more {
		if !slices.Contains(list, text) {
			list = append(list, text)
		}
	}
	return list
}
