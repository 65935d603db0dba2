package store

import (
	"context"
	"strconv"
	"strings"
	"time"
	"unicode"

	"rollcall/domain/access"
	"rollcall/domain/audit"
	"rollcall/domain/fault"
	"rollcall/domain/paging"
)

const (
	userFields  = `users.name, role, grants, subject, password_hash, users.created_at, disabled, email, mail_off, reset_hash, reset_until`
	tokenFields = `id, name, user_name, scope, created_at, expires_at, last_used_at`
)

var errNoCredential = fault.New(fault.NotFound, "There is no such session or token.")

func userColumns(u *access.User) []any {
	return []any{
		&u.Name, &u.Role, asJSON{&u.Grants}, &u.Subject, &u.PasswordHash, millis{&u.CreatedAt},
		&u.Disabled, &u.Email, &u.MailOff, &u.Reset.Hash, millis{&u.Reset.Until},
	}
}

func tokenColumns(k *access.Token) []any {
	return []any{&k.ID, &k.Name, &k.User, asJSON{&k.Scope}, millis{&k.CreatedAt}, millis{&k.ExpiresAt}, millis{&k.LastUsedAt}}
}

func (t *tx) User(ctx context.Context, name string) (access.User, error) {
	return one(ctx, t, userColumns, fault.New(fault.NotFound, "There is no user %.100q.", name), `SELECT `+userFields+` FROM users WHERE name = $1`, name)
}

func (t *tx) Users(ctx context.Context, page paging.Request) (paging.Page[access.User], error) {
	return listing[access.User]{
		into: userColumns, fields: userFields, from: `users WHERE TRUE`,
		key: "name", keyOf: func(u access.User) string { return u.Name },
	}.page(ctx, t, page)
}

func (t *tx) PutUser(ctx context.Context, u access.User) error {
	return t.exec(ctx, `
		INSERT INTO users (name, role, grants, subject, password_hash, created_at, disabled, email, mail_off, reset_hash, reset_until)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (name) DO UPDATE SET role = excluded.role, grants = excluded.grants, password_hash = excluded.password_hash,
			disabled = excluded.disabled, email = excluded.email, mail_off = excluded.mail_off, reset_hash = excluded.reset_hash, reset_until = excluded.reset_until`,
		u.Name, u.Role, asJSON{u.Grants}, u.Subject, u.PasswordHash, millis{&u.CreatedAt}, u.Disabled, u.Email, u.MailOff, u.Reset.Hash, millis{&u.Reset.Until})
}

func (t *tx) DeleteUser(ctx context.Context, name string) error {
	if err := t.exec(ctx, `UPDATE appointments SET orphaned = TRUE WHERE author = $1`, name); err != nil {
		return err
	}
	return t.exec(ctx, `DELETE FROM users WHERE name = $1`, name)
}

func (t *tx) SessionUser(ctx context.Context, hash string) (access.User, error) {
	return one(ctx, t, userColumns, errNoCredential,
		`SELECT `+userFields+` FROM sessions JOIN users ON users.name = user_name WHERE hash = $1 AND expires_at > $2`, hash, time.Now().UnixMilli())
}

func (t *tx) AddSession(ctx context.Context, hash, user string, expires time.Time) error {
	if err := t.exec(ctx, `DELETE FROM sessions WHERE expires_at <= $1`, time.Now().UnixMilli()); err != nil {
		return err
	}
	return t.exec(ctx, `INSERT INTO sessions (hash, user_name, expires_at) VALUES ($1, $2, $3)`, hash, user, millis{&expires})
}

func (t *tx) DeleteSession(ctx context.Context, hash string) error {
	return t.exec(ctx, `DELETE FROM sessions WHERE hash = $1`, hash)
}

func (t *tx) DeleteSessionsOf(ctx context.Context, user string) error {
	return t.exec(ctx, `DELETE FROM sessions WHERE user_name = $1`, user)
}

func (t *tx) TokenByHash(ctx context.Context, hash string) (access.Token, error) {
	return one(ctx, t, tokenColumns, errNoCredential, `SELECT `+tokenFields+` FROM tokens WHERE hash = $1`, hash)
}

func (t *tx) Token(ctx context.Context, id string) (access.Token, error) {
	return one(ctx, t, tokenColumns, errNoCredential, `SELECT `+tokenFields+` FROM tokens WHERE id = $1`, id)
}

func (t *tx) Tokens(ctx context.Context, user string, page paging.Request) (paging.Page[access.Token], error) {
	return listing[access.Token]{
		into: tokenColumns, fields: tokenFields, from: `tokens WHERE $1 IN ('', user_name)`,
		key: "id", keyOf: func(k access.Token) string { return k.ID },
	}.page(ctx, t, page, user)
}

func (t *tx) AddToken(ctx context.Context, k access.Token, hash string) error {
	return t.exec(ctx, `INSERT INTO tokens (hash, `+tokenFields+`) VALUES ($1, $2, $3, $4, $5, $6, $7, 0)`,
		hash, k.ID, k.Name, k.User, asJSON{k.Scope}, millis{&k.CreatedAt}, millis{&k.ExpiresAt})
}

func (t *tx) SetTokenUse(ctx context.Context, id string, at time.Time) error {
	return t.exec(ctx, `UPDATE tokens SET last_used_at = $2 WHERE id = $1`, id, millis{&at})
}

func (t *tx) DeleteToken(ctx context.Context, id string) error {
	return t.exec(ctx, `DELETE FROM tokens WHERE id = $1`, id)
}

func (t *tx) Record(ctx context.Context, e audit.Entry) error {
	return t.exec(ctx, `
		INSERT INTO audit_entries (id, recorded_at, actor, action, subject, detail, via)
		VALUES ((SELECT COALESCE(MAX(id), 0) + 1 FROM audit_entries), $1, $2, $3, $4, $5, $6)`,
		time.Now().UnixMilli(), e.Actor, e.Action, e.Subject, e.Detail, e.Via)
}

func (t *tx) Entries(ctx context.Context, filter audit.Filter, page paging.Request) (paging.Page[audit.Entry], error) {
	var args params
	where := []string{`recorded_at >= ` + args.add(millis{&filter.Since})}
	if !filter.Until.IsZero() {
		where = append(where, `recorded_at < `+args.add(millis{&filter.Until}))
	}
	if filter.Actor != "" {
		where = append(where, `actor = `+args.add(filter.Actor))
	}
	for word := range strings.FieldsSeq(filter.Words) {
		where = append(where, args.contains(`LOWER(actor || ' ' || via || ' ' || action || ' ' || subject || ' ' || detail)`, strings.Map(lowerASCII, word)))
	}
	return listing[audit.Entry]{
		into: func(e *audit.Entry) []any {
			return []any{&e.ID, millis{&e.At}, &e.Actor, &e.Action, &e.Subject, &e.Detail, &e.Via}
		},
		fields: `id, recorded_at, actor, action, subject, detail, via`, from: `audit_entries WHERE ` + strings.Join(where, " AND "),
		key: "id", keyOf: func(e audit.Entry) string { return strconv.Itoa(e.ID) }, newestFirst: true,
	}.page(ctx, t, page, args...)
}

// lowerASCII is what LOWER does in both databases.
func lowerASCII(r rune) rune {
	if r > unicode.MaxASCII {
		return r
	}
	return unicode.ToLower(r)
}
