package state

import (
	"context"

	"rollcall/domain/access"
	"rollcall/domain/paging"
)

// PeopleTx reads users, for whom the fleet acts and to whom it writes. Package access changes them.
type PeopleTx interface {
	User(ctx context.Context, name string) (access.User, error)
	Users(ctx context.Context, page paging.Request) (paging.Page[access.User], error)
}
