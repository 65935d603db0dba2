package web

import (
	"context"
	"fmt"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/machineclass"
	"rollcall/domain/pool"
	"rollcall/domain/rollout"
)

// vmsPerZone keeps a pool's pictures small at any size.
const vmsPerZone = 12

var (
	available = Look{Good, "circle-check", "Available"}
	oldClass  = Look{Warn, "circle-arrow-up", "Old class"}
	changing  = Look{Busy, "loader-circle", "Coming or going"}
	inTrouble = Look{Bad, "circle-alert", "In trouble"}
	notBuilt  = Look{Idle, "circle-dashed", "Not built"}
	destroyed = Look{Idle, "trash-2", "Destroyed"}
)

var vmPhaseLooks = map[pool.Phase]Look{
	pool.Creating:    {Busy, "loader-circle", "Creating"},
	pool.Configuring: {Busy, "loader-circle", "Configuring"},
	pool.Ready:       available,
	pool.Draining:    {Busy, "loader-circle", "Draining"},
	pool.Destroying:  {Busy, "loader-circle", "Destroying"},
	pool.Vacant:      {Idle, "circle-dashed", "No VM"},
}

func lookOfVM(member fleet.PoolMember) Look {
	if member.Phase == pool.Ready && member.Trouble != "" {
		return Look{Bad, inTrouble.Icon, capital(string(member.Trouble))}
	}
	return vmPhaseLooks[member.Phase]
}

// standingOf sorts a VM into one share of its pool's bar.
func standingOf(member fleet.PoolMember) Look {
	switch {
	case member.Phase == pool.Vacant:
		return notBuilt
	case member.Phase != pool.Ready:
		return changing
	case member.Trouble != "":
		return inTrouble
	case !member.Current:
		return oldClass
	}
	return available
}

// standings are in the order in which they need attention.
var standings = []Look{inTrouble, changing, oldClass, notBuilt, available}

func capacityShares(status *fleet.PoolStatus) (shares []Share) {
	counts := map[Look]int{notBuilt: max(status.Replicas-len(status.Members), 0)}
	for _, member := range status.Members {
		counts[standingOf(member)]++
	}
	for _, look := range []Look{available, oldClass, changing, inTrouble, notBuilt} {
		shares = append(shares, Share{look, counts[look]})
	}
	shares[0].Label = "Current"
	return shares
}

// vmsIn returns a zone's members, with those that need attention first if not all can be shown.
func vmsIn(status *fleet.PoolStatus, zone string) []fleet.PoolMember {
	members := slices.DeleteFunc(slices.Clone(status.Members), func(member fleet.PoolMember) bool { return member.Zone != zone })
	if len(members) > vmsPerZone {
		slices.SortStableFunc(members, func(a, b fleet.PoolMember) int {
			return slices.Index(standings, standingOf(a)) - slices.Index(standings, standingOf(b))
		})
	}
	return members
}

func sizesInWords(status *fleet.PoolStatus) string {
	if status.Unbounded {
		return number(status.Min) + " or more."
	}
	return "From " + number(status.Min) + " to " + number(status.Max) + "."
}

func availability(status *fleet.PoolStatus, wanted *machineclass.Pool) string {
	return fmt.Sprintf("%s available, of %s wanted.", Count(status.Available, "machine"), number(wanted.Replicas))
}

func budgetInWords(replicas int, budget *rollout.Budget) string {
	return fmt.Sprintf("While machines are replaced, at least %s stay available and at most %s exist.",
		number(max(replicas-budget.Unavailable, 0)), number(replicas+budget.Surge))
}

func cloudURL(ctx context.Context, cloud string, below ...string) string {
	return DocumentURL(ctx, document.KindCloud.Key("", cloud), below...)
}

// Troubled reports whether a pool needs a person for a reason that no rollout shows.
func Troubled(status *fleet.PoolStatus) bool {
	return status.Trouble() != ""
}
