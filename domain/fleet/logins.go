package fleet

import (
	"context"
	"slices"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/rollout"
)

// AddressKey is the pinned key of a host that is no machine, such as a jump host.
type AddressKey struct {
	// Address is as in known_hosts: host, or [host]:port.
	Address  string    `json:"address"`
	Key      string    `json:"key"`
	PinnedAt time.Time `json:"pinnedAt"`
}

// AddressKeyTx stores the keys of hosts that are no machine.
type AddressKeyTx interface {
	AddressKeys(ctx context.Context, environment string) ([]AddressKey, error)
	// AddAddressKey leaves a key that is pinned already.
	AddAddressKey(ctx context.Context, environment string, key AddressKey) error
	DeleteAddressKey(ctx context.Context, environment, address string) error
}

// AddressKeys returns an environment's pinned keys of hosts that are no machine, by address.
func (s *Service) AddressKeys(ctx context.Context, environment string) ([]AddressKey, error) {
	scope := inEnvironment(environment)
	return view(ctx, s, scope, func(tx Tx) ([]AddressKey, error) { return tx.AddressKeys(ctx, scope.Environment) })
}

// ForgetAddressKey unpins the key of an address, so that the next one it shows is accepted.
func (s *Service) ForgetAddressKey(ctx context.Context, environment, address string) error {
	environment = inEnvironment(environment).Environment
	if err := access.RequireIn(ctx, access.Operator, environment); err != nil {
		return err
	}
	return s.config.Store.Update(ctx, func(tx Tx) error {
		keys, err := tx.AddressKeys(ctx, environment)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(keys, func(key AddressKey) bool { return key.Address == address }) {
			return fault.New(fault.NotFound, "No key is pinned for %.260q in environment %s.", address, environment)
		}
		if err := tx.DeleteAddressKey(ctx, environment, address); err != nil {
			return err
		}
		return access.Record(ctx, tx, "forget host key", address, "environment "+environment)
	})
}

// addLogins says how to reach every host. Only a missing credential of one of the targets is an error.
func (w *worker) addLogins(ctx context.Context, tx Tx, st *stage, _ play, run *rollout.Run) error {
	run.Logins, run.AddressKeys = map[string]rollout.Login{}, map[string]string{}
	today := hostsByName(st.today)
	for _, set := range slices.Concat(st.own, st.seen) {
		for _, host := range set.Hosts {
			var login rollout.Login
			if args, found := inventory.Find(set.Vars(host), "ansible_ssh_args"); found && args.Secret == nil {
				login.SSHArgs = args.Value.Text()
			}
			if machine := st.machines[host.Name]; machine != nil {
				login.HostKey = machine.HostKey
			}
			if current := today[host.Name]; current != nil {
				host = current
			}
			if err := w.addCredentials(ctx, tx, st, host, &login); err != nil && (!fault.Is(err, fault.Conflict) || slices.Contains(run.Limit, host.Name)) {
				return err
			}
			run.Logins[host.Name] = login
		}
	}
	keys, err := tx.AddressKeys(ctx, w.set.Environment)
	for _, key := range keys {
		run.AddressKeys[key.Address] = key.Key
	}
	return err
}

func (w *worker) addCredentials(ctx context.Context, tx Tx, st *stage, host *inventory.Host, login *rollout.Login) error {
	login.Jump = host.Connection.Jump
	for _, need := range []struct {
		into                *string
		what, secret, value string
	}{
		{&login.PrivateKey, "SSH key", host.KeySecret, document.PrivateKeyValue},
		{&login.Password, "SSH password", host.Connection.PasswordSecret, document.PasswordValue},
		{&login.JumpKey, "key for the jump host", host.Connection.JumpKeySecret, document.PrivateKeyValue},
		{&login.BecomePassword, "become password", host.Connection.BecomeSecret, document.PasswordValue},
	} {
		if err := w.loadSecret(ctx, tx, st.current, need.secret); err != nil {
			return err
		}
		if *need.into, _ = st.current.get(need.secret, need.value); need.secret != "" && *need.into == "" {
			return fault.New(fault.Conflict, "There is no %s for %s; add a Secret %s with the value %s, and retry.", need.what, host.Name, need.secret, need.value)
		}
	}
	return nil
}

// pin saves a key that a machine, or another host at an address, showed at first contact.
func (w *worker) pin(ctx context.Context, event rollout.Event) {
	if err := w.write(ctx, func(ctx context.Context, tx Tx, _ *Record) error {
		if event.Type == rollout.EventAddressKey {
			return tx.AddAddressKey(ctx, w.set.Environment, AddressKey{Address: event.Task, Key: event.Text, PinnedAt: w.config.Now()})
		}
		return tx.SetHostKey(ctx, w.set.Environment, event.Machine, event.Text)
	}); err != nil {
		w.config.Logger.ErrorContext(ctx, "cannot pin a host key", "host", event.Machine+event.Task, "error", err)
	}
}
