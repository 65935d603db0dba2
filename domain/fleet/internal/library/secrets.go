package library

import (
	"context"
	"fmt"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fleet/state"
	"rollcall/domain/inventory"
)

// SecretValues is Secrets in the clear, by name.
type SecretValues map[string]*document.Secret

// ReadSecrets returns the Secrets that are shipped, each at the first version that is named.
func (c *Core) ReadSecrets(ctx context.Context, tx state.Tx, shipped ...state.Frozen) (SecretValues, error) {
	values := SecretValues{}
	for _, frozen := range shipped {
		for name, sealed := range frozen.Sealed {
			doc, err := c.Unseal(state.Version{Key: document.KindSecret.Key("", name), Sealed: sealed})
			if err != nil {
				return nil, err
			}
			values[name] = doc.Spec.(*document.Secret)
		}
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
	values[name] = new(document.Secret)
	if stored.Document != nil {
		values[name] = stored.Document.Spec.(*document.Secret)
	}
	return err
}

// Get returns one value of a Secret.
func (v SecretValues) Get(secret, key string) (string, bool) {
	if v[secret] == nil {
		return "", false
	}
	return v[secret].Values.Get(key)
}

// Of returns the value that a secret variable stands for.
func (v SecretValues) Of(variable inventory.Var) (string, bool) {
	return v.Get(variable.Secret.Secret, variable.Secret.Key)
}

// All returns every value of every Secret, for masking.
func (v SecretValues) All() []string {
	var values []string
	for _, secret := range v {
		for _, entry := range secret.Values {
			values = append(values, entry.Value)
		}
	}
	return values
}

// ValuesOf returns a Secret's values, by key.
func (v SecretValues) ValuesOf(name string) map[string]string {
	values := map[string]string{}
	if v[name] != nil {
		for _, entry := range v[name].Values {
			values[entry.Name] = entry.Value
		}
	}
	return values
}

// Unseal decrypts a Secret's version.
func (c *Core) Unseal(version state.Version) (*document.Document, error) {
	text, err := c.config.Keys.Open(version.Key.String(), version.Sealed)
	if err != nil {
		return nil, err
	}
	return document.Parse(version.Key, string(text))
}

// NewVersion prepares a document for storing.
func (c *Core) NewVersion(doc *document.Document, blobs blob.Batch) (state.Version, error) {
	version := state.Version{Key: doc.Key()}
	masked, err := doc.Masked().YAML()
	if err != nil {
		return state.Version{}, fmt.Errorf("store %s: %w", doc.Key(), err)
	}
	version.Text = blobs.Put([]byte(masked))
	if doc.Kind == document.KindSecret {
		whole, err := doc.YAML()
		if err != nil {
			return state.Version{}, fmt.Errorf("store %s: %w", doc.Key(), err)
		}
		version.Sealed = c.config.Keys.Seal(version.Key.String(), []byte(whole))
	}
	return version, nil
}
