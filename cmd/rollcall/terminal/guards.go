package terminal

import (
	"fmt"
	"time"

	"rollcall/domain/rollout"
)

// Freeze writes what is frozen, which for nil is nothing.
func (t *Terminal) Freeze(freeze *rollout.Freeze) {
	if freeze == nil {
		fmt.Fprintln(t.out, "The fleet is not frozen.")
		return
	}
	end := "someone runs rollcall freeze lift"
	if !freeze.Until.IsZero() {
		end = freeze.Until.Format(time.RFC3339)
	}
	fmt.Fprintf(t.out, "%s froze %s until %s: %s\n", Plain(freeze.By), Plain(freeze.Subject()), end, Plain(freeze.Reason))
}
