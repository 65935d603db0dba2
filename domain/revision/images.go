package revision

import "rollcall/domain/document"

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
// in place of that of pool.image.
func (c *compiler) layOverPoolImage(revision *Revision, spec *document.NodeSet) {
	image := c.Images[revision.Key()][document.PoolImage]
	if revision.Pool == nil || !image.Covers(spec.Pool.Image.String()) {
		return
	}
	for i := range revision.Pool.Deployments {
		deployment := &revision.Pool.Deployments[i]
		deployment.Class.Template = image.Ref
		deployment.Fingerprint = revision.Pool.Fingerprint(&deployment.Class)
	}
}
