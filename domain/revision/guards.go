package revision

import (
	"strings"

	"rollcall/domain/document"
)

// completeGuards freezes the playbooks of checks, and finds what triggers,
// schedules and guards name in vain.
func (c *compiler) completeGuards(revision *Revision, doc *document.Document) {
	spec := doc.Spec.(*document.NodeSet)
	for i, check := range spec.Rollout.Checks {
		if check.Playbook != "" {
			at := doc.At("spec", "rollout", "checks").Index(i).Field("playbook")
			revision.CheckPlaybooks = append(revision.CheckPlaybooks, c.playbook(check.Playbook, at))
		}
	}
	for i, schedule := range spec.Schedules {
		if schedule.Playbook != "" {
			c.playbook(schedule.Playbook, doc.At("spec", "schedules").Index(i).Field("playbook"))
		}
	}
	for i, trigger := range spec.Triggers.Images {
		if stream, _ := trigger.Source(); c.Documents[document.KindImageStream.Key("", stream)] == nil {
			c.report.Errorf(doc.At("spec", "triggers", "images").Index(i).Field("from"), "ImageStream %s does not exist; add it, or correct the name", stream)
		}
	}
	c.checkOrder(doc)
}

// checkOrder refuses an entry of rollout.after that is unknown, or that leads back to the node set.
func (c *compiler) checkOrder(doc *document.Document) {
	self := doc.Key()
	for i, name := range doc.Spec.(*document.NodeSet).Rollout.After {
		at, key := doc.At("spec", "rollout", "after").Index(i), document.KindNodeSet.Key(self.Environment, name)
		if _, exists := c.after(key); !exists {
			c.report.Errorf(at, "%s does not exist; add it, or correct the name", key)
		} else if path := c.pathBack(key, self, map[document.Key]bool{}); path != nil {
			c.report.Errorf(at, "this makes a cycle, in which each would wait for ever: %s after %s; remove one step",
				self.Name, strings.Join(path, " after "))
		}
	}
}

func (c *compiler) after(key document.Key) (names []string, exists bool) {
	if doc := c.Documents[key]; doc != nil {
		return doc.Spec.(*document.NodeSet).Rollout.After, true
	}
	names, exists = c.After[key]
	return names, exists
}

// pathBack returns the names along rollout.after from one node set to another, or nil.
func (c *compiler) pathBack(from, to document.Key, visited map[document.Key]bool) []string {
	if from == to {
		return []string{to.Name}
	}
	if visited[from] {
		return nil
	}
	visited[from] = true
	names, _ := c.after(from)
	for _, name := range names {
		if path := c.pathBack(document.KindNodeSet.Key(from.Environment, name), to, visited); path != nil {
			return append([]string{from.Name}, path...)
		}
	}
	return nil
}
