package api_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/notification"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

type webhookCall struct {
	header http.Header
	body   string
}

// webhookReceiver answers with the status that it holds, at first 200.
func webhookReceiver(t *testing.T) (url string, calls chan webhookCall, status *atomic.Int64) {
	t.Helper()
	calls, status = make(chan webhookCall, 100), new(atomic.Int64)
	status.Store(http.StatusOK)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.WriteHeader(int(status.Load()))
		calls <- webhookCall{r.Header, string(body)}
	}))
	t.Cleanup(receiver.Close)
	return receiver.URL + "/private-path", calls, status
}

func TestWebhooksHearOfRollouts(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	url, calls, _ := webhookReceiver(t)
	slackURL, slackCalls, _ := webhookReceiver(t)
	secret := servertest.Decode[notification.Webhook](s.Do("PUT /webhooks/ci", `{"url": "`+url+`"}`).Want(http.StatusOK)).Secret
	s.Do("PUT /webhooks/chat", `{"url": "`+slackURL+`", "format": "slack", "events": ["waiting"]}`).Want(http.StatusOK)
	// What is read can be saved again, and has no secret in it.
	shown := s.Do("GET /webhooks/ci", "").Want(http.StatusOK).Body
	s.Do("PUT /webhooks/ci", shown).Want(http.StatusOK)
	if shown += s.Do("GET /audit", "").Body; strings.Contains(shown, secret) || strings.Contains(shown, "private-path") {
		t.Errorf("a secret shows in %s", shown)
	}

	s.Do("PUT /freeze", `{"reason": "<!channel> audit"}`).Want(http.StatusOK)
	s.Apply(appStream("app:1"), follower("web", followsApp))
	s.Do("DELETE /freeze", "").Want(http.StatusNoContent)
	s.Await("web", 1, rollout.Succeeded)
	s.Apply(follower("web", followsApp, `rollout: {checks: [{http: "`+s.BaseURL+`/api/v1/machines", timeout: 1ms}]}`))
	moveStable(s, "app:2")
	s.Await("web", 2, rollout.Failed)

	for _, event := range []string{"waiting", "started", "succeeded", "started", "failed"} {
		call := <-calls
		signature := hmac.New(sha256.New, []byte(secret))
		signature.Write([]byte(call.body))
		want(t, "the event", call.header.Get("X-Rollcall-Event"), event)
		want(t, "the signature", call.header.Get("X-Rollcall-Signature"), fmt.Sprintf("sha256=%x", signature.Sum(nil)))
	}
	if body := (<-slackCalls).body; !strings.HasPrefix(body, `{"text":"Rollout 1 of web (image change, app:stable) is waiting.`) || !strings.Contains(body, "lt;!channel") {
		t.Errorf("Slack got %s", body)
	}
	s.Do("GET /webhooks/chat/deliveries", "").Want(http.StatusOK, `"total":1`)
}

func TestDeliveryIsRetriedAcrossARestart(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	url, calls, status := webhookReceiver(t)
	s.Do("PUT /webhooks/ci", `{"url": "ftp://files", "events": ["done"]}`).Want(http.StatusUnprocessableEntity, `"url"`, `"events[0]"`)
	s.Do("PUT /webhooks/ci", `{"url": "`+url+`"}`).Want(http.StatusOK)
	logged := func(result string) func() bool {
		return func() bool {
			return servertest.Get[paging.Page[notification.Delivery]](s.Client, "/webhooks/ci/deliveries").Items[0].Result == result
		}
	}
	status.Store(http.StatusBadGateway)
	s.Do("POST /webhooks/ci/test", "").Want(http.StatusAccepted)
	servertest.Eventually(t, "the failure to be logged", logged("HTTP 502"))

	s.Restart()
	status.Store(http.StatusNoContent)
	s.SetClock(s.Now().Add(time.Hour))
	servertest.Eventually(t, "the retry to be logged", logged("HTTP 204"))
	want(t, "the retry's body", (<-calls).body, (<-calls).body)
	s.Do("GET /webhooks/ci/deliveries", "").Want(http.StatusOK, `"state":"delivered"`)
}
