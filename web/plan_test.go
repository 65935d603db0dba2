package web

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/ipam"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

func TestAPlanGroupsWhatIsIdenticalAndPutsDestructionFirst(t *testing.T) {
	t.Parallel()
	plan := fleet.NodeSetPlan{Untouched: 957}
	add := func(count int, action rollout.Action, after string) {
		for range count {
			plan.Machines = append(plan.Machines, fleet.MachinePlan{Action: action, Changes: []revision.Change{{Field: "x", After: after}}})
		}
	}
	add(1, rollout.Reconfigure, "odd")
	add(39, rollout.Reconfigure, "usual")
	add(3, rollout.Replace, "usual")
	if got, want := Summary(plan), "3 replaced, 40 reconfigured, 957 untouched"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	var groups []string
	for _, group := range groupChanges(plan.Machines) {
		groups = append(groups, fmt.Sprint(group.action, " ", len(group.names)))
	}
	if got, want := strings.Join(groups, ", "), "replace 3, reconfigure 39, reconfigure 1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestContrastMarksWholeWords(t *testing.T) {
	t.Parallel()
	removed, added := contrast("shop/app:1.4 stable", "shop/app:1.45 stable")
	if removed.changed != "4" || added != (diffLine{Good, "shop/app:1.", "45", " stable"}) {
		t.Errorf("got %q and %q", removed, added)
	}
}

func TestAnAddressMapOfAnySizeHasFewCells(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		block, first, last string
		free               int
	}{
		{"192.0.2.0/24", "192.0.2.10", "192.0.2.49", 39},
		{"192.0.2.7/32", "192.0.2.7", "192.0.2.7", 0},
		{"2001:db8::/64", "2001:db8::", "2001:db8::ffff:ffff:ffff:ffff", 255},
	} {
		span := document.Range{Start: netip.MustParseAddr(test.first), End: netip.MustParseAddr(test.last)}
		drawn := drawAddresses(fleet.SubnetUsage{
			Subnet: document.Subnet{CIDR: netip.MustParsePrefix(test.block), Ranges: []document.Range{span}},
			Leases: []ipam.Lease{{Address: span.End}},
		})
		if leased, free := strings.Count(drawn.leased, "M"), strings.Count(drawn.free, "M"); leased != 1 || free != test.free {
			t.Errorf("%s has %d leased and %d free cells, want 1 and %d", test.block, leased, free, test.free)
		}
	}
}

func TestCodeKeepsItsSpacingAndIsNeverMarkup(t *testing.T) {
	t.Parallel()
	var got strings.Builder
	if err := Code("x", "a:\n  - <b>: <i> # c\n  # <u>\n<s>\n").Render(t.Context(), &got); err != nil {
		t.Fatal(err)
	}
	const want = "\"><b>a</b>:\n  - <b>&lt;b&gt;</b>: &lt;i&gt; # c\n  <i># &lt;u&gt;</i>\n&lt;s&gt;\n</pre>"
	if !strings.HasSuffix(got.String(), want) {
		t.Errorf("got %q, want it to end in %q", got.String(), want)
	}
	if got, want := marked("<a> hay<A>stack", "<a>"), "<mark>&lt;a&gt;</mark> hay<mark>&lt;A&gt;</mark>stack"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestADifferenceShowsWhereLongLinesDiffer(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("same ", 400)
	lines, _ := diffLines("a: "+long+"one\nb: "+long+"two\n", "a: "+long+"three\nb: "+long+"four\n")
	for i, end := range []string{"one", "two", "three", "four"} {
		if got := lines[i].before; !strings.HasSuffix(got, "same "+end) || len(got) > longestLine/4 {
			t.Errorf("line %d is %q, want it short and to end in %s", i, got, end)
		}
	}
}
