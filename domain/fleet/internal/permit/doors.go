// Package permit says who may do what, approval included. It reads whatever a right depends on, and writes only
// the audit entry of a reveal. Every door of every room goes through it.
package permit

import (
	"context"
	"errors"
	"fmt"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
)

// View runs a read for someone who may see the scope. The action is for the log: see Doing.
func View[T any](ctx context.Context, store state.Store, action string, scope document.Key, read func(state.Tx) (T, error)) (result T, err error) {
	defer Doing(&err, action, scope)
	if err := MayRead(ctx, scope); err != nil {
		return result, err
	}
	err = store.View(ctx, func(tx state.Tx) (err error) {
		result, err = read(tx)
		return err
	})
	return result, err
}

// Update runs a write for someone who may change the scope.
func Update(ctx context.Context, store state.Store, action string, scope document.Key, write func(state.Tx) error) (err error) {
	defer Doing(&err, action, scope)
	if err := MayChange(ctx, scope); err != nil {
		return err
	}
	return store.Update(ctx, write)
}

// Doing is deferred at a door, and has an internal error say what was being done, and to what. A refusal says that itself.
func Doing(err *error, action string, object document.Key) {
	if _, said := errors.AsType[doorError](*err); *err == nil || said || fault.IsRefusal(*err) {
		return
	}
	if object.Name != "" {
		action += " (" + object.String() + ")"
	}
	*err = doorError{fmt.Errorf("%s: %w", action, *err)}
}

// doorError has passed a door, so that no other wraps it again.
type doorError struct{ error }

func (e doorError) Unwrap() error { return e.error }

// ViewMachine runs a read for someone who may see the machine's node set.
func ViewMachine[T any](ctx context.Context, store state.Store, environment, name string, read func(state.Tx, *state.Machine) (T, error)) (T, error) {
	return View(ctx, store, "read machine "+name, Anywhere, func(tx state.Tx) (none T, err error) {
		machine, err := tx.Machine(ctx, InEnvironment(environment).Environment, name)
		if err != nil {
			return none, err
		}
		if err := MayRead(ctx, machine.Set()); err != nil {
			return none, err
		}
		return read(tx, machine)
	})
}

// Administer runs a transaction for an admin. A webhook hears of every node set, so only they see or change one.
func Administer[T any](ctx context.Context, transact func(context.Context, func(state.Tx) error) error, do func(state.Tx) (T, error)) (result T, err error) {
	defer Doing(&err, "manage webhooks", Anywhere)
	if err := access.Require(ctx, access.Admin); err != nil {
		return result, err
	}
	err = transact(ctx, func(tx state.Tx) (err error) {
		result, err = do(tx)
		return err
	})
	return result, err
}

// RecordReveal refuses all but an admin of the scope, and notes in the audit log that they were shown a subject's secrets.
func RecordReveal(ctx context.Context, store state.Store, scope document.Key, subject string) (err error) {
	defer Doing(&err, "record a reveal", scope)
	if err := mayReveal(ctx, scope); err != nil {
		return err
	}
	return store.Update(ctx, func(tx state.Tx) error { return access.Record(ctx, tx, "reveal secrets", subject, "") })
}
