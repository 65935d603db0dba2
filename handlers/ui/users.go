package ui

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/a-h/templ"
	"github.com/go-chi/chi/v5"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
	"rollcall/web"
)

func (h *handler) userRoutes(r chi.Router) {
	r.Get("/users", h.page(h.usersPage))
	r.Get("/new/users", h.page(h.newUserDialog))
	r.Post("/users", h.action(h.createUser))
	r.Get("/users/{name}", h.page(h.userPage))
	r.Post("/users/{name}", h.action(h.setRights))
	r.Get("/users/{name}/disable", h.page(h.partingDialog(web.DisableDialog)))
	r.Post("/users/{name}/disable", h.action(h.part(h.Access.DisableUser, "disabled")))
	r.Get("/users/{name}/delete", h.page(h.partingDialog(web.RemoveDialog)))
	r.Post("/users/{name}/delete", h.action(h.part(h.Access.DeleteUser, "removed")))
	r.Post("/users/{name}/enable", h.action(h.enableUser))
	r.Get("/users/{name}/hand-over", h.page(h.partingDialog(web.HandOverDutiesDialog)))
	r.Post("/users/{name}/hand-over", h.action(h.handOverDuties))
	r.Post("/users/{name}/reset-link", h.once(h.issueResetLink))
	r.Post("/users/{name}/mail", h.action(h.setMail))
}

func userURL(r *http.Request) string { return web.URL(r.Context(), "users", param(r, "name")) }

func (h *handler) usersPage(r *http.Request) (templ.Component, error) {
	users, err := h.Access.Users(r.Context(), pageOf(r))
	return web.UsersPage(users), err
}

func (h *handler) grantChoices(ctx context.Context) (choices web.GrantChoices, err error) {
	if err := access.Require(ctx, access.Admin); err != nil {
		return choices, err
	}
	if choices.Environments, err = h.Fleet.Environments(ctx); err != nil {
		return choices, err
	}
	if choices.NodeSets, err = h.Fleet.NodeSetKeys(ctx); err != nil {
		return choices, err
	}
	secrets, err := h.Fleet.Catalogue(ctx, document.KindSecret, "", paging.Request{Limit: paging.MaxLimit})
	choices.Secrets = secrets.Items
	return choices, err
}

func (h *handler) newUserDialog(r *http.Request) (templ.Component, error) {
	choices, err := h.grantChoices(r.Context())
	return web.NewUserDialog(choices), err
}

// grantsOf reads those that were kept, picked and written. A row has a role and a place.
func grantsOf(r *http.Request) (access.Grants, error) {
	written, roles, places := r.PostForm["grants"], r.PostForm["grant-role"], r.PostForm["grant-place"]
	for i, role := range roles[:min(len(roles), len(places))] {
		switch place := places[i]; {
		case (role == "") != (place == ""):
			return nil, fault.New(fault.Invalid, "A grant has a role and a place; choose both, or remove its row.")
		case place == web.Everywhere:
			written = append(written, role)
		case place != "":
			written = append(written, role+":"+place)
		}
	}
	return access.ParseGrants(strings.Join(written, " "))
}

func (h *handler) createUser(r *http.Request) (done, error) {
	grants, err := grantsOf(r)
	if err != nil {
		return done{}, err
	}
	typed, err := newPasswordOf(r)
	if err != nil {
		return done{}, err
	}
	user, err := h.Access.AddUser(r.Context(), access.UserRequest{
		Name: r.PostFormValue("name"), Password: typed.Password, Email: r.PostFormValue("email"), Role: access.Role(r.PostFormValue("role")), Grants: grants,
	})
	return done{web.URL(r.Context(), "users", user.Name), user.Name + " can sign in now."}, err
}

func (h *handler) account(ctx context.Context, name string) (account web.Account, err error) {
	if account.User, err = h.Access.User(ctx, name); err != nil {
		return account, err
	}
	account.SendsMail = h.Fleet.SendsMail()
	if account.Rights() == "" && name == access.ActorOf(ctx).Name { // who may read nothing of the fleet
		return account, nil
	}
	if account.Warnings, err = h.Fleet.GrantWarnings(ctx, account.Grants); err != nil {
		return account, err
	}
	account.Duties, err = h.Fleet.Duties(ctx, name)
	return account, err
}

func (h *handler) userPage(r *http.Request) (templ.Component, error) {
	choices, err := h.grantChoices(r.Context())
	if err != nil {
		return nil, err
	}
	account, err := h.account(r.Context(), param(r, "name"))
	return web.UserPage(account, choices), err
}

func (h *handler) setRights(r *http.Request) (done, error) {
	grants, err := grantsOf(r)
	if err != nil {
		return done{}, err
	}
	user, err := h.Access.SetRights(r.Context(), param(r, "name"), access.Role(r.PostFormValue("role")), grants)
	return done{userURL(r), "The rights of " + user.Name + " are changed."}, err
}

// partingDialog shows what runs in a user's name, and who could take it.
func (h *handler) partingDialog(show func(web.Account, []access.User) templ.Component) func(*http.Request) (templ.Component, error) {
	return func(r *http.Request) (templ.Component, error) {
		users, err := paging.All(func(page paging.Request) (paging.Page[access.User], error) { return h.Access.Users(r.Context(), page) })
		if err != nil {
			return nil, err
		}
		account, err := h.account(r.Context(), param(r, "name"))
		heirs := slices.DeleteFunc(users, func(user access.User) bool { return user.Name == account.Name || !account.Duties.Suit(user.Actor()) })
		return show(account, heirs), err
	}
}

// part hands a user's duties over, if the form names an heir, and then ends their access.
func (h *handler) part(end func(context.Context, string) error, outcome string) func(*http.Request) (done, error) {
	return func(r *http.Request) (done, error) {
		name := param(r, "name")
		if heir := r.PostFormValue("heir"); heir != "" {
			if err := h.Fleet.HandOver(r.Context(), name, heir); err != nil {
				return done{}, err
			}
		}
		return done{web.URL(r.Context(), "users"), name + " is " + outcome + "."}, end(r.Context(), name)
	}
}

func (h *handler) handOverDuties(r *http.Request) (done, error) {
	heir := r.PostFormValue("heir")
	return done{userURL(r), "They run as " + heir + " now."}, h.Fleet.HandOver(r.Context(), param(r, "name"), heir)
}

func (h *handler) enableUser(r *http.Request) (done, error) {
	return done{userURL(r), param(r, "name") + " can sign in again."}, h.Access.EnableUser(r.Context(), param(r, "name"))
}

func (h *handler) issueResetLink(r *http.Request) (templ.Component, error) {
	link, err := h.Access.IssueResetLink(r.Context(), param(r, "name"))
	return web.ResetLinkIssued(link), err
}

func (h *handler) setMail(r *http.Request) (done, error) {
	_, err := h.Access.SetMail(r.Context(), param(r, "name"), mailSettingsOf(r))
	return done{userURL(r), "Saved."}, err
}

func mailSettingsOf(r *http.Request) access.MailSettings {
	return access.MailSettings{Email: new(r.PostFormValue("email")), Off: new(!r.PostForm.Has("on"))}
}
