package watch_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/dialect/ansible"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	. "rollcall/domain/fleet/fleettest"
	"rollcall/domain/revision"
)

// inventories answers for every nodesFrom, by path. A path without an answer fails, and the path hangs does that.
type inventories struct {
	fleet.Repositories
	answers sync.Map
	hanging chan struct{}
}

func (*inventories) Resolve(context.Context, revision.Repository) (string, error) {
	return "c0ffee", nil
}

func (i *inventories) Discover(ctx context.Context, asked fleet.Discovery) ([]document.Found, error) {
	answer, _ := i.answers.Load(asked.From.Path)
	switch answer {
	case nil:
		return nil, errors.New("it is down")
	case "hangs":
		close(i.hanging)
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return ansible.ReadListing([]byte(answer.(string)), asked.From)
}

// list gives a path hosts in the group web, which have the same variables.
func (i *inventories) list(path, hosts, vars string) {
	var names, entries []string
	for name := range strings.FieldsSeq(hosts) {
		names, entries = append(names, fmt.Sprintf("%q", name)), append(entries, fmt.Sprintf("%q: {%s}", name, vars))
	}
	i.answers.Store(path, fmt.Sprintf(`{"web": {"hosts": [%s]}, "_meta": {"hostvars": {%s}}}`, strings.Join(names, ","), strings.Join(entries, ",")))
}

func discovering(t *testing.T) (*Fleet, *inventories) {
	t.Parallel()
	outside := &inventories{hanging: make(chan struct{})}
	return Start(t, func(config *fleet.Config) { config.Repositories, config.Discoverer = outside, outside }), outside
}

func discovered(set, from string, more ...string) string {
	return documenttest.YAML(document.KindNodeSet, set, strings.Join(append(more, "nodesFrom: {git: {url: /infra}, "+from+"}"), ", "))
}

func fatesOf(f *Fleet, plan *fleet.Plan, err error) string {
	f.T.Helper()
	f.Must(err)
	var fates []string
	for _, set := range plan.NodeSets {
		for _, machine := range set.Machines {
			fates = append(fates, string(machine.Action)+" "+machine.Name)
		}
	}
	return strings.Join(fates, ", ")
}

func discover(f *Fleet, set string, removals fleet.Removals) string {
	f.T.Helper()
	plan, err := f.Discover(f.Ctx, Key(set), removals)
	return fatesOf(f, plan, err)
}

func feedOf(f *Fleet, set string) fleet.Feed {
	feed, err := f.Feed(f.Ctx, Key(set))
	f.Must(err)
	return feed
}

func TestDiscoveredHostsLieUnderTheDocumentAndLeaveItAlone(t *testing.T) {
	f, outside := discovering(t)
	outside.list("cloud", "b a", `"uptime": 1, "disk": {"size": 10, "used": 1}, "tier": "theirs", "zone": "theirs"`)
	written := discovered("shop", "path: cloud, ignore: [up*, disk.used]", "template: {vars: {tier: ours}}",
		"nodes: {a: {vars: {zone: own}}, gone: {vars: {zone: own}}, fixed: {address: 192.0.2.1}}")
	plan := f.Save(written)
	Equal(f, "the save", fatesOf(f, plan, nil), "create a, create b, create fixed")
	f.Says(strings.Join(plan.Warnings, "\n"), "spec.nodes.gone", "has no such host")
	set := plan.Revisions[Key("shop")].Inventory
	var got []string
	for _, variable := range set.Vars(set.Hosts[0]) {
		got = append(got, fmt.Sprint(variable.Name, "=", variable.Value, " ", variable.Source.Part))
	}
	Equal(f, "the variables", got, []string{`disk={"size":10} nodesFrom`, `tier="ours" template.vars`, `zone="own" nodes.a.vars`})

	outside.list("cloud", "a b", `"uptime": 2, "disk": {"size": 10, "used": 2}, "tier": "theirs", "zone": "theirs"`)
	Equal(f, "an answer with nothing new", discover(f, "shop", fleet.Removals{}), "")
	Equal(f, "the answers taken", feedOf(f, "shop").Taken, 1)
	outside.list("cloud", "a b c", `"disk": {"size": 10}, "tier": "other", "zone": "other"`)
	Equal(f, "news", discover(f, "shop", fleet.Removals{}), "create c, reconfigure b")
	version, text, err := f.Text(f.Ctx, Key("shop"), 0)
	f.Must(err)
	Equal(f, "the document", version.Number == 1 && strings.Contains(written, strings.TrimSpace(text)), true)

	outside.answers.Delete("cloud")
	Equal(f, "an edit in an outage", fatesOf(f, f.Save(strings.Replace(written, "zone: own", "zone: new", 1)), nil), "reconfigure a")
	f.Must(f.Store.Sweep(f.Ctx))
	Equal(f, "an edit after a sweep", fatesOf(f, f.Save(written), nil), "reconfigure a")
	Equal(f, "an end to it", fatesOf(f, f.Save(Hosts("shop", "1", "a b fixed")), nil), "reconfigure a, reconfigure b, reconfigure fixed, remove c")
	_, err = f.Feed(f.Ctx, Key("shop"))
	f.Refused(err, fault.NotFound)
}

func TestASaveTakesTheHostsThatWereReviewed(t *testing.T) {
	f, outside := discovering(t)
	outside.list("cloud", "a", `"uptime": 1`)
	plan, err := f.Plan(f.Ctx, Edit(discovered("shop", "path: cloud")))
	f.Must(err)
	outside.list("cloud", "a b", `"uptime": 2`)
	plan, err = f.Apply(f.Ctx, Edit(discovered("shop", "path: cloud")).Reviewed(plan.ID))
	Equal(f, "the save", fatesOf(f, plan, err), "create a")
}

func TestALargeLossWaitsForAPerson(t *testing.T) {
	f, outside := discovering(t)
	outside.list("cloud", "a b c d e", "")
	f.Save(discovered("shop", "path: cloud"))
	outside.list("cloud", "a b c d", "")
	Equal(f, "a fifth", discover(f, "shop", fleet.Removals{}), "remove e")

	outside.list("cloud", "a b x y z", "")
	_, err := f.Discover(f.Ctx, Key("shop"), fleet.Removals{})
	f.Refused(err, fault.Conflict, "lost 2 of 4 hosts", "20%")
	reviewed := fleet.Removals{Allowed: true, Loss: feedOf(f, "shop").Loss.ID}
	outside.list("cloud", "a", "")
	_, err = f.Discover(f.Ctx, Key("shop"), reviewed)
	f.Refused(err, fault.Conflict, "lost 3 of 4 hosts")
	outside.list("cloud", "a b x", "")
	Equal(f, "what was reviewed", discover(f, "shop", reviewed), "create x, remove c, remove d")
	Equal(f, "the error", feedOf(f, "shop").Error, "")

	plan := f.Save(discovered("shop", "path: cloud, hosts: wbe, maxRemoved: 100%"))
	Equal(f, "a mistyped pattern", fatesOf(f, plan, nil), "")
	f.Says(strings.Join(plan.Warnings, "\n"), "lists no hosts, so 3 machines would be removed")
	failing, err := f.FailingFeeds(f.Ctx, "")
	f.Must(err)
	Equal(f, "what needs a person", len(failing), 1)
}

func TestAnAnswerThatCannotBeSavedChangesNothing(t *testing.T) {
	f, outside := discovering(t)
	outside.list("cloud", "a", "")
	f.Save(discovered("shop", "path: cloud"), Hosts("other", "1", "taken"))
	for answer, want := range map[string]string{
		`{"web": {"hosts": ["a", "taken"]}}`:                                          "taken is in node sets other and shop",
		`{"web": {"hosts": ["a", "-oProxyCommand=x"]}}`:                               "cannot be the name of a machine",
		`{"{{ 6 * 7 }}": {"hosts": ["a"]}}`:                                           "cannot be the name of a group",
		`{"shop": {"hosts": ["a"]}, "db": {"hosts": ["b"]}}`:                          "a node set is also a group",
		`{"web": {"hosts": ["a"]}, "_meta": {"hostvars": {"a": {"load": Infinity}}}}`: "is not JSON",
	} {
		outside.answers.Store("cloud", answer)
		_, err := f.Discover(f.Ctx, Key("shop"), fleet.Removals{Allowed: true})
		f.Refused(err, fault.Invalid, want)
		f.Says(feedOf(f, "shop").Error, want)
	}
	Equal(f, "a later edit", fatesOf(f, f.Save(discovered("shop", "path: cloud, every: 1m")), nil), "")

	_, err := f.Apply(f.Ctx, Edit(discovered("other", "path: down")))
	f.Refused(err, fault.Invalid, "keep them until it has")
	if fates := fatesOf(f, f.Save(discovered("other", "path: down", "nodes: {taken: {}}")), nil); strings.Contains(fates, "remove") {
		t.Errorf("before the first answer, the plan is to %s", fates)
	}
}

func TestOnlySomeoneWhoMaySaveASourceHasItRun(t *testing.T) {
	f, outside := discovering(t)
	outside.list("cloud", "a", "")
	plan, err := f.Plan(f.As("vera", access.Viewer), Edit(discovered("shop", "path: cloud")))
	Equal(f, "a viewer's plan", fatesOf(f, plan, err), "")
	typing := Edit(discovered("shop", "path: cloud"))
	typing.Unfinished = true
	plan, err = f.Plan(f.Ctx, typing)
	Equal(f, "an unfinished plan", fatesOf(f, plan, err), "")

	operator, written := f.As("otto", access.Operator), discovered("shop", "path: cloud, secret: db")
	_, err = f.Plan(operator, Edit(written))
	f.Refused(err, fault.Forbidden, "db")
	f.Save(written)
	_, err = f.Plan(operator, Edit(strings.Replace(written, "/infra", "/mine", 1)))
	f.Refused(err, fault.Forbidden, "db")
	_, err = f.Plan(operator, Edit(documenttest.YAML(document.KindSecret, "copy", "from: {vault: {url: 'http://127.0.0.1', path: a, credentials: db}}")))
	f.Must(err) // with no Vault to ask, asking would have failed
}

func TestAnInventoryThatHangsDelaysNoOtherAndNoSave(t *testing.T) {
	f, outside := discovering(t)
	outside.list("slow", "s", "")
	outside.list("quick", "a", "")
	f.Save(discovered("slow", "path: slow"), discovered("quick", "path: quick", "playbooks: [site], triggers: {configChange: true}"))
	f.Finish(f.Newest("quick"), nil)
	outside.answers.Store("slow", "hangs")
	f.Pass(5 * time.Minute)
	meanwhile := sync.OnceFunc(func() {
		<-outside.hanging
		f.Save(discovered("slow", "path: slow", "template: {vars: {edited: true}}"))
		outside.list("quick", "a b", "")
	})
	f.RunUntil(func() bool {
		meanwhile()
		f.Pass(5 * time.Minute)
		return feedOf(f, "quick").Hosts == 2
	})
	triggered := f.Newest("quick")
	Equal(f, "the new host's rollout", triggered.Version, 2)
}
