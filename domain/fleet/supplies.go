package fleet

import (
	"context"
	"maps"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/revision"
	"rollcall/domain/rollout"
)

// addSupplies gives each playbook its repository, its vault passwords and its secret files.
func (w *worker) addSupplies(ctx context.Context, tx Tx, st *stage, p play, run *rollout.Run) (err error) {
	run.Supplies = map[string]rollout.Supplies{}
	for _, playbook := range p.playbooks {
		supplies := rollout.Supplies{SecretFiles: map[string]string{}}
		if playbook.Git != nil {
			if supplies.Checkout, err = w.checkoutOf(ctx, tx, st, playbook.Git); err != nil {
				return err
			}
		}
		vault := playbook.Options.VaultSecret
		if err := w.loadSecret(ctx, tx, st.current, vault); err != nil {
			return err
		}
		if supplies.VaultPasswords = st.current.valuesOf(vault); vault != "" && len(supplies.VaultPasswords) == 0 {
			return fault.New(fault.Conflict, "There is no vault password for playbook %s; add a Secret %s that holds it, and retry.", playbook.Name, vault)
		}
		for _, file := range playbook.Files {
			if file.Secret == nil {
				continue
			}
			if err := w.loadSecret(ctx, tx, st.current, file.Secret.Secret); err != nil {
				return err
			}
			content, found := st.shippedSecret(file.Secret.Secret)[file.Secret.Key]
			if !found {
				return fault.New(fault.Conflict, "Playbook %s needs the value %s of Secret %s, which is gone; put it back, and retry.", playbook.Name, file.Secret.Key, file.Secret.Secret)
			}
			supplies.SecretFiles[file.Path] = content
		}
		run.Supplies[playbook.Name] = supplies
	}
	return nil
}

func (w *worker) checkoutOf(ctx context.Context, tx Tx, st *stage, pin *revision.Pin) (func(context.Context, string) error, error) {
	err := w.loadSecret(ctx, tx, st.current, pin.Secret)
	repository := revision.Repository{Git: pin.Git, Credentials: st.current.valuesOf(pin.Secret)}
	return func(ctx context.Context, folder string) error {
		return w.config.Repositories.Checkout(ctx, repository, pin.Commit, folder)
	}, err
}

// shippedSecret returns a Secret's values as the rollout froze them, or else as they are now.
func (st *stage) shippedSecret(name string) map[string]string {
	if st.frozen[name] != nil {
		return st.frozen.valuesOf(name)
	}
	return st.current.valuesOf(name)
}

func (v secretValues) valuesOf(name string) map[string]string {
	values := map[string]string{}
	if v[name] != nil {
		for _, entry := range v[name].Values {
			values[entry.Name] = entry.Value
		}
	}
	return values
}

// withPlaybookReferences returns what a node set names, and what its playbooks do.
func withPlaybookReferences(ctx context.Context, tx Tx, set document.Key) (document.References, error) {
	references, err := tx.References(ctx, set)
	all := document.References{}
	for key, needed := range references {
		if all[key] = needed; key.Kind != document.KindPlaybook {
			continue
		}
		further, err := tx.References(ctx, key)
		if err != nil {
			return nil, err
		}
		maps.Copy(all, further)
	}
	return all, err
}
