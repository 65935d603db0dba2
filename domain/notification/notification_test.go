package notification_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	"rollcall/domain/notification"
	"rollcall/domain/rollout"
)

func TestEventOf(t *testing.T) {
	t.Parallel()
	begun := time.Unix(1, 0)
	waitingFor := func(obstacle rollout.Obstacle) rollout.Rollout {
		return rollout.Rollout{Phase: rollout.Waiting, Wait: &rollout.Wait{For: obstacle}}
	}
	running := rollout.Rollout{Phase: rollout.Running}
	for name, test := range map[string]struct {
		before, after rollout.Rollout
		want          notification.Event
	}{
		"approved":           {waitingFor(rollout.ForApproval), running, notification.Started},
		"retried":            {rollout.Rollout{Phase: rollout.Failed, StartedAt: begun}, running, notification.Started},
		"resumed":            {rollout.Rollout{Phase: rollout.Paused, StartedAt: begun}, running, ""},
		"another obstacle":   {waitingFor(rollout.ForApproval), waitingFor(rollout.ForWindow), notification.Waiting},
		"the same obstacle":  {waitingFor(rollout.ForWindow), waitingFor(rollout.ForWindow), ""},
		"a probe that fails": {running, rollout.Rollout{Phase: rollout.Failed, Job: &rollout.Job{Probe: true}}, ""},
	} {
		if got, happened := notification.EventOf(&test.before, &test.after); happened != (test.want != "") || happened && got != test.want {
			t.Errorf("%s: got %q (%t), want %q", name, got, happened, test.want)
		}
	}
}

func TestSlackGetsTextAndALink(t *testing.T) {
	t.Parallel()
	failed := &rollout.Rollout{Environment: "staging", NodeSet: "web", Version: 2, Message: "config change", Reason: "<@all> & more"}
	post, err := notification.Webhook{Format: notification.Slack}.Post(notification.About(notification.Failed, failed, time.Now(), "https://rollcall.test/"))
	if err != nil {
		t.Fatal(err)
	}
	const want = "Rollout 2 of web in staging (config change) failed. &lt;@all&gt; &amp; more <https://rollcall.test/nodesets/web/rollouts/2?environment=staging|Open>"
	var body struct{ Text string }
	if err := json.Unmarshal(post.Body, &body); err != nil || body.Text != want {
		t.Errorf("got %q (%v), want %q", body.Text, err, want)
	}
}

func TestDeliveryIsGivenUpInTheEnd(t *testing.T) {
	t.Parallel()
	delivery := notification.Delivery{State: notification.Pending}
	for delivery.State == notification.Pending {
		delivery = delivery.Attempted(delivery.NextAttempt, http.StatusFound, nil)
	}
	if delivery.State != notification.Abandoned || delivery.Attempts != 8 || !delivery.NextAttempt.IsZero() {
		t.Errorf("got %+v, want it given up after 8 attempts", delivery)
	}
}
