package trigger

import (
	"rollcall/domain/document"
	"rollcall/domain/fault"
)

// attempts bounds how often one request is judged while others keep changing its node set.
const attempts = 5

// Instantiate loads a node set, decides, and has start save the rollout if one is
// called for. When start finds that the node set has changed since it was loaded,
// it returns a Stale fault and the request is judged afresh.
func Instantiate(name string, request Request, load func() (NodeSet, error), start func(Decision) error) (Decision, error) {
	if !document.IsDNSSubdomain(name) {
		return Decision{}, fault.New(fault.Invalid, "%.80q cannot be the name of a node set; use lower-case letters, digits, hyphens and dots.", name)
	}
	for range attempts {
		set, err := load()
		if err != nil {
			return Decision{}, err
		}
		decision, err := Decide(set, request)
		if err != nil || !decision.Starts() {
			return decision, err
		}
		if err := start(decision); err == nil {
			return decision, nil
		} else if !fault.Is(err, fault.Stale) {
			return Decision{}, err
		}
	}
	return Decision{}, fault.New(fault.Conflict, "Node set %s kept changing while this request was judged; send it again.", name)
}
