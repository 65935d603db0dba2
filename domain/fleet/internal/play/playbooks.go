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
		supplies, err := p.repositoryOf(ctx, tx, st, playbook.Git)
		if err != nil {
			return err
		}
		supplies.SecretFiles = map[string]string{}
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

// repositoryOf returns no supplies for a playbook that has no pin.
func (p *Player) repositoryOf(ctx context.Context, tx state.Tx, st *stage, pin *revision.Pin) (rollout.Supplies, error) {
	if pin == nil {
		return rollout.Supplies{}, nil
	}
	err := p.library.LoadSecret(ctx, tx, st.current, pin.Secret)
	repository := revision.Repository{Git: pin.Git, Credentials: st.current.ValuesOf(pin.Secret)}
	repository.SkipSubmodules = !pin.Submodules
	return state.SuppliesOf(p.config.Repositories, repository, pin.Commit), err
}

// shippedSecret returns a Secret's values as the rollout froze them, or else as they are now.
func (st *stage) shippedSecret(name string) map[string]string {
	if st.frozen[name] != nil {
		return st.frozen.ValuesOf(name)
	}
	return st.current.ValuesOf(name)
}
