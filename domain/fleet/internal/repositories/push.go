package repositories

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/permit"
	"rollcall/domain/fleet/state"
)

// Delivery is a request of a forge's push webhook.
type Delivery struct {
	Body []byte
	// Signature is the body's HMAC in hex, which may follow "sha256=". Token is the secret itself, which GitLab sends instead.
	Signature, Token string
}

func (d Delivery) isSignedWith(secret string) bool {
	secret = strings.TrimSpace(secret)
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(d.Body)
	signature, _ := hex.DecodeString(strings.TrimPrefix(d.Signature, "sha256=")) // what is not hex is no match
	return secret != "" && (hmac.Equal(signature, mac.Sum(nil)) || hmac.Equal([]byte(d.Token), []byte(secret)))
}

// errUnsigned says the same of every refusal, since a stranger may be asking.
var errUnsigned = fault.New(fault.Unauthenticated, "This is not signed with the webhookSecret of a repository of that name; check the address and the secret.")

// NotePush has a repository asked for news at once. Nothing in the delivery is believed but its signature, so repeating one does no harm.
func (s *Service) NotePush(ctx context.Context, name string, delivery Delivery) (err error) {
	defer permit.Doing(&err, "note a push", Key(name))
	var f *followed
	err = s.config.Store.View(ctx, func(tx state.Tx) (err error) {
		f, err = s.core().load(ctx, tx, name)
		return err
	})
	if fault.Is(err, fault.NotFound) {
		return errUnsigned
	}
	if err != nil {
		return err
	}
	for _, secret := range f.secrets.ValuesOf(f.spec.WebhookSecret) {
		if delivery.isSignedWith(secret) {
			return s.config.Store.Update(ctx, func(tx state.Tx) error { return s.makeDue(ctx, tx, name) })
		}
	}
	return errUnsigned
}

func (s *Service) makeDue(ctx context.Context, tx state.Tx, name string) error {
	repository, err := tx.Repository(ctx, name)
	if err != nil {
		return err
	}
	repository.Due = s.config.Now()
	return tx.PutRepository(ctx, repository)
}
