package watch_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/notification"
	"rollcall/domain/pool"
	"rollcall/domain/provisioning"
	"rollcall/domain/trigger"
)

type registry func(tag string) (string, error)

func (r registry) Resolve(_ context.Context, lookup trigger.Lookup) (string, error) {
	return r(lookup.Tag)
}

var image = "localhost/app@sha256:" + strings.Repeat("a", 64)

func stream(name, tags string) string {
	return documenttest.YAML(document.KindImageStream, name, "tags: {"+tags+"}")
}

func TestHangingLookupsDelayNoOther(t *testing.T) {
	t.Parallel()
	const hanging = 20 // more than start at once
	var asked atomic.Int64
	l := newLab(t, func(config *fleet.Config) {
		config.Registry = registry(func(tag string) (string, error) {
			if strings.Contains(tag, "slow") {
				asked.Add(1)
				return "", hang(t)
			}
			return image, nil
		})
	})
	for i := range hanging {
		l.apply(stream(fmt.Sprint("slow", i), `edge: {follow: "localhost/slow:edge"}`))
	}
	l.runChores()
	l.eventually("a lookup to hang", func() bool { return asked.Load() > 0 })
	l.apply(stream("app", `edge: {follow: "localhost/app:edge"}`))
	l.eventually("the tag to move", func() bool { return must(l.Tag(l.admin, "app", "edge")).Ref == image })
	if got := asked.Load(); got > hanging {
		t.Errorf("%d lookups of %d tags are under way", got, hanging)
	}
}

func TestASetThatDoesNotCompileKeepsAnImageFromNoOther(t *testing.T) {
	t.Parallel()
	l := newLab(t, func(config *fleet.Config) {
		config.Registry = registry(func(string) (string, error) { return image, nil })
	})
	const following = `triggers: {images: [{from: "app:edge", to: [app], automatic: true}]}`
	l.apply(stream("app", `edge: {follow: "localhost/app:edge"}`), nodeSet("web", `template: {images: {app: ""}}, nodes: {web-1: {}}, `+following))
	l.crampedPool(`template: {images: {app: ""}, networks: [{name: lan}]}, ` + following)
	if tag := must(l.LookUpTag(l.admin, "app", "edge")); tag.Ref != image || l.rolloutsOf("web") != 1 {
		t.Errorf("the tag is at %q with the error %q, and web has %d rollouts", tag.Ref, tag.Error, l.rolloutsOf("web"))
	}
	if problem := l.problemOf("cramped"); !strings.Contains(problem, "needs 2 addresses") {
		t.Errorf("cramped shows %q", problem)
	}
}

type sender func(url string) error

func (s sender) Send(_ context.Context, post notification.Post) (int, error) {
	return http.StatusOK, s(post.URL)
}

func TestAHangingWebhookDelaysNoOther(t *testing.T) {
	t.Parallel()
	var hung, delivered atomic.Int64
	l := newLab(t, func(config *fleet.Config) {
		config.Sender = sender(func(url string) error {
			if strings.HasSuffix(url, "slow") {
				hung.Add(1)
				return hang(t)
			}
			delivered.Add(1)
			return nil
		})
	})
	for _, name := range []string{"slow", "chat"} {
		must(l.PutWebhook(l.admin, notification.Webhook{Name: name, URL: "http://localhost/" + name}))
		for range 3 {
			must(l.TestWebhook(l.admin, name))
		}
	}
	l.runChores()
	l.eventually("every message to chat", func() bool { return delivered.Load() == 3 && hung.Load() > 0 })
	if got := hung.Load(); got != 1 {
		t.Errorf("%d messages are on their way to one webhook", got)
	}
}

// clouds have no VMs, and call listed with their address when they are asked.
type clouds struct {
	pool.Provider
	url    string
	listed func(url string) error
}

func (c clouds) Connect(_ context.Context, endpoint pool.Endpoint) (pool.Provider, error) {
	c.url = endpoint.URL
	return c, nil
}

func (c clouds) List(context.Context, []string) ([]pool.VM, error) { return nil, c.listed(c.url) }

