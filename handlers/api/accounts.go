package api

import (
	"context"
	"net/http"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/audit"
	"rollcall/domain/paging"
)

type userRequest struct {
	Name     string        `json:"name"`
	Password string        `json:"password"`
	Role     access.Role   `json:"role,omitempty"`
	Grants   access.Grants `json:"grants,omitempty"`
}

type rightsRequest struct {
	Role   access.Role   `json:"role,omitempty" doc:"It holds everywhere: viewer, runner, operator, approver or admin."`
	Grants access.Grants `json:"grants,omitempty" doc:"Such as operator:staging, approver:production/web or secret:db-*."`
}

type rightsChange struct {
	Name string `path:"name"`
	fields[rightsRequest]
}

type auditQuery struct {
	Paged
	Words string    `query:"q" doc:"Words that must all occur in an entry."`
	Actor string    `query:"actor"`
	Since time.Time `query:"since"`
	Until time.Time `query:"until"`
}

type newToken struct {
	access.Token
	Secret string `json:"token" doc:"It is shown only this once."`
}

type byName struct {
	Name string `path:"name"`
}

type byID struct {
	ID string `path:"id"`
}

func (a *api) accountRoutes() {
	answer(a, http.StatusOK, "GET /users", "List users", func(ctx context.Context, in *Paged) (paging.Page[access.User], error) {
		return a.Access.Users(ctx, in.page())
	})
	answer(a, http.StatusCreated, "POST /users", "Add a user", func(ctx context.Context, in *struct{ fields[userRequest] }) (access.User, error) {
		return a.Access.CreateUser(ctx, in.body.Name, in.body.Password, in.body.Role, in.body.Grants...)
	})
	answer(a, http.StatusOK, "PUT /users/{name}", "Replace a user's rights", func(ctx context.Context, in *rightsChange) (access.User, error) {
		return a.Access.SetRights(ctx, in.Name, in.body.Role, in.body.Grants)
	})
	act(a, "DELETE /users/{name}", "Remove a user with their sessions and tokens", func(ctx context.Context, in *byName) error {
		return a.Access.DeleteUser(ctx, in.Name)
	})
	answer(a, http.StatusOK, "GET /tokens", "List API tokens", func(ctx context.Context, in *Paged) (paging.Page[access.Token], error) {
		return a.Access.Tokens(ctx, in.page())
	})
	answer(a, http.StatusCreated, "POST /tokens", "Create an API token", func(ctx context.Context, in *struct{ fields[access.TokenRequest] }) (newToken, error) {
		token, secret, err := a.Access.CreateToken(ctx, in.body)
		return newToken{token, secret}, err
	})
	act(a, "DELETE /tokens/{id}", "Revoke an API token", func(ctx context.Context, in *byID) error { return a.Access.RevokeToken(ctx, in.ID) })
	answer(a, http.StatusOK, "GET /audit", "List who did what, newest first", func(ctx context.Context, in *auditQuery) (paging.Page[audit.Entry], error) {
		return a.Access.AuditLog(ctx, audit.Filter{Words: in.Words, Actor: in.Actor, Since: in.Since, Until: in.Until}, in.page())
	})
}
