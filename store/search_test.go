package store_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/store"
)

var (
	someSets       = []string{"set2", "set10", "db"}
	someStates     = []fleet.MachineState{fleet.Fresh, fleet.Ready, fleet.Failed, fleet.Retiring}
	someConditions = []fleet.Condition{fleet.IsCurrent, fleet.IsOutdated, fleet.IsDrifted, fleet.IsHeld, fleet.IsUnreachable}
	longLabel      = strings.Repeat("long", 1000)
)

func pick[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

// testSearch compares every way through the indexes with a plain reading of the machines, while they move, change and go.
func testSearch(t *testing.T, db *store.Store) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 3 {
		write(t, db, func(ctx context.Context, tx fleet.Tx) {
			changeSomeMachines(ctx, tx, random)
			var machines []*fleet.Machine
			for _, set := range someSets {
				machines = append(machines, must(tx.MachinesOf(ctx, inSet(set)))...)
			}
			for range 50 {
				search := randomSearch(random)
				matches := slices.DeleteFunc(slices.Clone(machines), func(m *fleet.Machine) bool { return !matches(search, m) })
				order := paging.Order[*fleet.Machine]{Name: fleet.ByName.Of, Rank: search.Order.Of, Descending: search.Descending}
				for request := (paging.Request{Limit: 7}); ; {
					got := must(tx.SearchMachines(ctx, search, request))
					if equal(t, got, must(order.Page(matches, request))); t.Failed() {
						t.Fatalf("searching for %.200v", search)
					} else if got.Next == nil {
						break
					}
					request.Cursor = *got.Next
				}
			}
		})
	}
}

func inSet(name string) document.Key { return document.KindNodeSet.Key("", name) }

func changeSomeMachines(ctx context.Context, tx fleet.Tx, random *rand.Rand) {
	for _, set := range someSets {
		check(tx.PutNodeSet(ctx, fleet.Head{Key: inSet(set)}))
	}
	for _, number := range random.Perm(60)[:40] {
		m := &fleet.Machine{Environment: web.Environment, Name: fmt.Sprint("web-", number), NodeSet: pick(random, someSets...), State: pick(random, someStates...)}
		m.Desired = fleet.Snapshot{Fingerprint: "wanted", Shared: "shared"}
		m.Address = fmt.Sprintf(pick(random, "192.0.2.%d", "2001:db8::%x"), random.IntN(20))
		m.Labels = map[string]string{pick(random, "rack", "Row"): pick(random, "1", "1", "10", "", longLabel)}
		m.Groups = []string{m.NodeSet, pick(random, "eu", "eu", "us")}
		outcome := fleet.Outcome{Name: m.Name, State: pick(random, someStates[:3]...), Applied: pick(random, nil, &m.Desired)}
		check(errors.Join(
			tx.PutMachines(ctx, []*fleet.Machine{m}), tx.PutOutcomes(ctx, m.Environment, []fleet.Outcome{outcome}),
			tx.SetDrifted(ctx, m.Environment, []string{m.Name}, pick(random, true, false)),
			tx.SetReachable(ctx, m.Environment, []string{m.Name}, pick(random, true, false)),
			tx.SetHold(ctx, m.Environment, m.Name, pick(random, nil, &fleet.Hold{By: "admin"}))))
		if number%10 == random.IntN(10) {
			check(tx.DeleteMachine(ctx, m.Environment, m.Name))
		}
	}
}

func randomSearch(random *rand.Rand) fleet.Search {
	s := fleet.Search{Environment: web.Environment, Order: pick(random, fleet.ByName, fleet.ByNodeSet, fleet.ByState, fleet.ByAddress), Descending: pick(random, true, false)}
	for range random.IntN(4) {
		switch random.IntN(6) {
		case 0:
			s.Sets = append(s.Sets, pick(random, someSets...))
		case 1:
			s.States = append(s.States, pick(random, someStates...))
		case 2:
			s.Conditions = append(s.Conditions, pick(random, someConditions...))
		case 3:
			s.Labels = append(s.Labels, pick(random, "rack", "row", "Rack=1", "rack=", "rack="+longLabel))
		case 4:
			s.Groups = append(s.Groups, pick(random, "EU", "us", "db", "none"))
		case 5:
			s.Words = append(s.Words, pick(random, "web", "web-1", "192.0.2.1", "db8::"))
		}
	}
	return s
}

func matches(s fleet.Search, m *fleet.Machine) bool {
	has := map[string]bool{
		"current": m.UpToDate, "outdated": !m.UpToDate, "drifted": m.Drifted, "held": m.Hold != nil, "unreachable": m.Reachable != nil && !*m.Reachable,
	}
	for name, value := range m.Labels {
		has[strings.ToLower(name)], has[strings.ToLower(name)+"="+value] = true, true
	}
	for _, group := range m.Groups {
		has[group] = true
	}
	return (len(s.Sets) == 0 || slices.Contains(s.Sets, m.NodeSet)) && (len(s.States) == 0 || slices.Contains(s.States, m.State)) &&
		!slices.ContainsFunc(s.Conditions, func(condition fleet.Condition) bool { return !has[string(condition)] }) &&
		!slices.ContainsFunc(slices.Concat(s.Labels, s.Groups), func(facet string) bool { return !has[strings.ToLower(facet)] }) &&
		!slices.ContainsFunc(s.Words, func(word string) bool { return !strings.Contains(m.Name+" "+m.Address, word) })
}
