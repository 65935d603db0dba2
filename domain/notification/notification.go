// Package notification says what webhooks and people are told about a rollout, how that is
// signed, and when a failed delivery is tried again. It does no I/O.
package notification

import (
	"fmt"
	"net/url"
	"slices"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
)

// Event is what has happened to a rollout.
type Event string

// The events. Test is sent on request, and concerns no rollout.
const (
	Started   Event = "started"
	Waiting   Event = "waiting"
	Failed    Event = "failed"
	Succeeded Event = "succeeded"
	Cancelled Event = "cancelled"
	Test      Event = "test"
)

// Events returns those that a webhook can ask for.
func Events() []Event { return []Event{Started, Waiting, Failed, Succeeded, Cancelled} }

// Format is the shape of a webhook's requests.
type Format string

// The formats.
const (
	JSON  Format = "json"
	Slack Format = "slack"
)

// Webhook is an address that is told about rollouts. Both URL and Secret are
// encrypted at rest and never shown again.
type Webhook struct {
	Name string `json:"name,omitempty"`
	URL  string `json:"url"`
	// Secret signs each request.
	Secret string `json:"secret,omitempty"`
	Format Format `json:"format,omitempty"`
	// Events and Environments narrow what it is told. Empty means all.
	Events       []Event  `json:"events,omitempty"`
	Environments []string `json:"environments,omitempty"`
}

// Validate returns an Invalid fault with every field that is wrong, or nil.
func (w Webhook) Validate() error {
	var report fault.Report
	at := func(field string) fault.Position { return fault.Position{Field: field} }
	if !document.IsDNSSubdomain(w.Name) {
		report.Errorf(at("name"), "use lower-case letters, digits, hyphens and dots, such as ops-chat")
	}
	if parsed, err := url.Parse(w.URL); err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" {
		report.Errorf(at("url"), "expected a URL that starts with https:// or http://")
	}
	if w.Format != JSON && w.Format != Slack {
		report.Errorf(at("format"), "%.80q is not a format; use json or slack", w.Format)
	}
	for i, event := range w.Events {
		if !slices.Contains(Events(), event) {
			report.Errorf(at(fmt.Sprintf("events[%d]", i)), "%.80q is not an event; use started, waiting, failed, succeeded or cancelled", event)
		}
	}
	for i, environment := range w.Environments {
		if err := document.CheckEnvironment(environment); err != nil {
			report.Errorf(at(fmt.Sprintf("environments[%d]", i)), "%.80q is not an environment: %v", environment, err)
		}
	}
	return report.Err()
}

// Masked returns the webhook as it may be shown: its host, but neither its path nor its secret.
func (w Webhook) Masked() Webhook {
	masked := document.Mask
	if parsed, err := url.Parse(w.URL); err == nil {
		masked = parsed.Scheme + "://" + parsed.Host + "/" + document.Mask
	}
	w.URL, w.Secret = masked, document.Mask
	return w
}

// Hears reports whether the webhook has asked for an event.
func (w Webhook) Hears(event Event) bool {
	return len(w.Events) == 0 || slices.Contains(w.Events, event)
}

// Wants reports whether the webhook is to be told of an event in an environment.
func (w Webhook) Wants(event Event, environment string) bool {
	return w.Hears(event) && (len(w.Environments) == 0 || slices.Contains(w.Environments, environment))
}

// State is how far a delivery has come.
type State string

// The states of a delivery.
const (
	Pending   State = "pending"
	Delivered State = "delivered"
	Abandoned State = "failed"
)

// Delivery is one message on its way to one webhook or person, and afterwards its entry in the log.
type Delivery struct {
	// Number counts a webhook's deliveries.
	Number   int     `json:"number"`
	Webhook  string  `json:"webhook"`
	Message  Message `json:"message"`
	State    State   `json:"state"`
	Attempts int     `json:"attempts"`
	// Result is the status or the error of the last attempt.
	Result      string    `json:"result,omitempty"`
	NextAttempt time.Time `json:"nextAttempt,omitzero"`
	// Letter is set in the MailChannel.
	Letter *Letter `json:"letter,omitempty"`
}

// retryDelays are the waits after each failed attempt but the last.
var retryDelays = []time.Duration{
	2 * time.Second, 10 * time.Second, time.Minute, 5 * time.Minute, 30 * time.Minute, 2 * time.Hour, 6 * time.Hour,
}

// Attempted returns the delivery after an attempt that ended with a status or an error.
func (d Delivery) Attempted(now time.Time, status int, err error) Delivery {
	return d.after(now, err == nil && status/100 == 2, fmt.Sprintf("HTTP %d", status), err)
}

func (d Delivery) after(now time.Time, accepted bool, result string, err error) Delivery {
	d.Attempts++
	d.Result, d.NextAttempt = result, time.Time{}
	if err != nil {
		d.Result = fmt.Sprintf("%.300s", fault.Words(err))
	}
	switch {
	case accepted:
		d.State = Delivered
	case d.Attempts > len(retryDelays):
		d.State = Abandoned
	default:
		d.State, d.NextAttempt = Pending, now.Add(retryDelays[d.Attempts-1])
	}
	return d
}
