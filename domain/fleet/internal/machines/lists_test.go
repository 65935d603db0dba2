package machines_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/paging"
)

func list(f *Fleet, query fleet.MachineQuery, page paging.Request) (names []string, next *string) {
	found, err := f.Machines(f.Ctx, query, page)
	f.Must(err)
	for _, machine := range found.Items {
		names = append(names, machine.Name)
	}
	return names, found.Next
}

// saveMachines saves machines whose addresses and node sets sort against their names.
func saveMachines(f *Fleet, without string) {
	nodes := map[int][]string{}
	for i, name := range []string{"a", "b", "c", "d", "e", "f"} {
		if name != without {
			nodes[i%2] = append(nodes[i%2], fmt.Sprintf("%s: {address: 192.0.2.%d, vars: {port: 80}}", name, 9-i))
		}
	}
	f.Save(
		documenttest.YAML(document.KindNodeSet, "web", "nodes: {"+strings.Join(nodes[0], ", ")+"}"),
		documenttest.YAML(document.KindNodeSet, "db", "nodes: {"+strings.Join(nodes[1], ", ")+"}"))
	if without != "" {
		f.Must(f.ForgetMachine(f.Ctx, "", without))
	}
}

func TestAListGoesOnFromAMachineThatHasGone(t *testing.T) {
	t.Parallel()
	f := Start(t)
	for _, text := range []string{"", "var:port=80"} {
		for _, sort := range []string{"name", "-name", "set", "-set", "state", "-state", "address", "-address"} {
			saveMachines(f, "")
			query := fleet.MachineQuery{Text: text, Sort: sort}
			all, _ := list(f, fleet.MachineQuery{Sort: sort}, paging.Request{})
			first, next := list(f, query, paging.Request{Limit: 3})
			saveMachines(f, first[2])
			if rest, _ := list(f, query, paging.Request{Cursor: *next}); !slices.Equal(append(first, rest...), all) {
				t.Errorf("%+v gave %v and then %v, want %v", query, first, rest, all)
			}
		}
	}
}

func TestACursorThatIsOnlyANameStillWorks(t *testing.T) {
	t.Parallel()
	f := Start(t)
	saveMachines(f, "")
	saveMachines(f, "c")
	after := func(name string) paging.Request {
		return paging.Request{Cursor: base64.RawURLEncoding.EncodeToString([]byte(name))}
	}
	for _, test := range []struct{ sort, after, want string }{{"name", "c", "d e f"}, {"-name", "c", "b a"}, {"address", "d", "b a"}} {
		if got, _ := list(f, fleet.MachineQuery{Text: "var:port", Sort: test.sort}, after(test.after)); strings.Join(got, " ") != test.want {
			t.Errorf("%+v: got %v", test, got)
		}
	}
	// Nothing says where c stood among the addresses.
	for _, text := range []string{"", "var:port"} {
		if _, err := f.Machines(f.Ctx, fleet.MachineQuery{Text: text, Sort: "address"}, after("c")); !fault.Is(err, fault.Invalid) {
			t.Errorf("%q gave %v, want a refusal", text, err)
		}
	}
}
