package api

import (
	"context"
	"net/http"

	"rollcall/domain/access"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
)

type userRequest access.UserRequest

type rightsRequest struct {
	Role   access.Role   `json:"role,omitempty" doc:"It holds everywhere: viewer, runner, operator, approver or admin."`
	Grants access.Grants `json:"grants,omitempty" doc:"Such as operator:staging, approver:production/web or secret:db-*."`
}

type handOverRequest struct {
	To string `json:"to" doc:"A user who is an operator of all that is handed over."`
}

// userChange is a request about the user that the path names.
type userChange[T any] struct {
	Name string `path:"name"`
	fields[T]
}

type userDetails struct {
	access.User
	Can []string `json:"can" doc:"Their rights in words."`
	fleet.Duties
}

func (a *api) userRoutes() {
	answer(a, http.StatusOK, "GET /users", "List users", func(ctx context.Context, in *Paged) (paging.Page[access.User], error) {
		return a.Access.Users(ctx, in.page())
	})
	answer(a, http.StatusCreated, "POST /users", "Add a user", func(ctx context.Context, in *struct{ fields[userRequest] }) (access.User, error) {
		user, err := a.Access.AddUser(ctx, access.UserRequest(in.body))
		return a.withWarnings(ctx, user, err)
	})
	answer(a, http.StatusOK, "GET /users/{name}", "Read a user, with what they can do and what runs in their name", a.userDetails)
	answer(a, http.StatusOK, "PUT /users/{name}", "Replace a user's rights", func(ctx context.Context, in *userChange[rightsRequest]) (access.User, error) {
		user, err := a.Access.SetRights(ctx, in.Name, in.body.Role, in.body.Grants)
		return a.withWarnings(ctx, user, err)
	})
	act(a, "DELETE /users/{name}", "Remove a user with their sessions and tokens", func(ctx context.Context, in *byName) error {
		return a.Access.DeleteUser(ctx, in.Name)
	})
	act(a, "PUT /users/{name}/disabled", "Stop a user's sessions, tokens, schedules and repositories", func(ctx context.Context, in *byName) error {
		return a.Access.DisableUser(ctx, in.Name)
	})
	act(a, "DELETE /users/{name}/disabled", "Enable a user again", func(ctx context.Context, in *byName) error {
		return a.Access.EnableUser(ctx, in.Name)
	})
	act(a, "POST /users/{name}/hand-over", "Give a user's schedules and repositories to another", func(ctx context.Context, in *userChange[handOverRequest]) error {
		if _, err := a.Access.User(ctx, in.Name); err != nil {
			return err
		}
		return a.Fleet.HandOver(ctx, in.Name, in.body.To)
	})
	answer(a, http.StatusCreated, "POST /users/{name}/reset-link", "Issue a link that sets a user's password, once", func(ctx context.Context, in *byName) (access.ResetLink, error) {
		return a.Access.IssueResetLink(ctx, in.Name)
	})
	answer(a, http.StatusOK, "PUT /users/{name}/mail", "Set a user's address, or turn their mail off", func(ctx context.Context, in *userChange[access.MailSettings]) (access.User, error) {
		return a.Access.SetMail(ctx, in.Name, in.body)
	})
}

// withWarnings takes the results of a call that returns a user. That call is done, so it stands even if the check fails.
func (a *api) withWarnings(ctx context.Context, user access.User, err error) (access.User, error) {
	if err == nil {
		user.Warnings, _ = a.Fleet.GrantWarnings(ctx, user.Grants)
	}
	return user, err
}

func (a *api) userDetails(ctx context.Context, in *byName) (details userDetails, _ error) {
	user, err := a.Access.User(ctx, in.Name)
	if details.User, err = a.withWarnings(ctx, user, err); err != nil {
		return details, err
	}
	details.Can = user.Abilities()
	details.Duties, err = a.Fleet.Duties(ctx, user.Name)
	return details, err
}
