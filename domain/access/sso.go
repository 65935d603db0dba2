package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"rollcall/domain/fault"
)

// ssoSessionLifetime is short, since the provider is asked for someone's groups only at sign-in.
const ssoSessionLifetime = 12 * time.Hour

// Provider is an OpenID Connect provider.
type Provider interface {
	// SignInURL returns where to send the browser.
	SignInURL(ctx context.Context, challenge Challenge) (string, error)
	// Identify redeems the code that the browser came back with.
	Identify(ctx context.Context, challenge Challenge, code string) (Identity, error)
}

// Challenge ties the provider's answer to the browser that asked.
type Challenge struct{ State, Nonce, Verifier string }

// challengeOf derives all from one secret in a cookie, so that any server can finish what another began.
func challengeOf(attempt string) Challenge {
	return Challenge{State: hash("state " + attempt), Nonce: hash("nonce " + attempt), Verifier: hash("verifier " + attempt)}
}

// Identity is who the provider says that someone is.
type Identity struct {
	// Subject is unique, and never changes.
	Subject string
	Name    string
	// Email is empty unless the provider gives one.
	Email string
	// Groups is nil if the provider says nothing of them.
	Groups []string
	// GroupsWithheld says that it has left them out, as Entra ID does for someone who has over 200.
	GroupsWithheld bool
}

// GroupGrants gives the members of the provider's groups their rights.
type GroupGrants map[string]Grants

// ParseGroupGrants reads "GROUP=GRANTS;GROUP=GRANTS". A group's name may hold "=", as those of LDAP do.
func ParseGroupGrants(text string) (GroupGrants, error) {
	groups := GroupGrants{}
	for entry := range strings.SplitSeq(text, ";") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		cut := strings.LastIndex(entry, "=")
		grants, err := ParseGrants(entry[cut+1:])
		if err != nil {
			return nil, err
		}
		group := strings.TrimSpace(entry[:max(cut, 0)])
		if group == "" || len(grants) == 0 {
			return nil, fault.New(fault.Invalid, "%.80q maps no group to a role; write GROUP=GRANTS, such as platform=admin.", entry)
		}
		groups[group] = append(groups[group], grants...)
	}
	return groups, nil
}

func (g GroupGrants) of(groups []string) (grants Grants) {
	for _, group := range groups {
		for _, grant := range g[group] {
			if !slices.Contains(grants, grant) {
				grants = append(grants, grant)
			}
		}
	}
	return grants
}

// HasSingleSignOn reports whether a provider is configured.
func (s *Service) HasSingleSignOn() bool { return s.config.Provider != nil }

var errNoProvider = fault.New(fault.NotFound, "This server has no single sign-on; sign in with a password.")

// BeginSingleSignOn returns where to send the browser, and a secret for it to keep until it is back.
func (s *Service) BeginSingleSignOn(ctx context.Context) (address, attempt string, err error) {
	if !s.HasSingleSignOn() {
		return "", "", errNoProvider
	}
	attempt = rand.Text()
	address, err = s.config.Provider.SignInURL(ctx, challengeOf(attempt))
	return address, attempt, err
}

// FinishSingleSignOn starts a session for whoever the provider vouches for, and
// returns its secret. Their rights become those of their groups.
func (s *Service) FinishSingleSignOn(ctx context.Context, attempt, state, code string) (session string, err error) {
	identity, err := s.identify(ctx, attempt, state, code)
	if err != nil {
		return "", err
	}
	if session, err = s.admit(ctx, identity); err != nil {
		return "", s.recordFailedSignIn(ctx, normalName(identity.Name), err)
	}
	return session, nil
}

// SingleSignOnRefusal returns the error that the provider sent the browser back with. Only the
// browser that asked is shown its words, so that no link can put words of its own on the page.
func (s *Service) SingleSignOnRefusal(attempt, state, code, description string) error {
	if err := s.checkAttempt(attempt, state); err != nil {
		return err
	}
	return fault.New(fault.Unauthenticated, "The provider did not sign you in (%.500s). Try again, or show this to an admin.",
		strings.TrimSuffix(code+": "+description, ": "))
}

