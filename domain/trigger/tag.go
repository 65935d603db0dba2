package trigger

import (
	"context"
	"strings"
	"time"

	"rollcall/domain/document"
)

// longestBackOff keeps a tag from sleeping through the end of an outage.
const longestBackOff = 30 * time.Minute

// Registry looks up tags in container registries.
type Registry interface {
	// Resolve returns REPOSITORY@DIGEST. Its errors are shown to people.
	Resolve(ctx context.Context, lookup Lookup) (string, error)
}

// Lookup is a question to a registry. Without credentials it is anonymous.
type Lookup struct {
	Tag                       string
	Username, Password, Token string
	// Insecure allows plain HTTP.
	Insecure bool
}

// NextLookup returns how long a followed tag rests: its interval, doubled for
// each failure in a row after the first.
func NextLookup(every time.Duration, failures int) time.Duration {
	wait := every
	for ; failures > 1 && wait < longestBackOff; failures-- {
		wait = min(2*wait, longestBackOff)
	}
	return wait
}

// ImageID returns the digest of an image reference, or else its tag, or else "".
func ImageID(ref string) string {
	if _, digest, found := strings.Cut(ref, "@"); found {
		return digest
	}
	_, tag, _ := strings.Cut(ref[strings.LastIndex(ref, "/")+1:], ":")
	return tag
}

// Mirrored returns where a mirror holds the image with an ID, or the reference
// itself if either is missing or the mirror is no repository.
func Mirrored(ref, id, mirror string) string {
	switch {
	case id == "" || !document.IsRepository(mirror):
		return ref
	case strings.Contains(id, ":"):
		return mirror + "@" + id
	default:
		return mirror + ":" + id
	}
}
