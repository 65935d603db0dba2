package document

import (
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// Mask stands for a secret value wherever one would be shown. Applied, it
// means "keep the stored value".
const Mask = "********"

// The names under which a Secret holds credentials.
const (
	UsernameValue   = "username"
	PasswordValue   = "password"
	PrivateKeyValue = "privateKey"
)

// Secret is values that are encrypted at rest and literal to Ansible.
type Secret struct {
	Values source.Ordered[string] `json:"values,omitempty"`
	// From is set if the values are not written, but read from outside.
	From *SecretSource `json:"from,omitempty"`
}

func (s *Secret) validate(at source.Place, report *fault.Report) {
	s.checkNames(at, report)
	if s.From != nil {
		s.From.Vault.validate(at.Field("from", "vault"), report)
	}
}

func (s *Secret) checkNames(at source.Place, report *fault.Report) {
	for _, entry := range s.Values {
		if entry.Name == "" || entry.Name == PriorityVariable {
			report.Errorf(at.Field("values", entry.Name), "a secret value cannot have this name; choose another")
		}
	}
}

// Masked returns the document, or for a Secret a copy without its values.
func (d *Document) Masked() *Document {
	secret, isSecret := d.Spec.(*Secret)
	if !isSecret {
		return d
	}
	spec := &Secret{From: secret.From}
	for _, entry := range secret.Values {
		if secret.From == nil { // else its author wrote none
			spec.Values = append(spec.Values, source.Entry[string]{Name: entry.Name, Value: Mask})
		}
	}
	masked := *d
	masked.Spec = spec
	return &masked
}

// Unmask replaces a Secret's masked values with those of the stored one, which may be nil.
func (d *Document) Unmask(stored *Document, report *fault.Report) {
	secret, isSecret := d.Spec.(*Secret)
	if !isSecret || secret.From != nil {
		return
	}
	var known source.Ordered[string]
	if stored != nil {
		known = stored.Spec.(*Secret).Values
	}
	for i, entry := range secret.Values {
		kept, found := known.Get(entry.Name)
		if entry.Value != Mask {
			if found && entry.Value != kept && len(entry.Value)-len(strings.Trim(entry.Value, "*")) >= len(Mask) {
				report.Errorf(d.At("spec", "values", entry.Name), "this value still has the stars that stood for the stored one; replace them all, or leave just %s to keep it", Mask)
			}
			continue
		}
		if !found {
			report.Errorf(d.At("spec", "values", entry.Name), "this value is masked, and there is no stored one to keep; give the real value")
		}
		secret.Values[i].Value = kept
	}
}
