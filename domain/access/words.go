package access

import (
	"fmt"
	"slices"
	"strings"
)

// Place returns where a grant holds. Both are empty for everywhere, and for the right to use secrets.
func (g Grant) Place() (environment, nodeSet string) { return g.environment, g.nodeSet }

// Role returns that of a grant, which the right to use secrets lacks.
func (g Grant) Role() Role { return g.role }

// NamesSecret reports whether the grant is the right to use a Secret, by its name or the start of that.
func (g Grant) NamesSecret(name string) bool {
	return g.secrets != "" && g.covers(Grant{secrets: name})
}

var abilities = map[Role]string{
	Viewer:   "Read and preview changes",
	Runner:   "Read, and run job templates",
	Operator: "Read, edit, roll out and run jobs",
	Approver: "Read, and approve the rollouts of others",
	Admin:    "Read, edit, roll out, approve and reveal secrets",
}

// InWords says in a sentence what the grant allows.
func (g Grant) InWords() string {
	prefix, isPattern := strings.CutSuffix(g.secrets, "*")
	switch {
	case g.secrets == "*":
		return "Use every Secret."
	case isPattern:
		return fmt.Sprintf("Use the Secrets whose names start with %s.", prefix)
	case g.secrets != "":
		return fmt.Sprintf("Use the Secret %s.", g.secrets)
	case g.nodeSet != "":
		return fmt.Sprintf("%s, on the node set %s in %s.", abilities[g.role], g.nodeSet, g.environment)
	case g.environment != "":
		return fmt.Sprintf("%s, in the environment %s.", abilities[g.role], g.environment)
	case g.role == Admin:
		return "Do everything in every environment, and manage users, notifications and every Secret."
	}
	return abilities[g.role] + ", in every environment."
}

// Abilities says what the user's rights allow, a sentence for each.
func (u User) Abilities() []string {
	sentences := []string{}
	for _, grant := range slices.Concat(Grants{{role: u.Role}}, u.Grants) {
		if grant != (Grant{}) && !slices.Contains(sentences, grant.InWords()) {
			sentences = append(sentences, grant.InWords())
		}
	}
	return sentences
}

// Environments returns those that the actor's grants name, whether or not they exist.
func (a Actor) Environments() (names []string) {
	for _, place := range a.places(Viewer) {
		if place.environment != "" && !slices.Contains(names, place.environment) {
			names = append(names, place.environment)
		}
	}
	return names
}
