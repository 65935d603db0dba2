package play

import (
	"context"
	"slices"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/internal/sshkey"
	"rollcall/domain/inventory"
	"rollcall/domain/rollout"
	"rollcall/domain/secret"
)

// addLogins says how to reach every host. A missing credential matters only once that host is a target.
func (p *Player) addLogins(ctx context.Context, tx state.Tx, st *stage, _ Play, run *rollout.Run) error {
	run.Logins, st.lacking = map[string]rollout.Login{}, map[string]error{}
	today := revisions.HostsByName(st.today)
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
			if err := p.addCredentials(ctx, tx, st, host, &login); fault.Is(err, fault.Conflict) {
				st.lacking[host.Name] = err
			} else if err != nil {
				return err
			}
			run.Logins[host.Name] = login
		}
	}
	return nil
}

func (p *Player) addAddressKeys(ctx context.Context, tx state.Tx, run *rollout.Run) error {
	run.AddressKeys = map[string]string{}
	keys, err := tx.AddressKeys(ctx, p.set.Environment)
	for _, key := range keys {
		run.AddressKeys[key.Address] = key.Key
	}
	return err
}

func (p *Player) addCredentials(ctx context.Context, tx state.Tx, st *stage, host *inventory.Host, login *rollout.Login) error {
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
		if err := p.library.LoadSecret(ctx, tx, st.current, need.secret); err != nil {
			return err
		}
		*need.into, _ = st.current.Get(need.secret, need.value)
		if need.secret != "" && *need.into == "" {
			return fault.New(fault.Conflict,
				"There is no %s for %s; add a Secret %s with the value %s, and retry.", need.what, host.Name, need.secret, need.value)
		}
		if need.value == document.PrivateKeyValue && *need.into != "" {
			passphrase, _ := st.current.Get(need.secret, document.PassphraseValue)
			*need.into = p.openKey(lockedKey{*need.into, passphrase})
		}
	}
	return nil
}

type lockedKey struct{ text, passphrase string }

// openKey takes the passphrase off a key, once for all hosts and batches, since that is slow on purpose.
func (p *Player) openKey(key lockedKey) string {
	if opened, known := p.openedKeys.Load(key); known {
		return opened.(string)
	}
	opened, _ := sshkey.Open(key.text, key.passphrase) // ssh may yet read what the first release stored, and the run says so if not
	p.openedKeys.Store(key, opened)
	return opened
}

// hiding masks the opened keys too. Each opening spells a key anew, so those are not kept with the past secrets.
func (p *Player) hiding(secrets []string) *secret.Masker {
	for _, key := range p.openedKeys.Range {
		secrets = append(secrets, key.(string))
	}
	for _, password := range p.passwords {
		secrets = append(secrets, password.Value.Text())
	}
	return secret.Hiding(secrets)
}

// pin saves a key that a machine, or another host at an address, showed at first contact.
func (p *Player) pin(ctx context.Context, event rollout.Event) {
	if err := p.claim.Write(ctx, func(ctx context.Context, tx state.Tx, _ *state.Record) error {
		if event.Type == rollout.EventAddressKey {
			return tx.AddAddressKey(ctx, p.set.Environment, state.AddressKey{Address: event.Task, Key: event.Text, PinnedAt: p.config.Now()})
		}
		return tx.SetHostKey(ctx, p.set.Environment, event.Machine, event.Text)
	}); err != nil {
		p.config.Logger.ErrorContext(ctx, "cannot pin a host key", "host", event.Machine+event.Task, "error", err)
	}
}
