package value

import "slices"

// Vaults returns the ciphertexts in a value, at any depth.
func (v Value) Vaults() []string {
	if v.kind == KindVault {
		return []string{v.text}
	}
	var found []string
	for _, member := range v.members {
		found = append(found, member.Value.Vaults()...)
	}
	return found
}

// ReplaceVaults returns the value with another in the place of each ciphertext.
func (v Value) ReplaceVaults(replace func(ciphertext string) Value) Value {
	if v.kind == KindVault {
		return replace(v.text)
	}
	v.members = slices.Clone(v.members)
	for i := range v.members {
		v.members[i].Value = v.members[i].Value.ReplaceVaults(replace)
	}
	return v
}
