package api

import (
	"context"
	"net/http"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/audit"
	"rollcall/domain/dialect/spreadsheet"
	"rollcall/domain/paging"
)

// AuditFilter is the parameters of a search of the audit log.
type AuditFilter struct {
	Words string    `query:"q" doc:"Words that must all occur in an entry."`
	Actor string    `query:"actor"`
	Since time.Time `query:"since"`
	Until time.Time `query:"until"`
}

func (in AuditFilter) filter() audit.Filter {
	return audit.Filter{Words: in.Words, Actor: in.Actor, Since: in.Since, Until: in.Until}
}

type auditQuery struct {
	Paged
	AuditFilter
}

type newToken struct {
	access.Token
	Secret   string   `json:"token" doc:"It is shown only this once."`
	Warnings []string `json:"warnings,omitempty" doc:"Which grants of the scope match nothing."`
}

type byName struct {
	Name string `path:"name"`
}

type byID struct {
	ID string `path:"id"`
}

func (a *api) accountRoutes() {
	a.userRoutes()
	answer(a, http.StatusOK, "GET /tokens", "List API tokens", func(ctx context.Context, in *Paged) (paging.Page[access.Token], error) {
		return a.Access.Tokens(ctx, in.page())
	})
	answer(a, http.StatusCreated, "POST /tokens", "Create an API token", func(ctx context.Context, in *struct{ fields[access.TokenRequest] }) (newToken, error) {
		token, secret, err := a.Access.CreateToken(ctx, in.body)
		warnings, _ := a.Fleet.GrantWarnings(ctx, token.Scope) // the token stands without them
		return newToken{token, secret, warnings}, err
	})
	act(a, "DELETE /tokens/{id}", "Revoke an API token", func(ctx context.Context, in *byID) error { return a.Access.RevokeToken(ctx, in.ID) })
	answer(a, http.StatusOK, "GET /audit", "List who did what, newest first", func(ctx context.Context, in *auditQuery) (paging.Page[audit.Entry], error) {
		return a.Access.AuditLog(ctx, in.filter(), in.page())
	})
	route(a, http.StatusOK, "GET /audit.csv", "Export who did what, newest first", func(ctx context.Context, in *AuditFilter) (*file, error) {
		entries, err := a.Access.ExportAuditLog(ctx, in.filter())
		return newFile(spreadsheet.MediaType, "audit.csv", spreadsheet.AuditLog(entries)), err
	})
}
