package repositories_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"testing"

	"golang.org/x/crypto/ssh"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
)

func (l *lab) savedKey() fleet.Credentials {
	l.Save("{apiVersion: rollcall/v1, kind: Secret, metadata: {name: key}, spec: {values: {privateKey: " + fmt.Sprintf("%q", privateKey(l.T)) + "}}}")
	return fleet.Credentials{Secret: "key"}
}

func TestConnectingAsksOnlyForWhatIsMissing(t *testing.T) {
	l := newLab(t)
	l.origin.Git("rm", "rollcall.yaml")
	l.push("backup.yml", "- {hosts: all}\n")
	asked := fleet.Connection{URL: l.origin.Folder, Name: infra, Environments: []string{"staging"}}
	proposal, err := l.ProposeConnection(l.Ctx, asked)
	l.Must(err)
	Equal(l.Fleet, "what is missing", proposal.Missing, []fleet.Need{fleet.NeedsSSHKey, fleet.NeedsPlaybook})
	_, err = l.Connect(l.Ctx, asked)
	l.Refused(err, fault.Invalid, "ssh", "playbook")

	asked.Playbook, asked.SSH = "deploy.yml", fleet.Credentials{Values: map[string]string{"privateKey": "ssh-ed25519 AAAA"}}
	_, err = l.Connect(l.Ctx, asked)
	l.Refused(err, fault.Invalid, "privateKey")
	asked.SSH = l.savedKey()
	_, err = l.Connect(l.user("olga", "operator"), asked)
	l.Refused(err, fault.Forbidden, "Secret key")
	_, err = l.Connect(l.user("pia", "operator:production secret:*"), asked)
	l.Refused(err, fault.Forbidden, "staging")
	proposal, err = l.ProposeConnection(l.Ctx, asked)
	l.Must(err)
	Equal(l.Fleet, "whether a plan saved anything", l.has(staging), false)

	commit := l.push(stagingVars, "port: 81\n")
	_, err = l.Connect(l.Ctx, asked, proposal.Plan.ID)
	l.Refused(err, fault.Stale)
	proposal, err = l.Connect(l.Ctx, asked)
	l.Must(err)
	Equal(l.Fleet, "the plan", touched(proposal.Plan), []string{"create stage-1"})
	Equal(l.Fleet, "the commits", []string{l.status().Commit, l.commitOf(staging)}, []string{commit, commit})
	again := l.sync()
	Equal(l.Fleet, "what the next sync changes", len(again.Documents)+len(touched(again)), 0)
	_, err = l.Connect(l.Ctx, asked)
	l.Refused(err, fault.Conflict, "already")
}

func TestConnectingKeepsWhatTheRepositorySays(t *testing.T) {
	l := newLab(t)
	l.push("rollcall.yaml", l.documents("template: {ssh: {keySecret: fleet-key}}"))
	asked := fleet.Connection{URL: l.origin.Folder, Name: infra}
	proposal, err := l.ProposeConnection(l.Ctx, asked)
	l.Must(err)
	Equal(l.Fleet, "what is missing", proposal.Missing, []fleet.Need{fleet.NeedsSSHKey})

	asked.SSH = fleet.Credentials{Values: map[string]string{"privateKey": privateKey(t)}}
	_, err = l.Connect(l.Ctx, asked)
	l.Must(err)
	Equal(l.Fleet, "whether the key has the name that is expected", l.has(document.KindSecret.Key("", "fleet-key")), true)
	holding, err := l.Holding(l.Ctx, production)
	l.Must(err)
	Equal(l.Fleet, "the node set's file", holding, fleet.Holding{Key: production, Repository: infra, File: "rollcall.yaml"})
}

func privateKey(t testing.TB) string {
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(block))
}
