package decisions_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/git"
	"rollcall/domain/driver/git/gittest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/rollout"
)

var staging, production = document.KindNodeSet.Key("staging", Web), document.KindNodeSet.Key("production", Web)

const fromStaging = "promotion: {from: staging/web}"

// stage returns the node set web of an environment, whose one machine is named after that.
func stage(environment string, more ...string) string {
	fields := "playbooks: [site], template: {varsFrom: [{varSet: app}, {secret: db}]}, nodes: {" + environment + ": {}}"
	return documenttest.YAML(document.KindNodeSet, "web, environment: "+environment, strings.Join(append(more, fields), ", "))
}

func app(release string) string {
	return documenttest.YAML(document.KindVarSet, "app", "vars: {release: "+release+"}")
}

func with(f *Fleet, name, grants string) context.Context {
	parsed, err := access.ParseGrants(grants)
	f.Must(err)
	return access.WithActor(f.Ctx, access.Actor{Name: name, Grants: parsed})
}

// chain is staging and production, both rolled out at the release one.
type chain struct{ *Fleet }

func newChain(f *Fleet, more ...string) chain {
	c := chain{f}
	f.Save(app("one"), stage("staging"), stage("production", more...))
	c.act(staging, RollOut)
	if started := c.latest(production); started != nil {
		f.Finish(started, nil)
	} else {
		c.act(production, RollOut)
	}
	return c
}

func (c chain) act(set document.Key, intent fleet.Intent) *rollout.Rollout {
	c.T.Helper()
	return c.Finish(c.Act(c.Ctx, set, intent))
}

func (c chain) latest(set document.Key) *rollout.Rollout {
	status, err := c.Status(c.Ctx, set)
	c.Must(err)
	return status.Latest
}

func (c chain) prove(documents ...string) {
	c.T.Helper()
	c.Save(documents...)
	Equal(c.Fleet, "the rollout upstream", c.act(staging, RollOut).Phase, rollout.Succeeded)
}

func (c chain) promote() *fleet.Plan {
	c.T.Helper()
	plan, err := c.Promote(c.Ctx, production)
	c.Must(err)
	return plan
}

func (c chain) refuses(parts ...string) {
	c.T.Helper()
	_, err := c.Promote(c.Ctx, production)
	c.Refused(err, fault.Conflict, parts...)
}

func (c chain) pending() (reasons []string) {
	pending, err := c.Pending(c.Ctx, production)
	c.Must(err)
	for _, machine := range pending.Machines {
		reasons = append(reasons, machine.Reasons...)
	}
	return reasons
}

func (c chain) status() *fleet.Promotion {
	promotion, err := c.Promotion(c.Ctx, production)
	c.Must(err)
	return promotion
}

func (c chain) runs(inStaging, inProduction string) {
	c.T.Helper()
	Equal(c.Fleet, "the releases", c.Releases("staging", "production"), []string{inStaging, inProduction})
}

// idle does a few seconds of the background work.
func (c chain) idle() {
	until := time.Now().Add(3 * time.Second)
	c.RunUntil(func() bool { return time.Now().After(until) })
}

func TestOnlyWhatStagingHasProvedReachesProduction(t *testing.T) {
	Run(t, func(f *Fleet) {
		c := newChain(f, fromStaging)
		c.refuses("has all that")

		_, err := f.Apply(with(f, "dev", "operator:staging"), Edit(app("two")))
		f.Must(err)
		Equal(f, "pending in production", c.pending(), nil)
		Equal(f, "waiting", c.status().Inputs[1].Waiting, true)
		c.refuses("has not been rolled out")

		f.Afflict("staging", Failing)
		c.act(staging, RollOut)
		c.refuses("Rollout 2", "failed")
		f.Afflict("staging", Healthy)
		c.act(staging, fleet.Intent{Kind: rollout.KindRetry, Version: 2})

		f.Save(app("three"))
		_, err = f.Promote(with(f, "dev", "viewer operator:staging"), production)
		f.Refused(err, fault.Forbidden)
		Equal(f, "the version", c.promote().Promoted[0].After.Number, 2)
		c.runs("two", "one")
		c.act(production, RollOut)
		c.runs("two", "two")
		Equal(f, "pending in production", c.pending(), nil)

		c.act(production, RollBack)
		c.runs("two", "one")
	})
}

func TestItsOwnDocumentSecretsAndUnsharedInputsApplyAtOnce(t *testing.T) {
	Run(t, func(f *Fleet) {
		c := newChain(f, fromStaging)
		own := func(size int) string {
			return documenttest.YAML(document.KindVarSet, "own", fmt.Sprint("vars: {size: ", size, "}"))
		}
		f.Save(app("two"), own(1), strings.Replace(stage("production", fromStaging), "{varSet: app}", "{varSet: app}, {varSet: own}", 1))
		c.act(production, RollOut)
		f.Save(own(2), Password("second"))
		Equal(f, "pending", c.pending(), []string{"vars.password", "vars.size"})

		// Staging's operator cannot lift the protection by no longer using the input.
		without := strings.Replace(stage("staging"), "{varSet: app}, ", "", 1)
		_, err := f.Apply(with(f, "dev", "viewer operator:staging"), Edit(without))
		f.Refused(err, fault.Forbidden, "production")
		f.Save(without)
		Equal(f, "pending", c.pending(), []string{"vars.password", "vars.release", "vars.size"})
	})
}

