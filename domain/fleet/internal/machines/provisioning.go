package machines

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/access"
	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/state"
	"rollcall/domain/provisioning"
	"rollcall/domain/revision"
)

// mostEntities is how many machines one request may ask about.
const mostEntities = 10_000

// Provisioned is one machine's provisioning info, or why there is none.
type Provisioned struct {
	provisioning.Description
	// Err is a NotFound, Forbidden or Invalid fault. With the last, Description has what could be worked out.
	Err error
}

// Provision describes machines, with one result for each name, in order. It is
// for viewers of their node sets, and for the machines' own tokens.
func (s *Service) Provision(ctx context.Context, environment string, names []string) ([]Provisioned, error) {
	if len(names) > mostEntities {
		return nil, fault.New(fault.Invalid, "A request can name at most %d machines; split it.", mostEntities)
	}
	machines, err := s.readable(ctx, environment, names)
	if err != nil {
		return nil, err
	}
	queries := map[provisioning.ImageQuery]bool{}
	for _, machine := range machines {
		for _, query := range machine.Provisioning.Queries(machine.Host) {
			queries[query] = true
		}
	}
	catalogue := s.sources.ReadImageSources(ctx, slices.Collect(maps.Keys(queries)), sources.ListingAge)
	controller := provisioning.Controller{UUID: s.pools.Installation()}
	results := make([]Provisioned, len(names))
	for i, name := range names {
		if machine, found := machines[name]; found {
			results[i].Description, results[i].Err = machine.Provisioning.Describe(machine.Host, controller, catalogue)
		} else {
			results[i].Err = unreadable(ctx, environment, name)
		}
	}
	return results, ctx.Err()
}

// Seed returns the files of a machine's NoCloud seed, by name.
func (s *Service) Seed(ctx context.Context, environment, name string) (map[string][]byte, error) {
	machine, err := s.oneReadable(ctx, environment, name)
	if err != nil {
		return nil, err
	}
	return machine.Provisioning.Seed(machine.Host), nil
}

// LXDProfiles returns the profiles of a machine's applications.
func (s *Service) LXDProfiles(ctx context.Context, environment, name string) ([]provisioning.Profile, error) {
	machine, err := s.oneReadable(ctx, environment, name)
	if err != nil {
		return nil, err
	}
	return machine.Provisioning.Profiles(machine.Host), nil
}

func (s *Service) oneReadable(ctx context.Context, environment, name string) (revision.Machine, error) {
	machines, err := s.readable(ctx, environment, []string{name})
	if _, found := machines[name]; !found && err == nil {
		err = unreadable(ctx, environment, name)
	}
	return machines[name], err
}

// readable returns those of the named machines that exist and that the caller may read.
func (s *Service) readable(ctx context.Context, environment string, names []string) (_ map[string]revision.Machine, err error) {
	defer permit.Doing(&err, "read provisioning info", permit.Anywhere)
	agent, isAgent := agentOf(ctx)
	if !isAgent {
		if err := permit.MayRead(ctx, permit.Anywhere); err != nil {
			return nil, err
		}
	}
	environment = cmp.Or(environment, agent.Environment, document.DefaultEnvironment)
	readable := map[string]revision.Machine{}
	return readable, s.config.Store.View(ctx, func(tx state.Tx) error {
		stored, blobs, err := tx.MachinesWithBlobs(ctx, environment, slices.Compact(slices.Sorted(slices.Values(names))))
		if err != nil {
			return err
		}
		snapshots := make([]state.Snapshot, len(stored))
		for i, machine := range stored {
			snapshots[i] = machine.Desired
		}
		machines, err := revisions.ReadSnapshots(ctx, prefetched{blobs, tx}, snapshots...)
		for _, machine := range machines {
			own := environment == agent.Environment && (machine.Host.Name == agent.Machine || machine.Provisioning.Parent(machine.Host) == agent.Machine)
			if own || !permit.Hidden(ctx, machine.Key()) {
				readable[machine.Host.Name] = machine
			}
		}
		return cmp.Or(err, pools.ShowMembers(ctx, tx, readable))
	})
}

// unreadable goes by the caller and the name alone, so that it never tells whether the machine exists.
func unreadable(ctx context.Context, environment, name string) error {
	agent, isAgent := agentOf(ctx)
	environment = cmp.Or(environment, agent.Environment, document.DefaultEnvironment)
	_, seesAll := access.ActorOf(ctx).NodeSets(environment)
	ownContainer := isAgent && (strings.HasPrefix(name, agent.Machine+"-lxd-") || strings.HasPrefix(name, agent.Machine+"-kvm-"))
	if seesAll || ownContainer {
		return fault.New(fault.NotFound, "Machine %.260s is not found in environment %.260s.", name, environment)
	}
	return ErrNoAccess
}

// ErrNoAccess answers for a machine that the caller may not read, whether or not it exists.
var ErrNoAccess = fault.New(fault.Forbidden, "permission denied")

// prefetched asks the store only for the blobs that it lacks.
type prefetched struct {
	blobs blob.Batch
	store blob.Source
}

func (p prefetched) Blobs(ctx context.Context, hashes []blob.Hash) (blob.Batch, error) {
	found, err := p.store.Blobs(ctx, slices.DeleteFunc(slices.Clone(hashes), func(hash blob.Hash) bool { return p.blobs[hash] != nil }))
	maps.Copy(p.blobs, found)
	return p.blobs, err
}
