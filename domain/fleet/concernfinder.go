package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/notification"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

// concernFinder reads through the doors, and so finds only what the actor may see.
type concernFinder struct {
	*Service
	actor       access.Actor
	environment string
	found       []Concern
}

// add notes one that the operators of its subject can act on.
func (f *concernFinder) add(c Concern) {
	c.Yours = f.actor.Can(access.Operator, c.Subject)
	f.found = append(f.found, c)
}

func (f *concernFinder) rollouts(ctx context.Context) error {
	open, err := f.OpenRollouts(ctx, f.environment)
	for _, r := range open {
		concern := f.ofRollout(r)
		if r.Environment == f.environment || concern.Yours && concern.Kind == ConcernApproval {
			f.found = append(f.found, concern)
		}
	}
	return err
}

func (f *concernFinder) ofRollout(r *rollout.Rollout) Concern {
	c := Concern{Subject: r.Key(), Version: r.Version, Title: fmt.Sprintf("%s of %s is %s", r.Title(), r.NodeSet, r.Phase)}
	c.Reason = cmp.Or(r.Reason, fmt.Sprintf("%s of %s done.", humanize.Comma(int64(r.Count(rollout.StateDone))), machineCount(r.Count())))
	operates := f.actor.Can(access.Operator, r.Key())
	switch {
	case r.Phase == rollout.Failed:
		c.Kind, c.Title = ConcernFailure, fmt.Sprintf("%s of %s failed", r.Title(), r.NodeSet)
		c.Yours = r.Author == f.actor.Name && f.actor.Can(access.Runner, r.Key()) || r.Job == nil && operates
	case r.Phase == rollout.Paused:
		c.Kind, c.Yours = ConcernPause, operates
	case r.Wait != nil && r.Wait.For == rollout.ForApproval:
		c.Kind, c.Yours = ConcernApproval, f.actor.Can(access.Approver, r.Key()) && r.MayApprove(f.actor.Name)
	case r.Phase == rollout.Waiting:
		c.Kind = ConcernWait
	default:
		c.Kind = ConcernRunning
	}
	return c
}

func machineCount(count int) string {
	return humanize.Comma(int64(count)) + " " + english.PluralWord(count, "machine", "")
}

func (f *concernFinder) nodeSets(ctx context.Context) error {
	statuses, err := f.Statuses(ctx, f.environment)
	for _, set := range statuses {
		count := func(kind ConcernKind, machines int, what, reason string) {
			if machines > 0 {
				title := fmt.Sprintf("%s of %s %s", machineCount(machines), set.Name, what)
				f.add(Concern{Kind: kind, Subject: document.KindNodeSet.Key(f.environment, set.Name), Title: title, Reason: reason})
			}
		}
		switch latest := set.Latest; {
		case latest != nil && latest.Phase.Active() && latest.Job == nil: // which is listed, and sees to them
		case latest != nil && latest.Phase == rollout.Failed && set.Machines.OutOfDate > 0:
			f.found = append(f.found, f.ofRollout(latest))
		default:
			count(ConcernOutOfDate, set.Machines.OutOfDate-set.Machines.Missing, "out of date", "Saved changes are waiting to be rolled out.")
			count(ConcernNotBuilt, set.Machines.Missing, "not built", "The pool has fewer VMs than it asks for.")
		}
		count(ConcernUnreachable, set.Machines.Unreachable, "unreachable", "No answer over SSH at the last try, or the VM is down.")
		count(ConcernDrift, set.Machines.Drifted, "drifted", "A dry run found something to change.")
	}
	return err
}

func (f *concernFinder) schedules(ctx context.Context) error {
	appointments, err := f.AllSchedules(ctx)
	for _, a := range appointments {
		switch {
		case a.Set.Environment != f.environment:
		case a.Stopped != "":
			f.add(Concern{Kind: ConcernStopped, Subject: a.Set, Title: "A schedule of " + a.Set.Name + " has stopped", Reason: a.Stopped})
		case a.Skipped != "":
			f.add(Concern{Kind: ConcernStopped, Subject: a.Set, Title: "A scheduled job of " + a.Set.Name + " could not start", Reason: a.Skipped})
		case a.FailedRun != 0:
			reason := fmt.Sprintf("Job %d, the last to end of those at %s, failed.", a.FailedRun, a.Schedule.Cron)
			f.add(Concern{Kind: ConcernFailure, Subject: a.Set, Version: a.FailedRun, Title: "A scheduled job of " + a.Set.Name + " failed", Reason: reason})
		}
	}
	return err
}

func (f *concernFinder) triggers(ctx context.Context) error {
	stalls, err := f.StalledTriggers(ctx, f.environment)
	for _, stall := range stalls {
		f.add(Concern{Kind: ConcernStopped, Subject: stall.NodeSet, Title: "The triggers of " + stall.NodeSet.Name + " are off", Reason: stall.Reason})
	}
	return err
}

