package watch_test

import (
	"fmt"
	"strings"
	"testing"

	"rollcall/domain/access"
	"rollcall/domain/driver/git/gittest"
	"rollcall/domain/fleet"
	"rollcall/domain/fleet/fleettest"
)

func planned(plan *fleet.Plan) string {
	var lines []string
	for _, set := range plan.NodeSets {
		for _, machine := range set.Machines {
			for _, change := range machine.Changes {
				lines = append(lines, strings.TrimSpace(fmt.Sprintln(machine.Name, change.Field, change.Before, change.After)))
			}
		}
	}
	return strings.Join(lines, "; ")
}

func TestAReleasedCommitIsScannedAndOnlyAnExactSetFollowsItsReads(t *testing.T) {
	t.Parallel()
	repository := gittest.New(t)
	repository.Commit("first", map[string]string{
		"site.yml":                     "- {hosts: balancers, roles: [lb]}",
		"roles/lb/tasks/main.yml":      "- template: {src: lb.cfg.j2, dest: /etc/lb.cfg}",
		"roles/lb/templates/lb.cfg.j2": "{% for h in groups['web'] %}{{ hostvars[h].port }}{% endfor %}",
		"README.md":                    "first",
	})
	f := fleettest.Start(t, func(config *fleet.Config) { config.Repositories = mirrorsOf(t, repository) })
	admin := f.As("admin", access.Admin)
	shop := func(exact bool, port int) string {
		return nodeSet("shop", fmt.Sprintf("exact: %t, playbooks: [site], nodes: {w: {groups: [web], vars: {port: %d}}, lb: {groups: [balancers]}, db: {}}",
			exact, port))
	}
	f.Save(playbook("site", repository, "site.yml"), shop(false, 80))
	f.Must(f.Store.Update(admin, func(tx fleet.Tx) error {
		reading := must(tx.Reading(admin, "site"))
		reading.Scan, reading.ExactDigest = nil, "" // as the first release left it
		return tx.PutReading(admin, "site", reading)
	}))

	plan := must(f.Plan(admin, edit(shop(false, 81))))
	fleettest.Equal(f, "the inexact set's plan", planned(plan), "w vars.port 80 81")
	f.Says(strings.Join(plan.Warnings, "\n"), "may read other hosts", "docs or inventories")
	must(f.FetchPlaybook(admin, "site"))
	fleettest.Equal(f, "the plan after a fetch", planned(must(f.Plan(admin, edit(shop(false, 81))))), "w vars.port 80 81")

	f.Save(shop(true, 80))
	f.RollOut("shop")
	repository.Commit("second", map[string]string{"README.md": "second"})
	must(f.FetchPlaybook(admin, "site"))
	fleettest.Equal(f, "the exact set's plan", planned(f.Save(shop(true, 81))), "w vars.port 80 81; lb hostvars.w.port 80 81")
	fleettest.Equal(f, "the machines that are rolled out", len(f.RollOut("shop").Machines), 2)
}

func TestAPreviewShowsNoVariableOfASetThatOneMayNotRead(t *testing.T) {
	t.Parallel()
	f := fleettest.Start(t)
	const reader = `{apiVersion: rollcall/v1, kind: Playbook, metadata: {name: dump}, spec: {inline: "- {hosts: all, tasks: [debug: {var: hostvars}]}"}}`
	f.Save(reader)
	f.Save(nodeSet("hush", "nodes: {h: {vars: {plan: merger}}}"), nodeSet("web", "playbooks: [dump], nodes: {w: {}}"))
	seeing := edit(nodeSet("web", "playbooks: [dump], sees: [hush], nodes: {w: {}}"))
	f.Says(planned(must(f.Plan(f.As("admin", access.Admin), seeing))), "hostvars.h.plan", "merger")
	narrow := access.WithActor(t.Context(), access.Actor{Name: "narrow", Grants: must(access.ParseGrants("operator:default/web"))})
	fleettest.Equal(f, "the plan", planned(must(f.Plan(narrow, seeing))), "w sees.hush")
}
