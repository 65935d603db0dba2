package revision

import (
	"maps"

	"rollcall/domain/document"
)

// forSet returns a compiler that sees the documents and commits as one node set takes them.
func (c *compiler) forSet(set document.Key) *compiler {
	if len(c.Promoted[set]) == 0 {
		return c
	}
	own := *c
	own.playbooks, own.exactDigests = map[string]Playbook{}, map[string]string{}
	own.Documents, own.Commits = maps.Clone(c.Documents), map[string]Commit{}
	maps.Copy(own.Commits, c.Commits)
	for key, doc := range c.Promoted[set] {
		own.Documents[key] = doc
		if doc == nil {
			delete(own.Documents, key)
		}
		if key.Kind == document.KindPlaybook {
			own.Commits[key.Name] = c.PromotedCommits[set][key.Name]
		}
	}
	return &own
}
