package revision

import (
	"slices"

	"rollcall/domain/document"
)

// checkTemplates reports on every job template, since one may be saved before any node set lists it.
func (c *compiler) checkTemplates() {
	for _, doc := range c.Documents.Sorted(document.KindJobTemplate) {
		if name := doc.Spec.(*document.JobTemplate).Playbook; name != "" {
			c.playbook(name, doc.At("spec", "playbook"))
		}
	}
}

// completeTemplates pins the playbooks of a node set's job templates, and checks the parameters that its schedules give them.
func (c *compiler) completeTemplates(revision *Revision, doc *document.Document) {
	spec := doc.Spec.(*document.NodeSet)
	for i, name := range spec.JobTemplates {
		stored := c.Documents[document.KindJobTemplate.Key("", name)]
		if stored == nil {
			c.report.Errorf(doc.At("spec", "jobTemplates").Index(i), "JobTemplate %s does not exist; add it, or correct the name", name)
			continue
		}
		template := stored.Spec.(*document.JobTemplate)
		if !slices.ContainsFunc(revision.TemplatePlaybooks, func(pinned Playbook) bool { return pinned.Name == template.Playbook }) {
			revision.TemplatePlaybooks = append(revision.TemplatePlaybooks, c.playbook(template.Playbook, stored.At("spec", "playbook")))
		}
		for j, schedule := range spec.Schedules {
			if schedule.Template != name {
				continue
			}
			at := doc.At("spec", "schedules").Index(j).Field("parameters")
			_, passwords := template.Fill(schedule.Parameters, at, c.report)
			for _, password := range passwords {
				c.report.Errorf(at.Field(password.Name), "everyone who reads this document would see the password; put it in a Secret of the node set instead")
			}
		}
	}
}
