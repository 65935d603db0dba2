package permit

import (
	"context"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/ipam"
	"rollcall/domain/natural"
	"rollcall/domain/paging"
)

// Hidden reports whether the actor may not read a document.
func Hidden(ctx context.Context, key document.Key) bool {
	return !access.ActorOf(ctx).Can(access.Viewer, key)
}

// VisibleEnvironments returns the default one, and those others that hold anything and that the actor may see.
func VisibleEnvironments(ctx context.Context, tx state.Tx) ([]string, error) {
	names, err := tx.Environments(ctx)
	return slices.DeleteFunc(natural.Sorted(names), func(name string) bool { return name != document.DefaultEnvironment && !access.ActorOf(ctx).Sees(name) }), err
}

// VisibleSets narrows a search's node sets, of which none means all, to those that the actor may read.
func VisibleSets(ctx context.Context, environment string, wanted []string) []string {
	visible, all := access.ActorOf(ctx).NodeSets(environment)
	if all {
		return wanted
	}
	visible = slices.DeleteFunc(visible, func(name string) bool { return len(wanted) > 0 && !slices.Contains(wanted, name) })
	return append(visible, "") // which no set is called, so that the list is never empty
}

// VisibleVersions is Tx.CurrentVersions, less what the actor may not read.
func VisibleVersions(ctx context.Context, tx state.Tx, kind document.Kind, environment string, page paging.Request) (paging.Page[state.Version], error) {
	scope := kind.Key(environment, "")
	if !Hidden(ctx, scope) {
		return tx.CurrentVersions(ctx, kind, scope.Environment, page)
	}
	names, _ := access.ActorOf(ctx).NodeSets(scope.Environment)
	var versions []state.Version
	for _, name := range names {
		version, err := tx.Version(ctx, kind.Key(environment, name), 0)
		switch {
		case err == nil:
			versions = append(versions, version)
		case !fault.Is(err, fault.NotFound):
			return paging.Page[state.Version]{}, err
		}
	}
	return paging.Order[state.Version]{Name: func(version state.Version) string { return version.Key.Name }}.Page(versions, page)
}

// HideHolders leaves only the address of a lease in an environment that the actor cannot read whole.
func HideHolders(ctx context.Context, leases []ipam.Lease) {
	actor := access.ActorOf(ctx)
	for i, lease := range leases {
		if _, all := actor.NodeSets(lease.Environment); !all {
			leases[i].Holder = ipam.Holder{}
		}
	}
}
