package play

import (
	"context"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// addPlaybooks gives each playbook its repository, its vault passwords and its secret files.
func (p *Player) addPlaybooks(ctx context.Context, tx state.Tx, st *stage, asked Play, run *rollout.Run) error {
	run.Supplies = map[string]rollout.Supplies{}
	for _, playbook := range asked.Playbooks {
		supplies := rollout.Supplies{SecretFiles: map[string]string{}}
		if playbook.Git != nil {
			if err := p.addRepository(ctx, tx, st, playbook.Git, &supplies); err != nil {
				return err
			}
		}
		vault := playbook.Options.VaultSecret
		if err := p.library.LoadSecret(ctx, tx, st.current, vault); err != nil {
			return err
		}
		supplies.VaultPasswords = st.current.ValuesOf(vault)
		if vault != "" && len(supplies.VaultPasswords) == 0 {
			return fault.New(fault.Conflict, "There is no vault password for playbook %s; add a Secret %s that holds it, and retry.", playbook.Name, vault)
		}
		for _, file := range playbook.Files {
			if file.Secret == nil {
				continue
			}
			if err := p.library.LoadSecret(ctx, tx, st.current, file.Secret.Secret); err != nil {
				return err
			}
			content, found := st.shippedSecret(file.Secret.Secret)[file.Secret.Key]
			if !found {
				return fault.New(fault.Conflict, "Playbook %s needs the value %s of Secret %s, which is gone; put it back, and retry.",
					playbook.Name, file.Secret.Key, file.Secret.Secret)
			}
			supplies.SecretFiles[file.Path] = content
		}
		run.Supplies[playbook.Name] = supplies
	}
	return nil
}

func (p *Player) addRepository(ctx context.Context, tx state.Tx, st *stage, pin *revision.Pin, supplies *rollout.Supplies) error {
	err := p.library.LoadSecret(ctx, tx, st.current, pin.Secret)
	repository := revision.Repository{Git: pin.Git, Credentials: st.current.ValuesOf(pin.Secret)}
	repository.SkipSubmodules = !pin.Submodules
	supplies.Checkout = func(ctx context.Context, folder string) error {
		return p.config.Repositories.Checkout(ctx, repository, pin.Commit, folder)
	}
	if lender, lends := p.config.Repositories.(state.CredentialLender); lends && len(repository.Credentials) > 0 {
		supplies.SignIn = func(folder string) ([]string, error) { return lender.SignIn(repository, folder) }
	}
	return err
}

// shippedSecret returns a Secret's values as the rollout froze them, or else as they are now.
func (st *stage) shippedSecret(name string) map[string]string {
	if st.frozen[name] != nil {
		return st.frozen.ValuesOf(name)
	}
	return st.current.ValuesOf(name)
}
