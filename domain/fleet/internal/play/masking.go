package play

import (
	"maps"
	"slices"

	"rollcall/domain/parallel"
	"rollcall/domain/rollout"
	"rollcall/domain/value"
)

// vaulted is a !vault value with the variable that it is part of.
type vaulted struct{ variable, ciphertext string }

type openedVault struct {
	text string
	// fromFile is set if an import sealed it, for being in a wholly encrypted file.
	fromFile bool
}

// openVaults returns the text of each !vault value that the passwords open, to be masked. An exact run gets
// what came from vault files as plain values, as Ansible would have read them. Any other run leaves out
// the values of hosts that it is not for, since each is slow to open on purpose.
func (p *Player) openVaults(run *rollout.Run, passwords []string, exact bool) []string {
	if len(passwords) == 0 {
		return nil
	}
	found := vaultedIn(run, exact)
	results := parallel.Map(found, func(sealed vaulted) openedVault { return p.openVault(sealed, passwords, exact) })
	texts, plain := make([]string, len(found)), map[vaulted]string{}
	for i, result := range results {
		texts[i] = result.text
		if result.fromFile {
			plain[found[i]] = result.text
		}
	}
	if len(plain) > 0 {
		for i := range run.Inventory {
			section := &run.Inventory[i]
			section.Vars, section.Overrides = withPlain(section.Vars, plain), withPlain(section.Overrides, plain)
			for j := range section.Hosts {
				section.Hosts[j].Vars = withPlain(section.Hosts[j].Vars, plain)
			}
		}
	}
	return texts
}

func (p *Player) openVault(sealed vaulted, passwords []string, exact bool) openedVault {
	if known, isKnown := p.openedVaults.Load(sealed); isKnown {
		return known.(openedVault)
	}
	text, opened := p.config.OpenVault(sealed.ciphertext, passwords)
	if !opened {
		return openedVault{}
	}
	result := openedVault{text: text, fromFile: exact && p.config.FromVaultFile(sealed.variable, sealed.ciphertext, text, passwords)}
	p.openedVaults.Store(sealed, result)
	return result
}

func withPlain(vars value.Map, plain map[vaulted]string) value.Map {
	vars = slices.Clone(vars)
	for i, variable := range vars {
		vars[i].Value = variable.Value.ReplaceVaults(func(ciphertext string) value.Value {
			if text, found := plain[vaulted{variable.Name, ciphertext}]; found {
				return value.String(text)
			}
			return value.Vault(ciphertext)
		})
	}
	return vars
}

func vaultedIn(run *rollout.Run, everyHost bool) []vaulted {
	found, inRun := map[vaulted]bool{}, map[string]bool{}
	search := func(vars value.Map) {
		for _, variable := range vars {
			for _, ciphertext := range variable.Value.Vaults() {
				found[vaulted{variable.Name, ciphertext}] = true
			}
		}
	}
	for _, name := range run.Limit {
		inRun[name] = true
	}
	search(run.ExtraVars)
	for _, section := range run.Inventory {
		search(section.Vars)
		search(section.Overrides)
		for _, host := range section.Hosts {
			if everyHost || inRun[host.Name] {
				search(host.Vars)
			}
		}
	}
	return slices.Collect(maps.Keys(found))
}
