package fleet

import (
	"context"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/inventory"
	"rollcall/domain/revision"
)

// Frozen is all that a rollout ships. It is stored as JSON, so its tags are a format.
type Frozen struct {
	Revision blob.Hash `json:"revision"`
	// Seen are the revisions of the other node sets that it names.
	Seen map[string]blob.Hash `json:"seen,omitempty"`
	// Secrets are the versions of the Secrets that it names.
	Secrets map[string]int `json:"secrets,omitempty"`
	// Playbook is that of a job which names one.
	Playbook *revision.Playbook `json:"playbook,omitempty"`
	// Live are further revisions, each for the machines that name it.
	Live []Frozen `json:"live,omitempty"`
}

// of returns what is shipped to the machines that name a revision, or that name none.
func (f Frozen) of(revision string) Frozen {
	for _, live := range f.Live {
		if string(live.Revision) == revision {
			live.Playbook = f.Playbook
			return live
		}
	}
	return f
}

// freeze returns what a rollout of a node set would ship now.
func freeze(ctx context.Context, tx Tx, key document.Key) (Frozen, error) {
	head, err := tx.NodeSet(ctx, key)
	if err != nil {
		return Frozen{}, err
	}
	references, err := withPlaybookReferences(ctx, tx, key)
	if err != nil {
		return Frozen{}, err
	}
	frozen := Frozen{Revision: head.Revision, Seen: map[string]blob.Hash{}, Secrets: map[string]int{}}
	for named := range references {
		switch named.Kind {
		case document.KindNodeSet:
			var seen Head
			if seen, err = tx.NodeSet(ctx, named); err == nil {
				frozen.Seen[named.Name] = seen.Revision
			}
		case document.KindSecret:
			var version Version
			if version, err = tx.Version(ctx, named, 0); err == nil {
				frozen.Secrets[named.Name] = version.Number
			}
		default:
		}
		if err != nil && !fault.Is(err, fault.NotFound) {
			return Frozen{}, err
		}
	}
	return frozen, nil
}

// secretValues is Secrets in the clear, by name.
type secretValues map[string]*document.Secret

func (s *Service) readSecrets(ctx context.Context, tx Tx, shipped ...Frozen) (secretValues, error) {
	values := secretValues{}
	for _, frozen := range shipped {
		for name, number := range frozen.Secrets {
			if values[name] != nil {
				continue
			}
			version, err := tx.Version(ctx, document.KindSecret.Key("", name), number)
			if err != nil {
				return nil, err
			}
			doc, err := s.unseal(version)
			if err != nil {
				return nil, err
			}
			values[name] = doc.Spec.(*document.Secret)
		}
	}
	return values, nil
}

// loadSecret adds a Secret's current values, unless it has no name or is there already. A missing one is empty.
func (s *Service) loadSecret(ctx context.Context, tx Tx, values secretValues, name string) error {
	if name == "" || values[name] != nil {
		return nil
	}
	stored, err := s.current(ctx, tx, document.KindSecret.Key("", name))
	if values[name] = new(document.Secret); stored.Document != nil {
		values[name] = stored.Document.Spec.(*document.Secret)
	}
	return err
}

func (v secretValues) get(secret, key string) (string, bool) {
	if v[secret] == nil {
		return "", false
	}
	return v[secret].Values.Get(key)
}

func (v secretValues) of(variable inventory.Var) (string, bool) {
	return v.get(variable.Secret.Secret, variable.Secret.Key)
}

func (v secretValues) all() []string {
	var values []string
	for _, secret := range v {
		for _, entry := range secret.Values {
			values = append(values, entry.Value)
		}
	}
	return values
}
