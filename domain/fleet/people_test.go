package fleet_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/audit"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/fleet/fleettest"
	"rollcall/domain/notification"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

// team is a fleet with users, in which the node set web has a schedule of owner's for every minute.
type team struct {
	*fleettest.Fleet
	accounts *access.Service
}

func newTeam(f *fleettest.Fleet) team {
	t := team{f, access.NewService(access.Config{Store: f.Store})}
	t.add("owner", access.Operator)
	f.Save(fleettest.Hosts("web", "1", "a"))
	f.RollOut("web")
	_, err := f.Apply(f.As("owner", access.Operator), fleettest.Edit(fleettest.Hosts("web", "1", "a", `schedules: [{cron: "* * * * *", playbook: health}]`)))
	f.Must(err)
	return t
}

func (t team) add(name string, role access.Role) {
	user := access.User{Name: name, Role: role, Email: name + "@example.test"}
	t.Must(t.Store.UpdateAccounts(t.Ctx, func(tx access.Tx) error { return tx.PutUser(t.Ctx, user) }))
}

// nextMinute returns as whom the schedule ran, or "".
func (t team) nextMinute() string {
	t.Pass(time.Minute)
	t.RunUntil(func() bool {
		appointments, err := t.Schedules(t.Ctx, fleettest.Key("web"))
		return err == nil && appointments[0].Next.After(t.Now())
	})
	if job := t.Newest("web"); job.Phase.Active() {
		return t.Finish(job, nil).Author
	}
	return ""
}

func concernsOf(ctx context.Context, f *fleettest.Fleet) (titles []string) {
	concerns, err := f.Concerns(ctx, "")
	f.Must(err)
	for _, concern := range concerns {
		titles = append(titles, fmt.Sprint(concern.Yours, " ", concern.Title))
	}
	return titles
}

func TestAScheduleRunsOnlyWhileItsOwnerCould(t *testing.T) {
	fleettest.Run(t, func(f *fleettest.Fleet) {
		team := newTeam(f)
		want := func(author string) {
			f.T.Helper()
			fleettest.Equal(f, "as whom the schedule ran", team.nextMinute(), author)
		}
		want("owner")
		entries, err := team.accounts.AuditLog(f.Ctx, audit.Filter{Words: "start job"}, paging.Request{})
		f.Must(err)
		fleettest.Equal(f, "what acted", entries.Items[0].Via, "schedule * * * * *")

		f.Must(team.accounts.DisableUser(f.Ctx, "owner"))
		want("")
		fleettest.Equal(f, "what needs the admin", concernsOf(f.Ctx, f), []string{"true A schedule of web has stopped"})
		f.Must(team.accounts.EnableUser(f.Ctx, "owner"))
		want("owner")
		team.add("owner", access.Viewer)
		want("")

		team.add("heir", access.Approver)
		f.Refused(f.HandOver(f.Ctx, "owner", "heir"), fault.Invalid, "no operator")
		team.add("heir", access.Operator)
		f.Must(f.HandOver(f.Ctx, "owner", "heir"))
		want("heir")

		f.Must(team.accounts.DeleteUser(f.Ctx, "heir"))
		want("")
		team.add("heir", access.Operator) // who is someone else
		want("")
		f.Must(f.TakeOverSchedules(f.Ctx, fleettest.Key("web")))
		want("admin")
	})
}

func TestAScheduledJobThatKeepsFailingStaysListedAndIsMailedOnce(t *testing.T) {
	f := fleettest.Start(t, func(config *fleet.Config) { config.Mailer = &receiver{} })
	team := newTeam(f)
	f.Afflict("a", fleettest.Sick)
	for range 2 {
		team.nextMinute()
	}
	f.Finish(f.Act(f.Ctx, fleettest.Key("web"), fleet.Intent{Kind: rollout.KindJob, Job: &rollout.Job{Probe: true}}))
	fleettest.Equal(f, "what needs an operator", concernsOf(f.Ctx, f), []string{"true A scheduled job of web failed"})
	letters, err := f.MailDeliveries(f.Ctx, paging.Request{})
	f.Must(err)
	fleettest.Equal(f, "the letters", letters.Total, 1)

	f.Afflict("a", fleettest.Healthy)
	team.nextMinute()
	fleettest.Equal(f, "what needs an operator", concernsOf(f.Ctx, f), nil)
}

