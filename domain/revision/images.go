package revision

import (
	"rollcall/domain/document"
	"rollcall/domain/machineclass"
)

// Images returns what the revision has for each target of an image trigger: the
// image variables of its template, and a pool's VM template.
func (r *Revision) Images() map[string]string {
	images := r.Inventory.TemplateImages()
	if r.Pool != nil {
		images[document.PoolImage] = r.Pool.Deployments[0].Class.Template
	}
	return images
}

// layOverPoolImage builds a pool from the VM template that a trigger has brought,
// in place of that of pool.image. The document is as it was written.
func (c *compiler) layOverPoolImage(revision *Revision, written *document.Document) {
	image := c.Images[revision.Key()][document.PoolImage]
	if revision.Pool != nil && image.Covers(written.Spec.(*document.NodeSet).Pool.Image.String()) {
		revision.Pool.Amend(func(class *machineclass.Class) { class.Template = image.Ref })
	}
}