func TestAnInputThatTheUpstreamTakesUpIsHeldFromThen(t *testing.T) {
	Run(t, func(f *Fleet) {
		c := newChain(f, fromStaging)
		f.Save(strings.Replace(stage("staging"), "{varSet: app}, ", "", 1))
		f.Save(stage("staging"))
		f.Save(app("two"), Password("second"))
		Equal(f, "pending", c.pending(), []string{"vars.password"})
	})
}

func TestTurningPromotionOnChangesNoMachine(t *testing.T) {
	Run(t, func(f *Fleet) {
		c := newChain(f)
		f.Save(app("two"))
		plan := f.Save(stage("production", fromStaging))
		f.Says(strings.Join(plan.Warnings, ""), "stays at version 1")
		Equal(f, "pending", c.pending(), nil)

		f.Save(stage("production"))
		c.act(production, RollOut) // and so is ahead of staging
		plan = f.Save(stage("production", "promotion: {from: staging/web, automatic: true}"))
		Equal(f, "the plan's node sets", len(plan.NodeSets), 0)
		c.idle()
		Equal(f, "pending", c.pending(), nil)
	})
}

func TestAChainMustBeWholeAndHaveNoCycle(t *testing.T) {
	Run(t, func(f *Fleet) {
		newChain(f, fromStaging)
		for edit, want := range map[string]string{
			stage("production", "promotion: {from: staging/wbe}"): "no node set wbe in environment staging",
			stage("production", "promotion: {from: web}"):         "production/web from production/web",
			stage("staging", "promotion: {from: production/web}"): "staging/web from production/web from staging/web",
			stage("production", "promotion: {from: a/b/c}"):       "names no node set",
		} {
			_, err := f.Plan(f.Ctx, Edit(edit))
			f.Refused(err, fault.Invalid, want)
		}
		_, err := f.Apply(f.Ctx, fleet.Delete(staging))
		f.Refused(err, fault.Conflict, "remove its promotion first")
	})
}

func TestAVersionPassesEachStageInTurn(t *testing.T) {
	Run(t, func(f *Fleet) {
		c := newChain(f, fromStaging)
		c.prove(app("two"))
		edge := document.KindNodeSet.Key("edge", Web)
		f.Save(stage("edge", "promotion: {from: production/web}"))
		c.act(edge, RollOut)
		c.promote()
		_, err := f.Promote(f.Ctx, edge)
		f.Refused(err, fault.Conflict)
		Equal(f, "the release of a new set", f.Releases("edge"), []string{"one"})
		c.act(production, RollOut)
		c.prove(app("three"))
		_, err = f.Promote(f.Ctx, edge)
		f.Must(err)
		c.act(edge, RollOut)
		Equal(f, "the release", f.Releases("edge"), []string{"two"})
	})
}

func TestAnAutomaticPromotionSoaksAndNeverGoesBack(t *testing.T) {
	Run(t, func(f *Fleet) {
		c := newChain(f, "promotion: {from: staging/web, automatic: true, soak: 1h}", "triggers: {configChange: true}")
		c.prove(app("bad"))
		f.Pass(30 * time.Minute)
		c.act(staging, RollBack)
		f.Pass(time.Hour)
		c.idle()
		c.refuses("rolled back")

		c.prove(app("two"))
		f.Pass(59 * time.Minute)
		c.prove(Password("second")) // which does not start the soak again
		f.Must(f.Advance(f.Ctx, production))
		c.idle()
		f.Must(f.Advance(f.Ctx, production))
		c.runs("two", "one")
		f.Pass(2 * time.Minute)
		c.idle()
		f.Must(f.Advance(f.Ctx, production))
		c.runs("two", "two")

		c.act(staging, fleet.Intent{Kind: rollout.KindRollback, ToVersion: 1})
		f.Pass(2 * time.Hour)
		c.idle()
		f.Must(f.Advance(f.Ctx, production))
		c.runs("one", "two")
		f.Says(c.status().Reason, "Only a person")
		needs, err := f.Concerns(f.Ctx, production.Environment)
		f.Must(err)
		Equal(f, "how much needs a person", len(needs), 1)
		Equal(f, "what does", needs[0].Kind, fleet.ConcernPromotion)
	})
}

func TestWhoWroteAPromotedEditCannotApproveIt(t *testing.T) {
	Run(t, func(f *Fleet) {
		c := newChain(f, fromStaging)
		f.Save(stage("production", fromStaging, "rollout: {approval: required}"))
		_, err := f.Apply(f.As("dev", access.Admin), Edit(app("two")))
		f.Must(err)
		c.prove(app("three"))
		c.promote()
		waiting := c.act(production, RollOut)
		_, err = f.Approve(f.As("dev", access.Admin), production, waiting.Version, "")
		f.Refused(err, fault.Forbidden, "wrote part")
	})
}

