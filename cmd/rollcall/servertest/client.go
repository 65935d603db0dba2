package servertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
	"rollcall/handlers/api"
)

// patience is long, because a test must pass on a busy machine.
const patience = 3 * time.Minute

// Client calls the API of any server, and fails its test if it cannot.
type Client struct {
	T              testing.TB
	BaseURL, Token string

	// secure trusts the certificate of a server with TLS.
	secure *http.Client
}

// Response is an answer of the API.
type Response struct {
	Status int
	Header http.Header
	Body   string

	t       testing.TB
	request string
}

// As returns a client with another token.
func (c *Client) As(token string) *Client {
	return &Client{T: c.T, BaseURL: c.BaseURL, Token: token, secure: c.secure}
}

// Do sends a request such as "GET /machines". Headers are names and values in turn.
func (c *Client) Do(request, body string, headers ...string) Response {
	c.T.Helper()
	method, path, _ := strings.Cut(request, " ")
	sent, err := http.NewRequestWithContext(c.T.Context(), method, c.BaseURL+api.Prefix+path, strings.NewReader(body))
	if err != nil {
		c.T.Fatalf("%s: %v", request, err)
	}
	sent.Header.Set("Authorization", "Bearer "+c.Token)
	for i := 0; i < len(headers); i += 2 {
		sent.Header.Set(headers[i], headers[i+1])
	}
	answer, err := cmp.Or(c.secure, http.DefaultClient).Do(sent)
	if err != nil {
		c.T.Fatalf("%s: %v", request, err)
	}
	defer answer.Body.Close()
	content, err := io.ReadAll(answer.Body)
	if err != nil {
		c.T.Fatalf("%s: %v", request, err)
	}
	return Response{Status: answer.StatusCode, Header: answer.Header, Body: string(content), t: c.T, request: request}
}

// Want fails the test unless the response has a status, and each text in its body.
func (r Response) Want(status int, texts ...string) Response {
	r.t.Helper()
	if r.Status != status {
		r.t.Fatalf("%s answered %d, want %d: %.2000s", r.request, r.Status, status, r.Body)
	}
	for _, text := range texts {
		if !strings.Contains(r.Body, text) {
			r.t.Errorf("%s answered without %q: %.2000s", r.request, text, r.Body)
		}
	}
	return r
}

// Decode returns a response's JSON body.
func Decode[T any](r Response) (body T) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Body), &body); err != nil {
		r.t.Fatalf("%s: %v in %.2000s", r.request, err, r.Body)
	}
	return body
}

// Get returns the JSON body of a path, which must answer 200.
func Get[T any](c *Client, path string) T {
	c.T.Helper()
	return Decode[T](c.Do("GET "+path, "").Want(http.StatusOK))
}

// Apply saves documents, which must succeed.
func (c *Client) Apply(documents ...string) fleet.Plan {
	c.T.Helper()
	return Decode[fleet.Plan](c.Do("POST /apply", strings.Join(documents, "\n---\n")).Want(http.StatusOK))
}

// Machine returns a machine of the default environment.
func (c *Client) Machine(name string) fleet.Machine {
	c.T.Helper()
	return Get[fleet.Machine](c, "/machines/"+name)
}

// Begin forces a rollout, and does not wait for it.
func (c *Client) Begin(set string) rollout.Rollout {
	c.T.Helper()
	return Decode[rollout.Rollout](c.Do("POST /nodesets/"+set+"/instantiate", `{"force": true}`).Want(http.StatusCreated))
}

// RollOut forces a rollout, which must end in a phase.
func (c *Client) RollOut(set string, want rollout.Phase) rollout.Rollout {
	c.T.Helper()
	return c.Await(set, c.Begin(set).Version, want)
}

// Await waits for a rollout, which need not exist yet, to reach a phase. It fails the test if that ends in another.
func (c *Client) Await(set string, version int, want rollout.Phase) rollout.Rollout {
	c.T.Helper()
	return c.AwaitThat(set, version, "be "+string(want), func(r rollout.Rollout) bool { return r.Phase == want })
}

// AwaitThat is Await for any condition.
func (c *Client) AwaitThat(set string, version int, what string, holds func(rollout.Rollout) bool) (last rollout.Rollout) {
	c.T.Helper()
	path := fmt.Sprintf("GET /nodesets/%s/rollouts/%d", set, version)
	Eventually(c.T, fmt.Sprintf("rollout %d of %s to %s", version, set, what), func() bool {
		answer := c.Do(path, "")
		if answer.Status == http.StatusNotFound {
			return false
		}
		last = Decode[rollout.Rollout](answer.Want(http.StatusOK))
		if !holds(last) && !last.Phase.Active() {
			c.T.Fatalf("rollout %d of %s should %s, but has ended:\n%s\n%s", version, set, what, answer.Body, c.Do(path+"/log", "").Body)
		}
		return holds(last)
	})
	return last
}

// Eventually waits until something holds.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// States returns a rollout's machines as "name=state name=state".
func States(r rollout.Rollout) string {
	states := make([]string, len(r.Machines))
	for i, machine := range r.Machines {
		states[i] = machine.Name + "=" + string(machine.State)
	}
	return strings.Join(states, " ")
}
