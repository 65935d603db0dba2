package library

import (
	"context"
	"fmt"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
	"rollcall/domain/paging"
)

// Environments returns the default environment and all that hold anything, by name.
func (s *Service) Environments(ctx context.Context) ([]string, error) {
	return permit.View(ctx, s.config.Store, "list environments", permit.Anywhere, func(tx state.Tx) ([]string, error) {
		return permit.VisibleEnvironments(ctx, tx)
	})
}

// CheckEnvironment returns a NotFound fault, with the likeliest meaning, for one that holds nothing or that the actor cannot see.
func (s *Service) CheckEnvironment(ctx context.Context, name string) error {
	known, err := s.Environments(ctx)
	if err != nil || slices.Contains(known, name) {
		return err
	}
	return fault.New(fault.NotFound, "There is no environment %.80q that you can see; %s", name, fault.Suggest(name, known))
}

// NodeSetKeys returns those of every environment that the actor may read, by environment and name.
func (s *Service) NodeSetKeys(ctx context.Context) ([]document.Key, error) {
	return permit.View(ctx, s.config.Store, "list every node set", permit.Anywhere, func(tx state.Tx) ([]document.Key, error) {
		return visibleSets(ctx, tx)
	})
}

func visibleSets(ctx context.Context, tx state.Tx) (keys []document.Key, _ error) {
	environments, err := permit.VisibleEnvironments(ctx, tx)
	for _, environment := range environments {
		found, err := visibleKeys(ctx, tx, document.KindNodeSet, environment)
		if err != nil {
			return nil, err
		}
		keys = append(keys, found...)
	}
	return keys, err
}

func visibleKeys(ctx context.Context, tx state.Tx, kind document.Kind, environment string) (keys []document.Key, _ error) {
	versions, err := paging.All(func(page paging.Request) (paging.Page[state.Version], error) {
		return permit.VisibleVersions(ctx, tx, kind, environment, page)
	})
	for _, version := range versions {
		keys = append(keys, version.Key)
	}
	return keys, err
}

// GrantWarnings has a sentence for each grant that matches nothing today. Such a grant is allowed, since what it names may come later.
func (s *Service) GrantWarnings(ctx context.Context, grants access.Grants) ([]string, error) {
	return permit.View(ctx, s.config.Store, "check grants", permit.Anywhere, func(tx state.Tx) (warnings []string, err error) {
		var known targets
		if known.environments, err = permit.VisibleEnvironments(ctx, tx); err != nil {
			return nil, err
		}
		if known.sets, err = visibleSets(ctx, tx); err != nil {
			return nil, err
		}
		if known.secrets, err = visibleKeys(ctx, tx, document.KindSecret, ""); err != nil {
			return nil, err
		}
		for _, grant := range grants {
			if lack := known.lack(grant); lack != "" {
				warnings = append(warnings, fmt.Sprintf("The grant %s matches nothing: %s", grant, lack))
			}
		}
		return warnings, nil
	})
}

// targets are what grants can name.
type targets struct {
	environments  []string
	sets, secrets []document.Key
}

func (t targets) lack(grant access.Grant) string {
	environment, nodeSet := grant.Place()
	switch {
	case grant.Role() == "" && !slices.ContainsFunc(t.secrets, func(secret document.Key) bool { return grant.NamesSecret(secret.Name) }):
		return "there is no such Secret yet."
	case environment == "":
		return ""
	case !slices.Contains(t.environments, environment):
		if i := slices.IndexFunc(t.sets, func(set document.Key) bool { return set.Name == environment }); i >= 0 && nodeSet == "" {
			return fmt.Sprintf("%s is a node set, and no environment; did you mean \"%s:%s/%[1]s\"?", environment, grant.Role(), t.sets[i].Environment)
		}
		return fmt.Sprintf("there is no environment %s; %s", environment, fault.Suggest(environment, t.environments))
	case nodeSet == "" || slices.Contains(t.sets, document.KindNodeSet.Key(environment, nodeSet)):
		return ""
	}
	var neighbours []string
	for _, set := range t.sets {
		if set.Environment == environment {
			neighbours = append(neighbours, set.Name)
		}
	}
	return fmt.Sprintf("there is no node set %s in %s; %.300s", nodeSet, environment, fault.Suggest(nodeSet, neighbours))
}
