package store

import (
	"context"

	"rollcall/domain/rollout"
)

// setting returns a setting, or the zero value if it has none.
func setting[T any](ctx context.Context, t *tx, name string) (T, error) {
	return one(ctx, t, fromJSON[T], nil, `SELECT value FROM settings WHERE name = $1`, name)
}

func (t *tx) putSetting(ctx context.Context, name string, value any) error {
	return t.exec(ctx, `
		INSERT INTO settings (name, value) VALUES ($1, COALESCE($2, 'null'))
		ON CONFLICT (name) DO UPDATE SET value = excluded.value`, name, asJSON{value})
}

func (t *tx) Freeze(ctx context.Context) (*rollout.Freeze, error) {
	return setting[*rollout.Freeze](ctx, t, "freeze")
}

func (t *tx) SetFreeze(ctx context.Context, freeze *rollout.Freeze) error {
	return t.putSetting(ctx, "freeze", freeze)
}

func (t *tx) EnvironmentFreezes(ctx context.Context) ([]*rollout.Freeze, error) {
	return setting[[]*rollout.Freeze](ctx, t, "environment freezes")
}

func (t *tx) SetEnvironmentFreezes(ctx context.Context, freezes []*rollout.Freeze) error {
	return t.putSetting(ctx, "environment freezes", freezes)
}

// StoredRoot returns the wrapped root of the database's keys, or nil.
func (s *Store) StoredRoot(ctx context.Context) (root []byte, err error) {
	err = s.view(ctx, func(t *tx) error {
		root, err = setting[[]byte](ctx, t, "root")
		return err
	})
	return root, err
}

// ReplaceRoot stores what replace makes of the wrapped root.
func (s *Store) ReplaceRoot(ctx context.Context, replace func([]byte) ([]byte, error)) error {
	return s.update(ctx, func(t *tx) error {
		root, err := setting[[]byte](ctx, t, "root")
		if err == nil {
			root, err = replace(root)
		}
		if err != nil {
			return err
		}
		return t.putSetting(ctx, "root", root)
	})
}

// Root returns the wrapped root of the database's keys. The first time, it stores what create returns.
func (s *Store) Root(ctx context.Context, create func() ([]byte, error)) (root []byte, err error) {
	err = s.update(ctx, func(t *tx) error {
		if root, err = setting[[]byte](ctx, t, "root"); err != nil || root != nil {
			return err
		}
		if root, err = create(); err != nil {
			return err
		}
		return t.putSetting(ctx, "root", root)
	})
	return root, err
}
