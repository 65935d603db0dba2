package web

import (
	"encoding/hex"
	"slices"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/fault"
	"rollcall/domain/fleet"
)

// Findings is how far a connection has come.
type Findings struct {
	fleet.Proposal
	// Asked is only for what was chosen. No secret value is sent back.
	Asked   fleet.Connection
	Refusal *fault.Error
	// Again says why a plan is shown once more.
	Again string
}

func (f Findings) needs(need fleet.Need) bool { return slices.Contains(f.Needs, need) }

func (f Findings) lacks(need fleet.Need) bool { return slices.Contains(f.Missing, need) }

func (f Findings) takes(environment string) bool {
	return len(f.Asked.Environments) == 0 || slices.Contains(f.Asked.Environments, environment)
}

// VaultField names the field for the password of a vault ID.
func VaultField(id string) string { return "vault." + id }

func vaultLabel(id string, all []string) string {
	if len(all) == 1 {
		return "Vault password"
	}
	return "Vault password for " + id
}

// fieldID is the same for a vault ID in every answer, and safe in a selector.
func fieldID(vaultID string) string { return "vault-" + hex.EncodeToString([]byte(vaultID)) }

func missingText(missing []fleet.Need) string {
	wanted := map[fleet.Need]string{
		fleet.NeedsPlaybook: "the playbook", fleet.NeedsSSHKey: "the hosts' key", fleet.NeedsVaultPassword: "the vault password",
	}
	var words []string
	for _, need := range missing {
		words = append(words, wanted[need])
	}
	return "you have given " + english.WordSeries(words, "and")
}
