package notification

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/rollout"
)

// Message is the body of a request in the JSON format.
type Message struct {
	// ID is the same in every attempt, so that a receiver can drop repeats.
	ID    string    `json:"id"`
	Event Event     `json:"event"`
	At    time.Time `json:"at"`
	// Text says it all in a sentence or two.
	Text        string          `json:"text"`
	Environment string          `json:"environment,omitempty"`
	NodeSet     string          `json:"nodeSet,omitempty"`
	Version     int             `json:"version,omitempty"`
	Causes      []rollout.Cause `json:"causes,omitempty"`
	Reason      string          `json:"reason,omitempty"`
	// URL is the rollout's page.
	URL string `json:"url,omitempty"`
}

// EventOf returns the event in a change to a rollout, if there is one. Probes and
// searches for drift have none, and neither has going on after a pause or a wait.
func EventOf(before, after *rollout.Rollout) (event Event, happened bool) {
	if after.IsRehearsal() || after.Job.Inspects() && !after.Policy.NeedsApproval() {
		return "", false
	}
	switch changed := after.Phase != before.Phase; after.Phase {
	case rollout.Running:
		changed = !after.AwaitsRehearsal() && (changed || before.AwaitsRehearsal())
		return Started, changed && (before.StartedAt.IsZero() || !before.Phase.Active())
	case rollout.Waiting:
		return Waiting, changed || before.Wait != nil && after.Wait != nil && before.Wait.For != after.Wait.For
	case rollout.Paused: // by a surprise, and not by a person
		return Waiting, changed && before.Rehearsal != nil && before.Rehearsal.Heeded != after.Rehearsal.Heeded
	case rollout.Failed:
		return Failed, changed
	case rollout.Succeeded:
		return Succeeded, changed
	case rollout.Cancelled:
		return Cancelled, changed
	default:
		return "", false
	}
}

// About returns the message for an event of a rollout, without an ID. server is where
// people reach the dashboard, or "".
func About(event Event, r *rollout.Rollout, now time.Time, server string) Message {
	subject, page := r.NodeSet, fmt.Sprintf("%s/nodesets/%s/rollouts/%d", strings.TrimSuffix(server, "/"), r.NodeSet, r.Version)
	if r.Environment != document.DefaultEnvironment {
		subject, page = subject+" in "+r.Environment, page+"?environment="+r.Environment
	}
	if server == "" {
		page = ""
	}
	why := []string{r.Message}
	for _, cause := range r.Causes {
		if cause.From != "" {
			why = append(why, cause.From)
		}
	}
	noun, verb, reason := "Rollout", string(event), r.Reason
	if r.Job != nil {
		noun = "Job"
	}
	switch event {
	case Waiting:
		verb = "is waiting"
	case Cancelled:
		verb = "was cancelled"
	case Started:
		reason = ""
	default:
	}
	return Message{
		Event:       event,
		At:          now.UTC(),
		Text:        strings.TrimSpace(fmt.Sprintf("%s %d of %s (%s) %s. %s", noun, r.Version, subject, strings.Join(why, ", "), verb, reason)),
		Environment: r.Environment,
		NodeSet:     r.NodeSet,
		Version:     r.Version,
		Causes:      r.Causes,
		Reason:      reason,
		URL:         page,
	}
}

// Post is one HTTP request to a webhook.
type Post struct {
	URL     string
	Headers map[string]string
	Body    []byte
}

// Sender makes such requests.
type Sender interface {
	Send(ctx context.Context, post Post) (status int, err error)
}

// slackEscaper keeps a task's output from mentioning a channel or forging a link.
var slackEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// Post returns the signed request that tells the webhook a message.
func (w Webhook) Post(message Message) (Post, error) {
	var content any = message
	if w.Format == Slack {
		text := slackEscaper.Replace(message.Text)
		if message.URL != "" {
			text += " <" + message.URL + "|Open>"
		}
		content = map[string]string{"text": text}
	}
	body, err := json.Marshal(content)
	if err != nil {
		return Post{}, fmt.Errorf("encode a notification: %w", err)
	}
	signature := hmac.New(sha256.New, []byte(w.Secret))
	signature.Write(body)
	return Post{URL: w.URL, Body: body, Headers: map[string]string{
		"X-Rollcall-Event":     string(message.Event),
		"X-Rollcall-Delivery":  message.ID,
		"X-Rollcall-Signature": "sha256=" + hex.EncodeToString(signature.Sum(nil)),
	}}, nil
}
