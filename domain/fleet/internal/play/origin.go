package play

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/rollout"
)

// addOrigin gives the run of an imported inventory the files that lay beside it.
func (p *Player) addOrigin(_ context.Context, _ state.Tx, st *stage, asked Play, run *rollout.Run) error {
	origin := asked.Revision.Origin
	if origin == nil {
		return nil
	}
	run.Origin, run.InventoryFiles = origin, map[string]string{}
	values := st.shippedSecret(origin.FilesSecret)
	for _, file := range origin.Files {
		content, found := values[file.Secret.Key]
		name, encoded := strings.CutSuffix(file.Path, document.Base64Suffix)
		if encoded {
			decoded, err := base64.StdEncoding.DecodeString(content)
			content, found = string(decoded), found && err == nil
		}
		if !found {
			return fault.New(fault.Conflict, "The inventory's file %s is gone from Secret %s, or damaged; import the inventory again, and retry.", name, origin.FilesSecret)
		}
		run.InventoryFiles[name] = content
	}
	return nil
}

// addVaultPasswords finds the passwords for the inventory's vault files, and refuses a run without the right one.
func (p *Player) addVaultPasswords(ctx context.Context, tx state.Tx, st *stage, asked Play, _ *rollout.Run) error {
	playbooks := asked.Playbooks
	if asked.Revision.Exact {
		playbooks = slices.Concat(playbooks, asked.Revision.Playbooks) // a check or a job has the same inventory
	}
	for _, playbook := range playbooks {
		if err := p.library.LoadSecret(ctx, tx, st.current, playbook.Options.VaultSecret); err != nil {
			return err
		}
		st.vaultPasswords = slices.AppendSeq(st.vaultPasswords, maps.Values(st.current.ValuesOf(playbook.Options.VaultSecret)))
	}
	st.vaultPasswords = slices.Compact(slices.Sorted(slices.Values(st.vaultPasswords)))
	origin := asked.Revision.Origin
	if origin == nil || origin.VaultCheck == "" || asked.Playbooks[0].Text == rollout.Probe().Text {
		return nil
	}
	if !origin.IsOpenedBy(st.vaultPasswords, p.config.OpenVault) {
		return fault.New(fault.Conflict, "No vault password opens the inventory's vault files; put theirs in a Secret, name that as the vaultSecret of playbook %s, and roll out again.",
			asked.Playbooks[0].Name)
	}
	return nil
}
