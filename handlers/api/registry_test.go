package api_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

const registryPassword = "not-a-real-password"

// testRegistry is the tag shop/app:edge in a registry that asks for a password.
type testRegistry struct {
	t   *testing.T
	tag name.Tag
}

func startRegistry(t *testing.T) testRegistry {
	t.Helper()
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == registryPassword {
			images.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	t.Cleanup(server.Close)
	tag, err := name.NewTag(server.Listener.Addr().String() + "/shop/app:edge")
	if err != nil {
		t.Fatal(err)
	}
	return testRegistry{t, tag}
}

// push moves the tag to a new image, and returns that by its digest.
func (r testRegistry) push() string {
	r.t.Helper()
	image, err := random.Image(16, 1)
	if err == nil {
		err = remote.Write(r.tag, image, remote.WithAuth(&authn.Basic{Username: "ci", Password: registryPassword}))
	}
	if err != nil {
		r.t.Fatal(err)
	}
	digest, err := image.Digest()
	if err != nil {
		r.t.Fatal(err)
	}
	return r.tag.Digest(digest.String()).String()
}

// documents are the stream app, whose tag stable follows the registry every minute, and its Secret.
func (r testRegistry) documents(password string) string {
	return doc("Secret", "registry", `values: {username: ci, password: `+password+`}`) +
		doc("ImageStream", "app", `credentials: registry, tags: {stable: {follow: "`+r.tag.String()+`", every: 1m}}`)
}

// nextLookup moves the clock to a tag's next lookup, and returns the tag after it.
func nextLookup(s *servertest.Server) fleet.Tag {
	s.T.Helper()
	const path = "/imagestreams/app/tags/stable"
	before := servertest.Get[fleet.Tag](s.Client, path)
	s.SetClock(before.NextLookup)
	tag := before
	servertest.Eventually(s.T, "a lookup", func() bool {
		tag = servertest.Get[fleet.Tag](s.Client, path)
		return tag.LookedUpAt.After(before.LookedUpAt)
	})
	return tag
}

func TestPushedImageGoesOutAndABadOneIsTurnedBack(t *testing.T) {
	t.Parallel()
	hosts, images, s := sshtest.Start(t, "shop-1", "shop-2", "shop-3"), startRegistry(t), servertest.Start(t)
	good := images.push()
	health := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(hosts.Read(strings.TrimPrefix(r.URL.Path, "/"), "runs"), good+"\n") {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(health.Close)
	shop := func(greeting string) string {
		return doc("NodeSet", "shop", `template: {ssh: {keySecret: fleet-key}, images: {image: ""}, vars: {greeting: `+greeting+`}},
  nodes: `+hosts.NodesYAML()+`, playbooks: [shop], `+followsApp+`,
  rollout: {canary: 1, onFailure: rollback, checks: [{http: "`+health.URL+`/{name}", timeout: 5s}]}`)
	}
	s.Apply(hosts.SecretYAML(), images.documents(registryPassword), shop("hello"),
		doc("Playbook", "shop", `inline: '[{hosts: all, gather_facts: false, tasks: [{raw: "echo {{ greeting }} {{ image }} >> runs"}]}]'`))
	s.Await("shop", 1, rollout.Succeeded)
	nextLookup(s)
	want(t, "causes after a push, and a lookup that finds the same", causesOf(s, "shop"), "ImageChange=app:stable")

	bad := images.push()
	nextLookup(s)
	want(t, "the bad image's rollout", servertest.States(s.Await("shop", 2, rollout.Failed)), "shop-1=failed shop-2=pending shop-3=pending")
	want(t, "the rollback", servertest.States(s.Await("shop", 3, rollout.Succeeded)), "shop-1=done")
	want(t, "runs on the canary", hosts.Read("shop-1", "runs"), "hello "+good+"\nhello "+bad+"\nhello "+good+"\n")
	want(t, "runs on another machine", hosts.Read("shop-2", "runs"), "hello "+good+"\n")

	s.Restart()
	s.Do("POST /apply", shop("welcome")).Want(http.StatusOK, `"startsRollout":false`, "suspended")
	nextLookup(s)
	s.Do("POST /nodesets/shop/triggers/resume", "").Want(http.StatusOK, `"overruled":true`)
	s.Await("shop", 4, rollout.Succeeded)
	want(t, "runs after an unrelated edit", hosts.Read("shop-2", "runs"), "hello "+good+"\nwelcome "+good+"\n")
	want(t, "causes", causesOf(s, "shop"), "ImageChange=app:stable ImageChange=app:stable Rollback ConfigChange")
}

func TestFailingLookupShowsOnTheTagAndBacksOff(t *testing.T) {
	t.Parallel()
	images, s := startRegistry(t), servertest.Start(t)
	pushed := images.push()
	s.Apply(images.documents("wrong"))
	s.Do("POST /imagestreams/app/tags/stable/lookup", "").Want(http.StatusOK, "refused access")
	first, second := nextLookup(s), nextLookup(s)
	rest := func(tag fleet.Tag) time.Duration { return tag.NextLookup.Sub(tag.LookedUpAt) }
	want(t, "the rest after another failure", rest(second), 2*rest(first))

	s.Apply(images.documents(registryPassword))
	tag := nextLookup(s)
	want(t, "the tag once the password is right", []any{tag.Ref, tag.Error, rest(tag)}, []any{pushed, "", time.Minute})

	moveStable(s, "app:pinned")
	want(t, "a move by hand while the registry has nothing new", nextLookup(s).Ref, "app:pinned")
	pushed = images.push()
	want(t, "after the next push", nextLookup(s).Ref, pushed)
}
