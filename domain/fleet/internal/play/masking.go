package play

import (
	"maps"
	"slices"

	"rollcall/domain/parallel"
	"rollcall/domain/rollout"
	"rollcall/domain/value"
)

// openVaults returns the text of each !vault value that a run's machines have and its
// passwords open, to be masked. It leaves out other hosts' own, since each is slow to open on purpose.
func (p *Player) openVaults(run rollout.Run) []string {
	var passwords []string
	for _, supplies := range run.Supplies {
		passwords = slices.AppendSeq(passwords, maps.Values(supplies.VaultPasswords))
	}
	if len(passwords) == 0 {
		return nil
	}
	slices.Sort(passwords)
	passwords = slices.Compact(passwords)
	return parallel.Map(ciphertextsOf(run), func(ciphertext string) string {
		if text, known := p.openedVaults.Load(ciphertext); known {
			return text.(string)
		}
		text, opened := p.config.OpenVault(ciphertext, passwords)
		if opened {
			p.openedVaults.Store(ciphertext, text)
		}
		return text
	})
}

func ciphertextsOf(run rollout.Run) []string {
	found, inRun := map[string]bool{}, map[string]bool{}
	var search func(value.Map)
	search = func(vars value.Map) {
		for _, variable := range vars {
			search(variable.Value.Members())
			if variable.Value.Kind() == value.KindVault {
				found[variable.Value.Text()] = true
			}
		}
	}
	for _, name := range run.Limit {
		inRun[name] = true
	}
	search(run.ExtraVars)
	for _, section := range run.Inventory {
		search(section.Vars)
		for _, host := range section.Hosts {
			if inRun[host.Name] {
				search(host.Vars)
			}
		}
	}
	return slices.Collect(maps.Keys(found))
}
