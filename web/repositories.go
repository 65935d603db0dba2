package web

import (
	"context"
	"slices"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
)

// RefTab is where a repository's branches are planned.
const RefTab = "Plan a branch"

func repositoryURL(ctx context.Context, name string, below ...string) string {
	return DocumentURL(ctx, document.KindRepository.Key("", name), below...)
}

func holdingURL(ctx context.Context, holding fleet.Holding, action string) string {
	return With(repositoryURL(ctx, holding.Repository, action), "kind", string(holding.Kind), "document", holding.Name, EnvironmentParameter, holding.Environment)
}

func mayInAll(ctx context.Context, role access.Role, environments []string) bool {
	return !slices.ContainsFunc(environments, func(environment string) bool { return access.RequireIn(ctx, role, environment) != nil })
}

// plannedIn returns the environments that the page's plan of a ref is for.
func plannedIn(ctx context.Context, status fleet.RepositoryStatus) []string {
	if only := query(ctx, "only"); only != "" {
		return []string{only}
	}
	return status.Environments
}

// IsReadOnly reports whether all of the document is written in a repository.
func (s Subject) IsReadOnly() bool { return s.Holding.Binds() && !s.Holding.OnlyHosts }

func holdingLead(holding fleet.Holding) string {
	switch {
	case holding.Released:
		return "This is released from"
	case holding.File == "":
		return "This has left"
	case holding.OnlyHosts:
		return "The hosts come from"
	}
	return "This comes from"
}

func holdingAdvice(holding fleet.Holding) string {
	switch {
	case holding.Released:
		return "Commits leave it alone."
	case holding.File == "":
		return "It stays until it is pruned or released."
	case holding.OnlyHosts:
		return "Change them there or in its host_vars, and the other settings here."
	case holding.Kind == document.KindGroup:
		return "Change it there, or in its group_vars."
	}
	return "Change it there."
}