func TestAReviewedPromotionIsStaleOnceAnotherIsReady(t *testing.T) {
	Run(t, func(f *Fleet) {
		c := newChain(f, fromStaging)
		c.prove(app("two"))
		plan, err := f.PlanPromotion(f.Ctx, production)
		f.Must(err)
		c.prove(app("three"))
		_, err = f.Promote(f.Ctx, production, plan.ID)
		f.Refused(err, fault.Stale)
	})
}

func TestAPromotedVersionOutlastsRetention(t *testing.T) {
	t.Parallel()
	c := newChain(Start(t, func(config *fleet.Config) { config.Retention.History = time.Hour }), fromStaging)
	c.prove(app("two"))
	c.Save(app("three"))
	c.Pass(2 * time.Hour)
	c.Must(c.Prune(c.Ctx))
	_, err := c.Document(c.Ctx, document.KindVarSet.Key("", "app"), 2)
	c.Refused(err, fault.NotFound)
	c.promote()
	c.act(production, RollOut)
	c.runs("two", "two")
}

func TestATagsImageIsPromoted(t *testing.T) {
	Run(t, func(f *Fleet) {
		following := func(environment string, more ...string) string {
			return documenttest.YAML(document.KindNodeSet, "web, environment: "+environment, strings.Join(append(more,
				`playbooks: [site], template: {images: {release: ""}}, nodes: {`+environment+`: {}}`,
				`triggers: {images: [{from: "app:stable", to: [release], automatic: true}]}`), ", "))
		}
		c := chain{f}
		move := func(image string) {
			_, err := f.Apply(with(f, "dev", "operator:staging"), fleet.MoveTag("app", "stable", image))
			f.Must(err)
		}
		f.Save(documenttest.YAML(document.KindImageStream, "app", ""), following("staging"), following("production", fromStaging))
		move("shop:1")
		c.refuses("under way")
		f.Must(f.Advance(f.Ctx, staging))
		move("shop:2")
		Equal(f, "whether promoting starts a rollout", c.promote().NodeSets[0].StartsRollout, true)
		f.Must(f.Advance(f.Ctx, production))
		f.Must(f.Advance(f.Ctx, staging))
		c.act(production, fleet.Intent{Kind: rollout.KindRollout, Latest: true})
		c.runs("shop:2", "shop:1")
		c.promote()
		f.Must(f.Advance(f.Ctx, production))
		c.runs("shop:2", "shop:2")
	})
}

func TestACommitIsPromoted(t *testing.T) {
	t.Parallel()
	repository := gittest.New(t)
	f := Start(t, func(config *fleet.Config) {
		config.Repositories = &git.Mirrors{Folder: t.TempDir(), AllowedPaths: []string{repository.Folder}}
	})
	push := func(text string) rollout.Commits {
		return rollout.Commits{{Playbook: Site, Commit: repository.Commit(text, map[string]string{"site.yml": "- {hosts: all, name: " + text + "}"})}}
	}
	first := push("first")
	f.Save(documenttest.YAML(document.KindPlaybook, Site, "git: {url: "+repository.Folder+"}, path: site.yml"))
	c := newChain(f, fromStaging)
	second := push("second")
	c.act(staging, RollOut)
	push("third")
	_, err := f.FetchPlaybook(f.Ctx, Site)
	f.Must(err)
	Equal(f, "a rollout's commit", c.act(production, RollOut).Commits, first)
	Equal(f, "a job's commit", c.act(production, RunSite).Commits, first)
	c.promote()
	Equal(f, "the promoted commit", c.act(production, RollOut).Commits, second)
}

func TestAPlaybookIsPromotedWithWhatItNames(t *testing.T) {
	Run(t, func(f *Fleet) {
		backup := func(files string) string {
			return documenttest.YAML(document.KindPlaybook, "backup", "inline: '- hosts: all', files: ["+files+"]")
		}
		const nightly = "schedules: [{cron: '@daily', playbook: backup}]"
		f.Save(backup("{secret: vcenter}"))
		c := newChain(f, fromStaging, nightly)
		c.prove(stage("staging", nightly), backup("{varSet: extra}"), documenttest.YAML(document.KindVarSet, "extra", "vars: {note: hello}"))
		files := func() (paths []string) {
			decision, err := f.Decide(f.Ctx, production, fleet.Intent{Kind: rollout.KindJob, Job: &rollout.Job{Playbook: "backup"}})
			f.Must(err)
			for _, file := range decision.Playbook.Files {
				paths = append(paths, file.Path+file.Content)
			}
			return paths
		}
		Equal(f, "the files before", files(), []string{"password", "username"})
		f.Save(documenttest.YAML(document.KindVarSet, "extra", "vars: {note: unproved}"))
		c.promote()
		Equal(f, "the files after", files(), []string{"notehello"})
	})
}
