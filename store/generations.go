package store

import (
	"context"
	"time"

	"rollcall/domain/fleet/state"
)

func (t *tx) Generation(ctx context.Context) (int, error) { return setting[int](ctx, t, "generation") }

func (t *tx) NextGeneration(ctx context.Context) error {
	return t.NextGenerationOf(ctx, state.Everything)
}

func (t *tx) NextGenerationOf(ctx context.Context, changed ...state.Subject) error {
	generation, err := t.Generation(ctx)
	if err != nil {
		return err
	}
	if err := t.putSetting(ctx, "generation", generation+1); err != nil {
		return err
	}
	return each(ctx, t, `
		INSERT INTO generations (subject, generation) VALUES ($1, $2)
		ON CONFLICT (subject) DO UPDATE SET generation = excluded.generation`, changed,
		func(subject state.Subject) []any { return []any{subject, generation + 1} })
}

func (t *tx) ChangedSince(ctx context.Context, generation int) ([]state.Subject, error) {
	return all(ctx, t, itself[state.Subject], `SELECT subject FROM generations WHERE generation > $1`, generation)
}

func (t *tx) Locked(ctx context.Context, holder string) ([]state.Subject, error) {
	return all(ctx, t, itself[state.Subject], `SELECT subject FROM locks WHERE holder <> $1 AND held_until > $2`, holder, millis{new(time.Now())})
}

func (t *tx) PutLock(ctx context.Context, lock state.Lock, subjects []state.Subject) error {
	return each(ctx, t, `
		INSERT INTO locks (subject, holder, held_until) VALUES ($1, $2, $3)
		ON CONFLICT (subject) DO UPDATE SET holder = excluded.holder, held_until = excluded.held_until`, subjects,
		func(subject state.Subject) []any { return []any{subject, lock.Holder, millis{&lock.Until}} })
}

func (t *tx) DeleteLock(ctx context.Context, holder string) error {
	return t.exec(ctx, `DELETE FROM locks WHERE holder = $1 OR held_until <= $2`, holder, millis{new(time.Now())})
}
