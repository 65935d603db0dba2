package web

import (
	"context"
	"slices"
	"strconv"

	"rollcall/domain/fleet"
)

const needsShown = 12

// needLooks have as their label that of the button which leads on.
var needLooks = map[fleet.ConcernKind]Look{
	fleet.ConcernApproval:    {Warn, "clock", "Review"},
	fleet.ConcernFailure:     {Bad, "circle-x", "Open"},
	fleet.ConcernPool:        {Bad, "cloud", "Open"},
	fleet.ConcernUnreachable: {Bad, "unplug", "See machines"},
	fleet.ConcernSource:      {Bad, "git-branch", "Open"},
	fleet.ConcernPause:       {Warn, "circle-pause", "Open"},
	fleet.ConcernStopped:     {Warn, "ban", "Open"},
	fleet.ConcernWebhook:     {Warn, "unplug", "See deliveries"},
	fleet.ConcernMail:        {Warn, "unplug", "See deliveries"},
	fleet.ConcernSubnet:      {Warn, "network", "See addresses"},
	fleet.ConcernDrift:       {Warn, "activity", "See machines"},
	fleet.ConcernNotBuilt:    {Warn, "circle-dashed", "Review"},
	fleet.ConcernOutOfDate:   {Warn, "circle-arrow-up", "Review"},
	fleet.ConcernPromotion:   {Warn, "arrow-right", "Review"},
	fleet.ConcernWait:        {Warn, "clock", "Open"},
	fleet.ConcernRunning:     {Busy, "loader-circle", "Open"},
}

func needURL(ctx context.Context, need fleet.Concern) string {
	switch {
	case need.Version != 0:
		return DocumentURL(ctx, need.Subject, "rollouts", strconv.Itoa(need.Version))
	case need.Kind == fleet.ConcernWebhook:
		return URL(ctx, "webhooks", need.Subject.Name)
	case need.Kind == fleet.ConcernMail:
		return URL(ctx, "mail")
	case need.Kind == fleet.ConcernUnreachable || need.Kind == fleet.ConcernDrift:
		return machinesURL(ctx, "set:"+need.Subject.Name+" is:"+string(need.Kind))
	}
	return DocumentURL(ctx, need.Subject)
}

// yoursAndOthers splits a list that has the reader's first.
func yoursAndOthers(needs []fleet.Concern) (yours, others []fleet.Concern) {
	if i := slices.IndexFunc(needs, func(need fleet.Concern) bool { return !need.Yours }); i >= 0 {
		return needs[:i], needs[i:]
	}
	return needs, nil
}

func needsLeftOut(needs []fleet.Concern) string {
	yours, _ := yoursAndOthers(needs[needsShown:])
	if len(yours) == 0 {
		return "See " + number(len(needs)-needsShown) + " more, of which none needs you"
	}
	return "See " + number(len(needs)-needsShown) + " more, " + number(len(yours)) + " of them for you"
}
