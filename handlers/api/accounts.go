package api

import (
	"context"
	"net/http"

	"rollcall/domain/access"
	"rollcall/domain/audit"
	"rollcall/domain/paging"
)

type userRequest struct {
	Name     string      `json:"name"`
	Password string      `json:"password"`
	Role     access.Role `json:"role"`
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
		return a.Access.CreateUser(ctx, in.body.Name, in.body.Password, in.body.Role)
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
	answer(a, http.StatusOK, "GET /audit", "List who did what, newest first", func(ctx context.Context, in *Paged) (paging.Page[audit.Entry], error) {
		return a.Access.AuditLog(ctx, audit.Filter{}, in.page())
	})
}
