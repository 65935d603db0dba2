package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"

	"rollcall/domain/audit"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
)

// AdminName is the user that an unattended first start creates.
const AdminName = "admin"

const longestSearch = 500

// Config is what a Service is made of. All but Store may be left out.
type Config struct {
	Store Store
	// AdminToken is an admin's API token that is configured, not stored.
	AdminToken string
	// Provider signs people in, and Groups says what they may then do.
	Provider Provider
	Groups   GroupGrants
}

// Service manages accounts.
type Service struct {
	config    Config
	setupCode string
	attempts  attempts
}

// NewService returns a service.
func NewService(config Config) *Service {
	return &Service{config: config, setupCode: rand.Text(), attempts: newAttempts()}
}

// SetupCode returns the code with which the first admin can be created, or ""
// once there is a user. It lasts until then, or until this process ends.
func (s *Service) SetupCode(ctx context.Context) (code string, err error) {
	err = s.config.Store.ViewAccounts(ctx, func(tx Tx) error {
		users, err := tx.Users(ctx, paging.Request{Limit: 1})
		if err == nil && users.Total == 0 {
			code = s.setupCode
		}
		return err
	})
	return code, err
}

// Setup creates the first admin.
func (s *Service) Setup(ctx context.Context, code, name, password string) error {
	errCode := fault.New(fault.Forbidden, "This set-up link is not valid any more. Sign in, or use the link that the server printed when it last started.")
	if !sameText(code, s.setupCode) {
		return errCode
	}
	user, err := newUser(name, password, Admin, nil)
	if err != nil {
		return err
	}
	return s.config.Store.UpdateAccounts(ctx, func(tx Tx) error {
		users, err := tx.Users(ctx, paging.Request{Limit: 1})
		if err != nil {
			return err
		}
		if users.Total > 0 {
			return errCode
		}
		return addUser(WithActor(ctx, user.actor()), tx, user)
	})
}

// AuditLog returns the entries that match, newest first. It is for admins.
func (s *Service) AuditLog(ctx context.Context, filter audit.Filter, page paging.Request) (entries paging.Page[audit.Entry], err error) {
	if err := Require(ctx, Admin); err != nil {
		return entries, err
	}
	if len(filter.Words) > longestSearch {
		return entries, fault.New(fault.Invalid, "A search can have at most %d characters; shorten it.", longestSearch)
	}
	err = s.config.Store.ViewAccounts(ctx, func(tx Tx) error {
		entries, err = tx.Entries(ctx, filter, page)
		return err
	})
	return entries, err
}

// Record adds what the context's actor did to the audit log.
func Record(ctx context.Context, log audit.Log, action, subject, detail string) error {
	return log.Record(ctx, audit.Entry{Actor: ActorOf(ctx).Name, Action: action, Subject: subject, Detail: detail})
}

// hash is fast, which is enough for secrets that are random.
func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func sameText(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
