package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"

	"rollcall/domain/fault"
	"rollcall/domain/paging"
)

// AdminName is the user that an unattended first start creates.
const AdminName = "admin"

// Config is what a Service is made of. All but Store may be left out.
type Config struct {
	Store Store
	// AdminToken is an admin's API token that is configured, not stored.
	AdminToken string
	// Provider signs people in, and Groups says what they may then do.
	Provider Provider
	Groups   GroupGrants
	// PublicURL starts the links that reset passwords.
	PublicURL string
}

// Service manages accounts.
type Service struct {
	config    Config
	setupCode string
	attempts  attempts
	changes   changes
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
	user, err := newUser(UserRequest{Name: name, Password: password, Role: Admin})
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
		return addUser(WithActor(ctx, user.Actor()), tx, user)
	})
}

// hash is fast, which is enough for secrets that are random.
func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func sameText(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }
