package web

import (
	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
)

// Everywhere is the place of a grant that has no scope, in a form.
const Everywhere = "*"

// Account is a user as their page shows them.
type Account struct {
	access.User
	Duties fleet.Duties
	// SendsMail is whether the server does.
	SendsMail bool
}

// GrantChoices is what there is to give rights on.
type GrantChoices struct {
	Environments []string
	NodeSets     []document.Key
	Secrets      []fleet.Version
}

var disabledUser = Look{Idle, "ban", "Disabled"}