func (s *Service) checkAttempt(attempt, state string) error {
	switch {
	case !s.HasSingleSignOn():
		return errNoProvider
	case attempt == "" || !sameText(state, challengeOf(attempt).State):
		return fault.New(fault.Unauthenticated, "This sign-in was not started in this browser, or is used up; start it again.")
	}
	return nil
}

func (s *Service) identify(ctx context.Context, attempt, state, code string) (Identity, error) {
	if err := s.checkAttempt(attempt, state); err != nil {
		return Identity{}, err
	}
	if code == "" {
		return Identity{}, fault.New(fault.Unauthenticated, "The provider did not sign you in; try again, or ask its admin for access to Rollcall.")
	}
	succeeded, err := s.attempts.begin(ctx, "")
	if err != nil {
		return Identity{}, err
	}
	identity, err := s.config.Provider.Identify(ctx, challengeOf(attempt), code)
	if err == nil {
		succeeded()
	}
	return identity, err
}

func (s *Service) admit(ctx context.Context, identity Identity) (session string, err error) {
	user := User{Name: normalName(identity.Name), Subject: identity.Subject, Grants: s.config.Groups.of(identity.Groups), CreatedAt: time.Now()}
	if checkEmail(identity.Email) == nil {
		user.Email = identity.Email
	}
	switch {
	case checkName(user.Name) != nil || user.Name == AdminName:
		return "", fault.New(fault.Forbidden, "The provider calls you %.100q, which cannot be a user name here; ask an admin to set --oidc-name-claim.", identity.Name)
	case identity.GroupsWithheld:
		return "", fault.New(fault.Forbidden, "The provider left out your groups, as Entra ID does for someone who has over 200. "+
			"Your account here is unchanged. Ask an admin to have it send only the groups that are assigned to Rollcall.")
	}
	ctx = WithActor(ctx, user.Actor())
	defer s.changes.announce()
	err = s.config.Store.UpdateAccounts(ctx, func(tx Tx) error {
		if err := align(ctx, tx, user, identity); err != nil || len(user.Grants) == 0 {
			return err
		}
		session, err = startSession(ctx, tx, ssoSessionLifetime)
		return err
	})
	switch {
	case err != nil || session != "":
		return session, err
	case identity.Groups == nil:
		return "", fault.New(fault.Forbidden, "None of your groups has a role in Rollcall, since the provider named none; ask an admin to check that it sends --oidc-groups-claim.")
	}
	return "", fault.New(fault.Forbidden, "None of your groups has a role in Rollcall; ask an admin to map one with --oidc-groups.")
}

// align brings the stored user into line with what the provider says. Someone whose groups give no rights is removed, with their
// tokens. If it says nothing of groups, which a wrong setting does to everyone, they only lose their rights until it does again.
func align(ctx context.Context, tx Tx, user User, identity Identity) error {
	known, err := tx.User(ctx, user.Name)
	switch isNew := fault.Is(err, fault.NotFound); {
	case isNew && len(user.Grants) == 0:
		return nil
	case isNew:
		return addUser(ctx, tx, user)
	case err != nil:
		return err
	case known.Subject != user.Subject:
		return fault.New(fault.Conflict, "The user name %s is someone else's here; ask an admin to remove that user.", user.Name)
	case known.Disabled:
		return errDisabled(user.Name)
	case len(user.Grants) == 0 && identity.Groups != nil:
		return removeUser(ctx, tx, known)
	}
	aligned := known
	aligned.Grants, aligned.Email = user.Grants, cmp.Or(known.Email, user.Email)
	if slices.Equal(known.Grants, aligned.Grants) {
		return tx.PutUser(ctx, aligned)
	}
	return changeRights(ctx, tx, known, aligned)
}
