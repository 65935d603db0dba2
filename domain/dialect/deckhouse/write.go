package deckhouse

import (
	"crypto/sha256"
	"fmt"

	"rollcall/domain/dialect/mcm"
	"rollcall/domain/fault"
)

// annotation holds a pool's remembered, as JSON.
const annotation = "rollcall/deckhouse"

// remembered is what only the writer needs of a pool. It is stored, so its tags are a format.
type remembered struct {
	NodeGroup   string            `json:"nodeGroup"`
	ClusterUUID string            `json:"clusterUUID,omitempty"`
	Prefix      string            `json:"prefix,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// Deployments returns those of a pool that came from Deckhouse, and nil for any other.
func Deployments(pool mcm.Pool, report *fault.Report) []mcm.Deployment {
	kept := remembered{NodeGroup: pool.Name()}
	if !pool.Recall(annotation, &kept, report) {
		return nil
	}
	zones := pool.Zones()
	for i := range zones {
		d := &zones[i]
		digest := sha256.Sum256([]byte(kept.ClusterUUID + d.Zone))
		d.ClassName = fmt.Sprintf("%s-%x", kept.NodeGroup, digest[:4])
		if d.Name = d.ClassName; kept.Prefix != "" {
			d.Name = kept.Prefix + "-" + d.ClassName
		}
		d.Namespace, d.Group, d.MinReadySeconds = "d8-cloud-instance-manager", kept.NodeGroup, 300
		d.Selector = map[string]string{"instance-group": kept.NodeGroup + "-" + d.Zone}
		d.Annotations = kept.Annotations
		d.Labels = mcm.Overlay(map[string]string{
			"node-role.kubernetes.io/" + kept.NodeGroup: "",
			"node.deckhouse.io/group":                   kept.NodeGroup,
			"node.deckhouse.io/type":                    "CloudEphemeral",
		}, d.Labels)
		if d.Secret.UserData == "" {
			d.Secret = nil // it would overwrite the bootstrap script that Deckhouse keeps there
		}
	}
	return zones
}
