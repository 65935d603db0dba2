package play

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// largestVault bounds the files of a repository that are searched for secrets.
const largestVault = 1 << 20

// vaultText matches a wholly encrypted file, and a !vault value with its indentation.
var vaultText = regexp.MustCompile(`\$ANSIBLE_VAULT;[^\r\n]*(\s+[0-9a-f]{2,}\b)+`)

// onRepositoryVaults returns supplies whose checkouts tell found what their passwords open in the repository.
func (p *Player) onRepositoryVaults(all map[string]rollout.Supplies, found func(secrets []string) error) map[string]rollout.Supplies {
	all = maps.Clone(all)
	for name, supplies := range all {
		checkout, passwords := supplies.Checkout, slices.Collect(maps.Values(supplies.VaultPasswords))
		if checkout == nil || len(passwords) == 0 {
			continue
		}
		supplies.Checkout = func(ctx context.Context, folder string) error {
			if err := checkout(ctx, folder); err != nil {
				return err
			}
			secrets, err := p.secretsIn(os.DirFS(folder), passwords)
			if err != nil || len(secrets) == 0 {
				return err
			}
			return found(secrets)
		}
		all[name] = supplies
	}
	return all
}

func (p *Player) secretsIn(repository fs.FS, passwords []string) (secrets []string, _ error) {
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if info, err := entry.Info(); err != nil || info.Size() > largestVault {
			return err
		}
		content, err := fs.ReadFile(repository, name)
		secrets = append(secrets, p.secretsInText(string(content), passwords)...)
		return err
	})
	return secrets, err
}

func (p *Player) secretsInText(content string, passwords []string) (secrets []string) {
	for _, place := range vaultText.FindAllStringIndex(content, -1) {
		text := p.openVault(vaulted{ciphertext: content[place[0]:place[1]]}, passwords, false).text
		if place[0] == 0 {
			secrets = append(secrets, secretsOfFile(text)...)
		} else {
			secrets = append(secrets, text)
		}
	}
	return secrets
}

// furtherVaults returns the texts that can hold a vault, beside the inventory and the repositories: the playbooks' own
// files, and the values that the machines had before. A diff shows those even if no run has ever used them.
func furtherVaults(ctx context.Context, tx state.Tx, st *stage, asked Play, run *rollout.Run) (texts []string, err error) {
	if len(st.vaultPasswords) == 0 {
		return nil, nil
	}
	texts = slices.Collect(maps.Values(run.InventoryFiles))
	for _, playbook := range asked.Playbooks {
		texts = slices.AppendSeq(append(texts, playbook.Text), maps.Values(run.Supplies[playbook.Name].SecretFiles))
		for _, file := range playbook.Files {
			texts = append(texts, file.Content)
		}
	}
	var snapshots []state.Snapshot
	for _, name := range asked.Machines {
		if machine := st.machines[name]; machine != nil && machine.Applied.Host != "" {
			snapshots = append(snapshots, machine.Applied)
		}
	}
	earlier, err := revisions.ReadSnapshots(ctx, tx, snapshots...)
	for _, machine := range earlier {
		for _, variable := range machine.Inventory.Vars(machine.Host) {
			for _, ciphertext := range variable.Value.Vaults() {
				texts = append(texts, " "+ciphertext) // as a value, and not a whole file
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(texts))), err
}

// secretsOfFile returns the texts of a file of variables, or else all of the file.
func secretsOfFile(content string) (secrets []string) {
	var report fault.Report
	var collect func(value.Map)
	collect = func(vars value.Map) {
		for _, variable := range vars {
			collect(variable.Value.Members())
			if kind := variable.Value.Kind(); kind == value.KindUnsafe || kind == value.KindString && !strings.Contains(variable.Value.Text(), "{{") {
				secrets = append(secrets, variable.Value.Text())
			}
		}
	}
	for _, tree := range source.Read(source.File{Content: []byte(content)}, &report) {
		collect(tree.Variables(&report))
	}
	if report.Failed() {
		return []string{content}
	}
	return secrets
}
