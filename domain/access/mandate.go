package access

import (
	"context"
	"slices"
	"strings"
	"time"

	"rollcall/domain/fault"
	"rollcall/domain/paging"
)

// Mandate lets something act for a user who is not there, such as a repository for its owner.
type Mandate struct {
	User string `json:"user"`
	// Scope is that of the token with which it was given.
	Scope Grants `json:"scope,omitempty"`
	// Since keeps it from passing to a later user of the same name.
	Since time.Time `json:"since"`
}

// MandateOf returns a mandate from the context's actor.
func MandateOf(ctx context.Context) Mandate {
	actor := ActorOf(ctx)
	return Mandate{User: actor.Name, Scope: actor.Scope, Since: time.Now()}
}

// Confined returns the actor as no more than an operator of some environments, with the same rights to Secrets.
func (a Actor) Confined(environments []string) Actor {
	wanted := Grants{{secrets: "*"}}
	for _, environment := range environments {
		wanted = append(wanted, Grant{role: Operator, environment: environment}, Grant{role: Viewer, environment: environment})
	}
	for _, grant := range slices.Concat(a.Grants, a.Scope) {
		switch {
		case grant.secrets != "":
			wanted = append(wanted, grant)
		case grant.nodeSet != "" && slices.Contains(environments, grant.environment):
			wanted = append(wanted, Grant{role: Operator, environment: grant.environment, nodeSet: grant.nodeSet})
		}
	}
	return Actor{Name: a.Name, Via: a.Via, Scope: a.Scope, Grants: slices.DeleteFunc(wanted, func(grant Grant) bool { return !a.has(grant) })}
}

// Directory tells the server's own work about users. It checks no rights.
type Directory struct {
	Store Store
	// HasAdminToken says that AdminName can act without being a user.
	HasAdminToken bool
}

// ActorFor returns a mandate's user with the rights that they have now, or a Conflict fault that says why they cannot act.
func (d Directory) ActorFor(ctx context.Context, mandate Mandate) (Actor, error) {
	var user User
	err := d.Store.ViewAccounts(ctx, func(tx Tx) (err error) {
		user, err = tx.User(ctx, mandate.User)
		return err
	})
	isGone := fault.Is(err, fault.NotFound) || err == nil && user.CreatedAt.After(mandate.Since)
	switch {
	case isGone && d.HasAdminToken && mandate.User == AdminName:
		return Actor{Name: AdminName, Role: Admin}, nil
	case isGone:
		return Actor{}, fault.New(fault.Conflict, "there is no user %.100s any more", mandate.User)
	case err != nil:
		return Actor{}, err
	case user.Disabled:
		return Actor{}, fault.New(fault.Conflict, "the user %s is disabled", user.Name)
	}
	actor := user.Actor()
	actor.Scope = mandate.Scope
	return actor, nil
}

// UsersKnownAs returns the users whom some names and mail addresses may stand for, as Git has them for a commit's authors.
func (d Directory) UsersKnownAs(ctx context.Context, identities []string) (names []string, _ error) {
	known := map[string]bool{}
	for _, identity := range identities {
		mailbox, _, _ := strings.Cut(identity, "@")
		known[normalName(identity)], known[normalName(mailbox)] = true, true
	}
	delete(known, "")
	err := d.Store.ViewAccounts(ctx, func(tx Tx) error {
		users, err := paging.All(func(page paging.Request) (paging.Page[User], error) { return tx.Users(ctx, page) })
		for _, user := range users {
			if known[user.Name] || known[normalName(user.Email)] {
				names = append(names, user.Name)
			}
		}
		return err
	})
	return names, err
}
