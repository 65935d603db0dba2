// Package natural sorts text as people do: web-2 before web-10, and addresses by number.
//
// It is for what people read. Inventories, batches and fingerprints go by bytes, which no release may change.
package natural

import (
	"encoding/hex"
	"net/netip"
	"slices"
	"strings"
)

// tie sorts before any printable character. What follows it tells apart texts such as web-1 and web-01.
const tie = "\x01"

// Key returns text whose bytes sort in natural order. Different printable texts have different keys.
// Keys are stored, so a change here needs a migration.
func Key(text string) string {
	if strings.Contains(text, ":") {
		if address, err := netip.ParseAddr(text); err == nil {
			return ":" + hex.EncodeToString(address.AsSlice()) + tie + text // after the digits of IPv4, and before letters
		}
	}
	key, padding := make([]byte, 0, len(text)+8), make([]byte, 0, 8)
	for text != "" {
		rest := strings.TrimLeft(text, "0123456789")
		if len(rest) == len(text) {
			key, text = append(key, text[0]), text[1:]
			continue
		}
		digits := text[:len(text)-len(rest)]
		number := digits[min(len(digits)-len(strings.TrimLeft(digits, "0")), len(digits)-1):]
		key, padding, text = append(appendLength(key, len(number)), number...), appendLength(padding, len(digits)-len(number)), rest
	}
	if padded := strings.TrimRight(string(padding), "0"); padded != "" {
		return string(key) + tie + padded
	}
	return string(key)
}

// appendLength writes digits that sort as the length does, whatever follows them.
func appendLength(key []byte, length int) []byte {
	for ; length >= 9; length -= 9 {
		key = append(key, '9')
	}
	return append(key, '0'+byte(length))
}

// Compare is strings.Compare in natural order. To sort a long list, use Sorted or SortedBy.
func Compare(a, b string) int { return strings.Compare(Key(a), Key(b)) }

// Sorted returns a sorted copy of the texts.
func Sorted(texts []string) []string {
	return SortedBy(texts, func(text string) string { return text })
}

// SortedBy returns a copy of the items, sorted by their names. Those of one name keep their order.
func SortedBy[T any](items []T, name func(T) string) []T {
	type keyed struct {
		key   string
		index int
	}
	keys := make([]keyed, len(items))
	for i, item := range items {
		keys[i] = keyed{Key(name(item)), i}
	}
	slices.SortStableFunc(keys, func(a, b keyed) int { return strings.Compare(a.key, b.key) })
	sorted := slices.Clone(items)
	for i, k := range keys {
		sorted[i] = items[k.index]
	}
	return sorted
}
