// Package fleet is the front door to Rollcall's use cases. Pages, routes and commands all
// come through here. The work is done in the rooms under internal, each of which has one job.
package fleet

import (
	"cmp"
	"time"

	"rollcall/domain/dialect"
	"rollcall/domain/dialect/ansible"
	"rollcall/domain/document"
	"rollcall/domain/fleet/internal/actions"
	"rollcall/domain/fleet/internal/clouds"
	"rollcall/domain/fleet/internal/decisions"
	"rollcall/domain/fleet/internal/edits"
	"rollcall/domain/fleet/internal/engine"
	"rollcall/domain/fleet/internal/library"
	"rollcall/domain/fleet/internal/machines"
	"rollcall/domain/fleet/internal/plans"
	"rollcall/domain/fleet/internal/play"
	"rollcall/domain/fleet/internal/pools"
	"rollcall/domain/fleet/internal/repositories"
	"rollcall/domain/fleet/internal/revisions"
	"rollcall/domain/fleet/internal/rollouts"
	"rollcall/domain/fleet/internal/sources"
	"rollcall/domain/fleet/internal/watch"
	"rollcall/domain/fleet/internal/webhooks"
)

const defaultClaimTime = 20 * time.Second

// Service is every use case of the fleet. It embeds each room's door, and nothing
// else of the room, so that no caller can reach a method that checks no rights.
type Service struct {
	*libraryDoor
	*sourcesDoor
	*webhooksDoor
	*plansDoor
	*machinesDoor
	*cloudsDoor
	*playDoor
	*decisionsDoor
	*rolloutsDoor
	*editsDoor
	*reposDoor
	*actionsDoor
	*engineDoor
	*watchDoor
}

// These names keep the fields apart, and private.
type (
	libraryDoor   = library.Service
	sourcesDoor   = sources.Service
	webhooksDoor  = webhooks.Service
	plansDoor     = plans.Service
	machinesDoor  = machines.Service
	cloudsDoor    = clouds.Service
	playDoor      = play.Service
	decisionsDoor = decisions.Service
	rolloutsDoor  = rollouts.Service
	editsDoor     = edits.Service
	reposDoor     = repositories.Service
	actionsDoor   = actions.Service
	engineDoor    = engine.Service
	watchDoor     = watch.Service
)

// New returns a service. Rollouts move only while Run does, and a queue calls Advance.
func New(config Config) *Service {
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.FromVaultFile == nil {
		config.FromVaultFile = ansible.FromVaultFile
	}
	if config.OpenVault == nil {
		config.OpenVault = ansible.OpenVault
	}
	if config.TreeReader == nil {
		config.TreeReader = dialect.TreeReader{}
	}
	if len(config.Sites) == 0 {
		config.Sites = []string{document.DefaultSite}
	}
	config.ClaimTime = cmp.Or(config.ClaimTime, defaultClaimTime)
	config.MachinesAtOnce = cmp.Or(config.MachinesAtOnce, 10_000)

	revisions := revisions.New()
	library := library.New(&config)
	sources := sources.New(&config, library)
	webhooks := webhooks.New(&config)
	pools := pools.New(&config, revisions)
	plans := plans.New(&config, revisions, library, sources)
	machines := machines.New(&config, revisions, library, sources, pools)
	clouds := clouds.New(&config, revisions, library, pools)
	play := play.New(&config, revisions, library)
	decisions := decisions.New(&config, revisions, library)
	rollouts := rollouts.New(&config, revisions, webhooks, play, decisions)
	edits := edits.New(&config, revisions, library, plans, decisions, rollouts)
	repositories := repositories.New(&config, library, sources, plans, edits)
	actions := actions.New(&config, sources, plans, machines, clouds, decisions, rollouts, edits)
	engine := engine.New(&config, revisions, pools, clouds, play, decisions, rollouts)
	watch := watch.New(&config, revisions, library, sources, webhooks, pools, clouds, play, decisions, rollouts, edits, repositories)
	actions.UseCarriers(watch)
	return &Service{
		library.Service(), sources.Service(), webhooks.Service(), plans.Service(), machines.Service(), clouds.Service(), play.Service(),
		decisions.Service(), rollouts.Service(), edits.Service(), repositories.Service(), actions.Service(), engine.Service(), watch,
	}
}
