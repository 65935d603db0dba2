package revision

import (
	"slices"
	"strings"

	"rollcall/domain/inventory"
)

// Digest identifies all that the revision asks of machines, for the config-change
// trigger. It rests on their fingerprints, so respelling changes nothing, and
// neither does the rollout policy, which only says how to get there.
func (r *Revision) Digest() string {
	hosts := slices.SortedFunc(slices.Values(r.Inventory.Hosts), func(a, b *inventory.Host) int { return strings.Compare(a.Name, b.Name) })
	var content []byte
	for _, host := range hosts {
		content = appendField(content, "host", host.Name, r.Fingerprint(host))
	}
	return fingerprintVersion + digest(content)
}
