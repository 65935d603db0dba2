package terminal

import (
	"fmt"
	"time"

	"github.com/fatih/color"

	"rollcall/domain/fleet"
)

// Promoted writes the plan of a promotion.
func (t *Terminal) Promoted(plan *fleet.Plan, heading string) {
	fmt.Fprintln(t.out, t.paint(color.Bold, heading))
	for _, input := range plan.Promoted {
		fmt.Fprintf(t.out, "  %s: %s → %s\n", Plain(input.String()), t.paint(color.FgRed, input.Before.String()), t.paint(color.FgGreen, input.After.String()))
	}
	for _, set := range plan.NodeSets {
		fmt.Fprintln(t.out)
		t.NodeSet(set)
	}
}

// Promotions writes, for each node set with a promotion, what is where.
func (t *Terminal) Promotions(promotions []fleet.Promotion) error {
	if len(promotions) == 0 {
		fmt.Fprintln(t.out, "No node set has a promotion.")
	}
	for i, p := range promotions {
		if i > 0 {
			fmt.Fprintln(t.out)
		}
		fmt.Fprintln(t.out, t.paint(color.Bold, fmt.Sprintf("%s/%s → %s/%s", p.From.Environment, p.From.Name, p.NodeSet.Environment, p.NodeSet.Name)))
		fmt.Fprintln(t.out, Plain(p.Reason))
		switch {
		case p.Problem != "":
			fmt.Fprintln(t.out, t.paint(color.FgRed, "The node set does not compile with it: "+p.Problem))
		case !p.Due.IsZero():
			fmt.Fprintf(t.out, "It is promoted by itself at %s.\n", p.Due.Format(time.RFC3339))
		}
		rows := [][]string{{"INPUT", "SAVED UPSTREAM", "PROVED UPSTREAM", "PROMOTED", "ROLLED OUT"}}
		for _, input := range p.Inputs {
			rows = append(rows, []string{input.String(), input.Upstream.String(), input.Proven.String(), input.Promoted.String(), input.Live.String()})
		}
		if err := t.Table(rows); err != nil {
			return err
		}
	}
	return nil
}