// receiver stands for every webhook and the mail server.
type receiver struct{ down atomic.Bool }

func (r *receiver) Mail(context.Context, notification.Letter, notification.Message) error {
	if r.down.Load() {
		return errors.New("connection refused")
	}
	return nil
}

func (r *receiver) Send(ctx context.Context, _ notification.Post) (int, error) {
	return http.StatusOK, r.Mail(ctx, notification.Letter{}, notification.Message{})
}

func TestAdminsHearOfMessagesThatDoNotGetThrough(t *testing.T) {
	far := &receiver{}
	f := fleettest.Start(t, func(config *fleet.Config) { config.Mailer, config.Sender = far, far })
	team{Fleet: f}.add("root", access.Admin)
	admin := f.As("root", access.Admin)
	_, err := f.PutWebhook(admin, notification.Webhook{Name: "chat", URL: "https://chat.example.test/hook"})
	f.Must(err)
	far.down.Store(true)
	_, toWebhook := f.TestWebhook(admin, "chat")
	_, byMail := f.TestMail(admin)
	f.Must(errors.Join(toWebhook, byMail))
	f.RunUntil(func() bool { return len(concernsOf(admin, f)) == 2 })
	fleettest.Equal(f, "what needs an admin", concernsOf(admin, f),
		[]string{"true Webhook chat is not getting its messages", "true Mail is not getting through"})
	fleettest.Equal(f, "what needs an operator", concernsOf(f.As("owner", access.Operator), f), nil)

	far.down.Store(false)
	f.Pass(time.Minute)
	f.RunUntil(func() bool { return len(concernsOf(admin, f)) == 0 })
}

func TestAScheduledJobThatCannotStartIsListed(t *testing.T) {
	fleettest.Run(t, func(f *fleettest.Fleet) {
		team := newTeam(f)
		template := func(most string) string {
			return documenttest.YAML(document.KindJobTemplate, "check", "playbook: health, maxMachines: "+most)
		}
		f.Save(template("1"), fleettest.Hosts("web", "1", "a b", `jobTemplates: [check], schedules: [{cron: "* * * * *", template: check}]`))
		f.RollOut("web")
		team.nextMinute()
		fleettest.Equal(f, "what needs an operator", concernsOf(f.Ctx, f), []string{"true A scheduled job of web could not start"})

		f.Save(template("2"))
		team.nextMinute()
		fleettest.Equal(f, "what needs an operator", concernsOf(f.Ctx, f), nil)
	})
}

func TestAnApprovalComesFirstForItsApprover(t *testing.T) {
	fleettest.Run(t, func(f *fleettest.Fleet) {
		for i := range 13 {
			f.Save(fleettest.Hosts(fmt.Sprint("set-", i), "1", fmt.Sprint("host-", i)))
		}
		f.Save(fleettest.Hosts("web, environment: production", "1", "a", "rollout: {approval: required}"), fleettest.Hosts("zoo", "1", "z", "rollout: {approval: required}"))
		f.RollOut("zoo")
		f.Finish(f.Instantiate(f.Ctx, document.KindNodeSet.Key("production", "web"), fleet.Request{Force: true}))

		fleettest.Equal(f, "the approver's first", concernsOf(f.As("approver", access.Approver), f)[:3],
			[]string{"true Rollout 1 of web is waiting", "true Rollout 1 of zoo is waiting", "false 1 machine of set-0 out of date"})
		fleettest.Equal(f, "the starter's last", concernsOf(f.Ctx, f)[12:], []string{"true 1 machine of set-12 out of date", "false Rollout 1 of zoo is waiting"})
	})
}
