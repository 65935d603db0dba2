package document

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"time"
)

// Feed is a source outside that fills a document in: a node set's nodesFrom, or a Secret's Vault.
// Its answers are laid over the document, whose text stays as its author wrote it.
type Feed struct {
	// Identity changes with whatever may change the answer.
	Identity string
	// Address is who is asked, and Secrets are what is used in asking.
	Address string
	Secrets []string
	Every   time.Duration
}

// Feed returns that of a document, which may be nil, if it has one.
func (d *Document) Feed() (_ Feed, fed bool) {
	if d == nil {
		return Feed{}, false
	}
	switch spec := d.Spec.(type) {
	case *NodeSet:
		if spec.NodesFrom != nil {
			return spec.NodesFrom.feed(), true
		}
	case *Secret:
		if spec.From != nil {
			return spec.From.Vault.feed(), true
		}
	}
	return Feed{}, false
}

func newFeed(question any, address string, every time.Duration, secrets ...string) Feed {
	encoded, _ := json.Marshal(question) // a document always encodes
	sum := sha256.Sum256(encoded)
	secrets = slices.DeleteFunc(secrets, func(name string) bool { return name == "" })
	return Feed{Identity: hex.EncodeToString(sum[:16]), Address: address, Secrets: secrets, Every: every}
}
