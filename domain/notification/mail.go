package notification

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/audit"
	"rollcall/domain/rollout"
)

// MailChannel stands for the webhook in the deliveries of mail. No webhook can have this name.
const MailChannel = "(mail)"

// failuresNamed keeps the letter about a large rollout short.
const failuresNamed = 10

// Letter is a message as one person gets it.
type Letter struct {
	User    string `json:"user"`
	To      string `json:"to"`
	Subject string `json:"subject"`
	Body    string `json:"body"`
}

// Mailer hands letters to a mail server. The message's ID and time are the same in every attempt.
type Mailer interface {
	Mail(ctx context.Context, letter Letter, message Message) error
}

// Mailed returns the delivery after an attempt to send its letter.
func (d Delivery) Mailed(now time.Time, err error) Delivery {
	return d.after(now, err == nil, "Accepted by the mail server", err)
}

// IsMailed reports whether anyone can be written to about an event.
func IsMailed(event Event, r *rollout.Rollout) bool {
	return event == Failed || event == Cancelled || event == Waiting && r.Wait != nil && r.Wait.For == rollout.ForApproval
}

// Concerns reports whether a user is written to about an event that IsMailed. Those who can approve hear that a rollout waits,
// and its starter how it ended. For one that Rollcall started, that is those who wrote its change.
func Concerns(event Event, r *rollout.Rollout, user access.User) bool {
	switch {
	case !user.GetsMail() || !user.Actor().Can(access.Viewer, r.Key()):
		return false
	case event == Waiting:
		return user.Actor().Can(access.Approver, r.Key()) && r.MayApprove(user.Name)
	case r.Author == audit.SystemName:
		return slices.Contains(r.Involved(), user.Name)
	}
	return r.Author == user.Name
}

// LetterAbout words a message for a user. The subject has only names that are checked, and no text of anyone's.
func LetterAbout(message Message, r *rollout.Rollout, user access.User) Letter {
	outcome, invitation := "failed", "See why: "
	switch message.Event {
	case Waiting:
		outcome, invitation = "waits for your approval", "Review and approve it: "
	case Cancelled:
		outcome, invitation = "was cancelled", "See how far it came: "
	default:
	}
	paragraphs := []string{message.Text, "It was started by " + r.Author + ".", failures(r)}
	if r.Rehearsal != nil && r.Rehearsal.Summary != "" {
		paragraphs = append(paragraphs, "Its rehearsal: "+r.Rehearsal.Summary)
	}
	if message.URL != "" {
		paragraphs = append(paragraphs, invitation+message.URL)
	}
	return NewLetter(user, fmt.Sprintf("%s of %s in %s %s", r.Title(), r.NodeSet, r.Environment, outcome), paragraphs...)
}

// NewLetter returns one of the paragraphs that are not empty.
func NewLetter(user access.User, subject string, paragraphs ...string) Letter {
	var body strings.Builder
	for _, paragraph := range paragraphs {
		if paragraph != "" {
			body.WriteString(strings.TrimSpace(paragraph) + "\n\n")
		}
	}
	body.WriteString("You can turn this mail off on your account page in Rollcall.\n")
	return Letter{User: user.Name, To: user.Email, Subject: "[Rollcall] " + subject, Body: body.String()}
}

// failures gives each machine one line, so that a task's name or output cannot pass for a paragraph of Rollcall's.
func failures(r *rollout.Rollout) string {
	var lines []string
	for _, machine := range r.Machines {
		if machine.State.Failure() {
			lines = append(lines, fmt.Sprintf("- %s: %.300s", machine.Name, strings.Join(strings.Fields(machine.Message), " ")))
		}
	}
	if len(lines) > failuresNamed {
		lines = append(lines[:failuresNamed], fmt.Sprintf("- and %d more", len(lines)-failuresNamed))
	}
	return strings.Join(lines, "\n")
}
