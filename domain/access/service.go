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

// Service manages accounts.
type Service struct {
	store Store
	// adminToken is the hash of a token that is configured, not stored.
	adminToken string
	setupCode  string
}

// NewService returns a service that also accepts adminToken, if that is not empty.
func NewService(store Store, adminToken string) *Service {
	service := &Service{store: store, setupCode: rand.Text()}
	if adminToken != "" {
		service.adminToken = hash(adminToken)
	}
	return service
}

// SetupCode returns the code with which the first admin can be created, or ""
// once there is a user. It lasts until then, or until this process ends.
func (s *Service) SetupCode(ctx context.Context) (code string, err error) {
	err = s.store.ViewAccounts(ctx, func(tx Tx) error {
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
	user, err := newUser(name, password, Admin)
	if err != nil {
		return err
	}
	return s.store.UpdateAccounts(ctx, func(tx Tx) error {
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

// AuditLog returns what people did, newest first. It is for admins.
func (s *Service) AuditLog(ctx context.Context, page paging.Request) (entries paging.Page[audit.Entry], err error) {
	if err := Require(ctx, Admin); err != nil {
		return entries, err
	}
	err = s.store.ViewAccounts(ctx, func(tx Tx) error {
		entries, err = tx.Entries(ctx, page)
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
