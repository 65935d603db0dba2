package terminal

import (
	"fmt"
	"time"

	"rollcall/domain/rollout"
)

// Freeze writes whether the fleet is frozen, which it is not for nil.
func (t *Terminal) Freeze(freeze *rollout.Freeze) {
	if freeze == nil {
		fmt.Fprintln(t.out, "The fleet is not frozen.")
		return
	}
	end := "someone runs rollcall freeze lift"
	if !freeze.Until.IsZero() {
		end = freeze.Until.Format(time.RFC3339)
	}
	fmt.Fprintf(t.out, "%s froze the fleet until %s: %s\n", Plain(freeze.By), end, Plain(freeze.Reason))
}
