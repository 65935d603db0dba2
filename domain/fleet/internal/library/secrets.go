package library

import (
	"context"

	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
)

// SecretValues is Secrets in the clear, by name.
type SecretValues map[string]*document.Secret

func (c *Core) ReadSecrets(ctx context.Context, tx state.Tx, shipped ...state.Frozen) (SecretValues, error) {
	values := SecretValues{}
	for _, frozen := range shipped {
		for name, number := range frozen.Secrets {
			if values[name] != nil {
				continue
			}
			version, err := tx.Version(ctx, document.KindSecret.Key("", name), number)
			if err != nil {
				return nil, err
			}
			doc, err := c.Unseal(version)
			if err != nil {
				return nil, err
			}
			values[name] = doc.Spec.(*document.Secret)
		}
	}
	return values, nil
}

// LoadSecret adds a Secret's current values, unless it has no name or is there already. A missing one is empty.
func (c *Core) LoadSecret(ctx context.Context, tx state.Tx, values SecretValues, name string) error {
	if name == "" || values[name] != nil {
		return nil
	}
	stored, err := c.Current(ctx, tx, document.KindSecret.Key("", name))
	if values[name] = new(document.Secret); stored.Document != nil {
		values[name] = stored.Document.Spec.(*document.Secret)
	}
	return err
}

func (v SecretValues) Get(secret, key string) (string, bool) {
	if v[secret] == nil {
		return "", false
	}
	return v[secret].Values.Get(key)
}

func (v SecretValues) Of(variable inventory.Var) (string, bool) {
	return v.Get(variable.Secret.Secret, variable.Secret.Key)
}

func (v SecretValues) All() []string {
	var values []string
	for _, secret := range v {
		for _, entry := range secret.Values {
			values = append(values, entry.Value)
		}
	}
	return values
}

func (v SecretValues) ValuesOf(name string) map[string]string {
	values := map[string]string{}
	if v[name] != nil {
		for _, entry := range v[name].Values {
			values[entry.Name] = entry.Value
		}
	}
	return values
}
