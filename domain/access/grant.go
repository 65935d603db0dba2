package access

import (
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/fault"
)

// Role is what someone may do.
type Role string

// The roles. Each includes Viewer, Operator includes Runner, and Admin includes all.
const (
	Viewer   Role = "viewer"   // reads
	Runner   Role = "runner"   // runs job templates
	Operator Role = "operator" // edits and rolls out
	Approver Role = "approver" // approves the rollouts of others
	Admin    Role = "admin"    // reveals secrets and, if not scoped, manages users and the server
)

// Roles returns every role, the weakest first.
func Roles() []Role { return []Role{Viewer, Runner, Operator, Approver, Admin} }

func (r Role) includes(other Role) bool {
	return r == other || r == Admin || other == Viewer && r != "" || r == Operator && other == Runner
}

const secretPrefix = "secret:"

// Grant is a role within a scope, or else the right to use secrets. It is written as
//
//	ROLE                      everywhere
//	ROLE:ENVIRONMENT          in one environment
//	ROLE:ENVIRONMENT/NODESET  on one node set
//	secret:NAME               one Secret; with * at the end, all that start alike
type Grant struct {
	role                 Role
	environment, nodeSet string
	secrets              string
}

// parseGrant reads a grant as it is written.
func parseGrant(text string) (Grant, error) {
	text = strings.TrimSpace(text)
	kind, scope, scoped := strings.Cut(text, ":")
	if strings.EqualFold(kind+":", secretPrefix) {
		if name := strings.TrimSuffix(scope, "*"); scope == "" || strings.ContainsFunc(name, notInSecretName) {
			return Grant{}, fault.New(fault.Invalid, "%.80q names no Secret; write secret:NAME, or secret:PREFIX* for several.", text)
		}
		return Grant{secrets: scope}, nil
	}
	grant := Grant{role: Role(strings.ToLower(kind))}
	if !slices.Contains(Roles(), grant.role) {
		return Grant{}, fault.New(fault.Invalid, "%.80q starts with no role; use viewer, runner, operator, approver, admin or secret.", text)
	}
	var narrow bool
	grant.environment, grant.nodeSet, narrow = strings.Cut(scope, "/")
	if scoped && !document.IsDNSSubdomain(grant.environment) || narrow && !document.IsDNSSubdomain(grant.nodeSet) {
		return Grant{}, fault.New(fault.Invalid, "%.80q has no valid scope; write %[2]s, %[2]s:ENVIRONMENT or %[2]s:ENVIRONMENT/NODESET.", text, grant.role)
	}
	return grant, nil
}

func notInSecretName(r rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._", r)
}

func (g Grant) String() string {
	switch {
	case g.secrets != "":
		return secretPrefix + g.secrets
	case g.nodeSet != "":
		return string(g.role) + ":" + g.environment + "/" + g.nodeSet
	case g.environment != "":
		return string(g.role) + ":" + g.environment
	}
	return string(g.role)
}

// MarshalText implements encoding.TextMarshaler.
func (g Grant) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (g *Grant) UnmarshalText(text []byte) (err error) {
	*g, err = parseGrant(string(text))
	return err
}

// covers reports whether g allows all that wanted does.
func (g Grant) covers(wanted Grant) bool {
	if wanted.secrets != "" {
		prefix, isPattern := strings.CutSuffix(g.secrets, "*")
		return g == Grant{role: Admin} || g.secrets == wanted.secrets || isPattern && strings.HasPrefix(wanted.secrets, prefix)
	}
	return g.role.includes(wanted.role) &&
		(g.environment == "" || g.environment == wanted.environment) &&
		(g.nodeSet == "" || g.nodeSet == wanted.nodeSet)
}

// Grants is a list of grants, any of which may allow something.
type Grants []Grant

// ParseGrants reads grants that are separated by commas or spaces.
func ParseGrants(text string) (Grants, error) {
	var grants Grants
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		grant, err := parseGrant(word)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(grants, grant) {
			grants = append(grants, grant)
		}
	}
	return grants, nil
}

// String returns what ParseGrants reads.
func (grants Grants) String() string {
	words := make([]string, len(grants))
	for i, grant := range grants {
		words[i] = grant.String()
	}
	return strings.Join(words, " ")
}

func (grants Grants) cover(wanted Grant) bool {
	return slices.ContainsFunc(grants, func(grant Grant) bool { return grant.covers(wanted) })
}
