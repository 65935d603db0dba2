package document

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

var jumpHost = regexp.MustCompile(`^(\w[-\w.]*@)?(\w[-\w.]*|\[[0-9A-Fa-f:.]+\])(:[0-9]{1,5})?$`)

// Connection is what it takes to reach a machine besides its address and key.
// Like the key, it enters no fingerprint.
type Connection struct {
	// PasswordSecret and BecomeSecret name Secrets with the value password.
	PasswordSecret string `json:"passwordSecret,omitempty"`
	BecomeSecret   string `json:"becomeSecret,omitempty"`
	// Jump is jump hosts as ssh -J takes them. On a node, none undoes the template's.
	Jump string `json:"jump,omitempty"`
	// JumpKeySecret is the jump hosts' key, if that is not the machine's.
	JumpKeySecret string `json:"jumpKeySecret,omitempty"`
}

// Over returns the connection, with what it leaves out taken from base.
func (c Connection) Over(base Connection) Connection {
	return Connection{
		PasswordSecret: cmp.Or(c.PasswordSecret, base.PasswordSecret),
		BecomeSecret:   cmp.Or(c.BecomeSecret, base.BecomeSecret),
		Jump:           cmp.Or(c.Jump, base.Jump),
		JumpKeySecret:  cmp.Or(c.JumpKeySecret, base.JumpKeySecret),
	}
}

// Secrets returns the names of the Secrets that the connection needs.
func (c Connection) Secrets() []string {
	return slices.DeleteFunc([]string{c.PasswordSecret, c.BecomeSecret, c.JumpKeySecret}, func(name string) bool { return name == "" })
}

func (c Connection) validate(at source.Place, report *fault.Report) {
	for hop := range strings.SplitSeq(c.Jump, ",") {
		if c.Jump != "" && !jumpHost.MatchString(hop) {
			report.Errorf(at.Field("jump"), "%.80q is not a jump host; write USER@HOST:PORT, where user and port are optional, and join several with commas and no spaces", hop)
		}
	}
}