func TestAHangingCloudDelaysNoOthersSurvey(t *testing.T) {
	t.Parallel()
	var hung, surveyed atomic.Int64
	l := newLab(t, func(config *fleet.Config) {
		config.SurveyEvery = 20 * time.Millisecond
		config.Connector = clouds{listed: func(url string) error {
			if strings.HasSuffix(url, "slow") {
				hung.Add(1)
				return hang(t)
			}
			surveyed.Add(1)
			return nil
		}}
	})
	l.apply(documenttest.YAML(document.KindSecret, "vcenter", "values: {username: u, password: p}"))
	for _, name := range []string{"slow", "lab"} {
		l.apply(cloud(name, `vsphere: {url: "https://localhost/`+name+`", credentials: vcenter}`))
		check(l.db.Update(l.admin, func(tx fleet.Tx) error { return tx.PutSurvey(l.admin, fleet.Survey{Cloud: name}) }))
	}
	l.runChores()
	l.eventually("survey after survey", func() bool { return surveyed.Load() > 3 && hung.Load() > 0 })
	if got := hung.Load(); got != 1 {
		t.Errorf("%d surveys of one cloud are under way", got)
	}
}

type imageReader func() []provisioning.Image

func (r imageReader) Images(context.Context, provisioning.ImageQuery) ([]provisioning.Image, error) {
	return r(), nil
}

// watchedStore counts the reads that are open, and calls beforeWrite ahead of the next write.
type watchedStore struct {
	fleet.Store
	reading     atomic.Int64
	beforeWrite func()
}

func (s *watchedStore) View(ctx context.Context, read func(fleet.Tx) error) error {
	s.reading.Add(1)
	defer s.reading.Add(-1)
	return s.Store.View(ctx, read)
}

func (s *watchedStore) Update(ctx context.Context, write func(fleet.Tx) error) error {
	if interfere := s.beforeWrite; interfere != nil {
		s.beforeWrite = nil
		interfere()
	}
	return s.Store.Update(ctx, write)
}

func TestASlowImageSourceHoldsUpNoOtherSave(t *testing.T) {
	t.Parallel()
	var l *lab
	watched, reads := new(watchedStore), 0
	l = newLab(t, func(config *fleet.Config) {
		watched.Store, config.Store = config.Store, watched
		config.ImageReader = imageReader(func() []provisioning.Image {
			reads++
			if open := watched.reading.Load(); open > 0 {
				t.Errorf("the source is read while %d transactions are open", open)
			}
			patient, cancel := context.WithTimeout(l.admin, time.Minute)
			defer cancel()
			if _, err := l.Apply(patient, edit(nodeSet("other", "nodes: {other-1: {}}"))); err != nil {
				t.Errorf("saving while the source is read: %v", err)
			}
			return []provisioning.Image{{ID: "from-the-mirror", OS: "ubuntu", Version: "24.04", Arch: "amd64", Region: "east"}}
		})
	})
	l.apply(cloud("lab", `imageSources: [{name: mirror, url: "http://localhost/images", unsigned: true}]`), nodeSet("web", smallPool))
	if template := l.revisionOf("web").Pool.Deployments[0].Class.Template; template != "from-the-mirror" || reads != 1 {
		t.Errorf("the pool has the template %q after %d reads", template, reads)
	}
}

func TestARightDoesNotFollowAMachineToAnotherSet(t *testing.T) {
	t.Parallel()
	watched := new(watchedStore)
	l := newLab(t, func(config *fleet.Config) { watched.Store, config.Store = config.Store, watched })
	l.apply(nodeSet("mine", "nodes: {moving: {}, staying: {}}"), nodeSet("theirs", "nodes: {other: {}}"))
	operator := access.WithActor(t.Context(), access.Actor{Name: "operator", Role: access.Viewer, Grants: must(access.ParseGrants("operator:default/mine"))})
	must(l.CreateMachineToken(operator, "", "staying"))
	watched.beforeWrite = func() {
		l.apply(nodeSet("mine", "nodes: {staying: {}}"), nodeSet("theirs", "nodes: {other: {}, moving: {}}"))
	}
	if _, err := l.CreateMachineToken(operator, "", "moving"); !fault.Is(err, fault.Forbidden) {
		t.Errorf("making a token for a machine that has just left gave %v, want a refusal", err)
	}
}
