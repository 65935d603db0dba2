package isolationtest

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
)

func (l *lab) machines(query fleet.MachineQuery, page paging.Request) (names []string, next *string) {
	found := must(l.Machines(l.admin, query, page))
	for _, machine := range found.Items {
		names = append(names, machine.Name)
	}
	return names, found.Next
}

// applyMachines saves machines whose addresses and node sets sort against their names.
func (l *lab) applyMachines(without string) {
	nodes := map[int][]string{}
	for i, name := range []string{"a", "b", "c", "d", "e", "f"} {
		if name != without {
			nodes[i%2] = append(nodes[i%2], fmt.Sprintf("%s: {address: 192.0.2.%d, vars: {port: 80}}", name, 9-i))
		}
	}
	l.apply(nodeSet("web", "nodes: {"+strings.Join(nodes[0], ", ")+"}"), nodeSet("db", "nodes: {"+strings.Join(nodes[1], ", ")+"}"))
	if without != "" {
		check(l.ForgetMachine(l.admin, "", without))
	}
}

func TestAListGoesOnFromAMachineThatHasGone(t *testing.T) {
	t.Parallel()
	l := newLab(t, func(*fleet.Config) {})
	for _, text := range []string{"", "var:port=80"} {
		for _, sort := range []string{"name", "-name", "set", "-set", "state", "-state", "address", "-address"} {
			l.applyMachines("")
			query := fleet.MachineQuery{Text: text, Sort: sort}
			all, _ := l.machines(fleet.MachineQuery{Sort: sort}, paging.Request{})
			first, next := l.machines(query, paging.Request{Limit: 3})
			l.applyMachines(first[2])
			if rest, _ := l.machines(query, paging.Request{Cursor: *next}); !slices.Equal(append(first, rest...), all) {
				t.Errorf("%+v gave %v and then %v, want %v", query, first, rest, all)
			}
		}
	}
}

func TestACursorThatIsOnlyANameStillWorks(t *testing.T) {
	t.Parallel()
	l := newLab(t, func(*fleet.Config) {})
	l.applyMachines("")
	l.applyMachines("c")
	after := func(name string) paging.Request {
		return paging.Request{Cursor: base64.RawURLEncoding.EncodeToString([]byte(name))}
	}
	for _, test := range []struct{ sort, after, want string }{{"name", "c", "d e f"}, {"-name", "c", "b a"}, {"address", "d", "b a"}} {
		if got, _ := l.machines(fleet.MachineQuery{Text: "var:port", Sort: test.sort}, after(test.after)); strings.Join(got, " ") != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
	// Nothing says where c stood among the addresses.
	for _, text := range []string{"", "var:port"} {
		if _, err := l.Machines(l.admin, fleet.MachineQuery{Text: text, Sort: "address"}, after("c")); !fault.Is(err, fault.Invalid) {
			t.Errorf("%q gave %v, want a refusal", text, err)
		}
	}
}
