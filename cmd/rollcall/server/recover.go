package server

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"rollcall/domain/access"
	"rollcall/domain/fault"
	"rollcall/store"
)

// RecoverAdmin makes a user an admin, while a server may be running, and returns the link that sets their password.
func RecoverAdmin(ctx context.Context, config Config, name string) (_ access.ResetLink, err error) {
	db, err := store.Attach(ctx, config.location())
	if err != nil {
		return access.ResetLink{}, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	link, err := access.RecoverAdmin(ctx, access.Config{Store: db, PublicURL: strings.TrimSuffix(config.PublicURL, "/")}, name)
	if err != nil && !fault.IsRefusal(err) {
		err = fmt.Errorf("%w; if an earlier release last used this database, start this one on it first", err)
	}
	return link, err
}