func (f *concernFinder) promotions(ctx context.Context) error {
	promotions, err := f.Promotions(ctx, document.Key{})
	for _, p := range promotions {
		switch {
		case p.NodeSet.Environment != f.environment:
		case p.Problem != "":
			f.add(Concern{Kind: ConcernStopped, Subject: p.NodeSet, Title: "Promotion to " + p.NodeSet.Name + " has failed", Reason: p.Problem})
		case p.Ready && p.Due.IsZero():
			f.add(Concern{Kind: ConcernPromotion, Subject: p.NodeSet, Title: "A change is ready to be promoted to " + p.NodeSet.Name, Reason: p.Reason})
		}
	}
	return err
}

// pools finds them by way of their clouds, which spares reading every other node set.
func (f *concernFinder) pools(ctx context.Context) error {
	clouds, err := f.Catalogue(ctx, document.KindCloud, "", paging.Request{Limit: paging.MaxLimit})
	for _, cloud := range clouds.Items {
		users, err := f.UsedBy(ctx, cloud.Key)
		if err != nil {
			return err
		}
		for _, user := range users {
			if user.Kind != document.KindNodeSet || user.Environment != f.environment {
				continue
			}
			status, err := f.Pool(ctx, user.Key)
			if err != nil && !fault.Is(err, fault.NotFound) {
				return err
			}
			if err == nil && status.Trouble() != "" {
				f.add(Concern{Kind: ConcernPool, Subject: user.Key, Title: "The pool " + user.Name + " is in trouble", Reason: status.Trouble(), Pool: status})
			}
		}
	}
	return err
}

func (f *concernFinder) repositories(ctx context.Context) error {
	statuses, err := f.RepositoryStatuses(ctx, "")
	for _, status := range statuses {
		if status.Failure != nil && slices.Contains(status.Environments, f.environment) {
			f.found = append(f.found, Concern{
				Kind: ConcernSource, Yours: access.RequireIn(ctx, access.Operator, f.environment) == nil,
				Subject: document.KindRepository.Key("", status.Name), Title: "Repository " + status.Name + " is not in sync", Reason: status.Failure.Message,
				Sync: status.Failure,
			})
		}
	}
	return err
}

func (f *concernFinder) feeds(ctx context.Context) error {
	feeds, err := f.FailingFeeds(ctx, f.environment)
	for _, feed := range feeds {
		title := "The hosts of " + feed.Name + " cannot be discovered"
		switch {
		case feed.Kind == document.KindSecret:
			title = "Secret " + feed.Name + " cannot be read from Vault"
		case feed.Loss != nil:
			title = "The source of " + feed.Name + " has lost " + english.Plural(feed.Loss.Count, "host", "")
		}
		reason, _, _ := strings.Cut(feed.Error, "\n")
		f.add(Concern{Kind: ConcernSource, Subject: feed.Key, Title: title, Reason: "Nothing was changed: " + strings.TrimSuffix(reason, ".") + "."})
	}
	return err
}

func (f *concernFinder) sources(ctx context.Context) error {
	unread, err := f.UnreadSources(ctx)
	for _, source := range unread {
		f.add(Concern{Kind: ConcernSource, Subject: source.Key, Title: "The source of " + source.Key.String() + " cannot be read", Reason: source.Problem})
	}
	return err
}

func (f *concernFinder) subnets(ctx context.Context) error {
	subnets, err := f.Subnets(ctx, "")
	for _, usage := range subnets {
		if usage.RunsOut() {
			f.add(Concern{
				Kind: ConcernSubnet, Subject: document.KindNetwork.Key("", usage.Network),
				Title:  fmt.Sprintf("Subnet %s of %s is running out", usage.Subnet.Name, usage.Network),
				Reason: fmt.Sprintf("%s left in %s.", english.Plural(usage.Free, "address", ""), usage.Subnet.CIDR),
			})
		}
	}
	return err
}

// deliveries tells admins of the webhooks and the mail server that did not take their latest message.
func (f *concernFinder) deliveries(ctx context.Context) error {
	if access.Require(ctx, access.Admin) != nil {
		return nil
	}
	failing, err := f.FailingDeliveries(ctx)
	for _, delivery := range failing {
		c := Concern{Kind: ConcernMail, Yours: true, Title: "Mail is not getting through", Reason: "The last attempt ended with: " + delivery.Result}
		if delivery.Webhook != notification.MailChannel {
			c.Kind, c.Subject.Name, c.Title = ConcernWebhook, delivery.Webhook, "Webhook "+delivery.Webhook+" is not getting its messages"
		}
		f.found = append(f.found, c)
	}
	return err
}
