package gardener

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"

	"rollcall/domain/dialect/mcm"
	"rollcall/domain/document"
	"rollcall/domain/fault"
)

// Values is what Gardener's vSphere worker hands to its charts.
type Values struct {
	Classes     []class      `json:"machineClasses"`
	Deployments []deployment `json:"machineDeployments"`
}

type class struct {
	Name string `json:"name"`
	mcm.ProviderSpec
	// Locked hides the provider's boolean, since the chart takes text.
	Locked       string        `json:"memoryReservationLockedToMax,omitempty"`
	Secret       *mcm.Secret   `json:"secret"`
	Credentials  mcm.Reference `json:"credentialsSecretRef"`
	NodeTemplate *mcm.Capacity `json:"nodeTemplate,omitempty"`
}

type deployment struct {
	Name           string            `json:"name"`
	ClassName      string            `json:"className"`
	SecretName     string            `json:"secretName"`
	Minimum        int               `json:"minimum"`
	Maximum        int               `json:"maximum"`
	MaxSurge       document.Amount   `json:"maxSurge"`
	MaxUnavailable document.Amount   `json:"maxUnavailable"`
	Labels         map[string]string `json:"labels"`
	Annotations    map[string]string `json:"annotations,omitempty"`
	Taints         []document.Taint  `json:"taints,omitempty"`
	Configuration  mcm.Configuration `json:"machineConfiguration"`
}

// Write returns the values of any pools, whether they came from Gardener or not.
func Write(pools []mcm.Pool, report *fault.Report) Values {
	values := Values{Classes: []class{}, Deployments: []deployment{}}
	for _, pool := range InWorkerOrder(pools, report) {
		WarnOfOmissions(pool, report)
		kept, _ := recall(pool, report)
		for _, d := range deployments(pool, kept) {
			written := class{Name: d.ClassName, ProviderSpec: d.Provider, Secret: d.Secret, Credentials: kept.SecretRef, NodeTemplate: d.Capacity}
			if locked := d.Provider.MemoryReservationLockedToMax; locked != nil {
				written.Locked = strconv.FormatBool(*locked)
			}
			written.Extras = mcm.Extras{}
			values.Classes = append(values.Classes, written)
			values.Deployments = append(values.Deployments, deployment{
				Name: d.Name, ClassName: d.ClassName, SecretName: d.ClassName,
				Minimum: d.Minimum, Maximum: d.Maximum, MaxSurge: d.MaxSurge, MaxUnavailable: d.MaxUnavailable,
				Labels: d.Labels, Annotations: d.Annotations, Taints: d.Taints, Configuration: d.Configuration,
			})
		}
	}
	return values
}

// WarnOfOmissions says what of a pool the values leave out.
func WarnOfOmissions(pool mcm.Pool, report *fault.Report) {
	pool.WarnOfOmissions(report)
	pool.WarnOfExtras("are left out", report)
}

// InWorkerOrder returns the pools by cloud, and those of a Worker in its order.
func InWorkerOrder(pools []mcm.Pool, report *fault.Report) []mcm.Pool {
	clouds, positions := map[string]int{}, map[*document.Document]int{}
	for i, pool := range slices.Backward(pools) {
		kept, _ := recall(pool, report)
		clouds[pool.Cloud], positions[pool.Document] = i, kept.Position
	}
	return slices.SortedStableFunc(slices.Values(pools), func(a, b mcm.Pool) int {
		return cmp.Or(cmp.Compare(clouds[a.Cloud], clouds[b.Cloud]), cmp.Compare(positions[a.Document], positions[b.Document]))
	})
}

// Deployments returns those of a pool that came from Gardener, and nil for any other.
func Deployments(pool mcm.Pool, report *fault.Report) []mcm.Deployment {
	kept, imported := recall(pool, report)
	if !imported {
		return nil
	}
	return deployments(pool, kept)
}

func recall(pool mcm.Pool, report *fault.Report) (remembered, bool) {
	kept := remembered{Pool: pool.Name(), SecretRef: mcm.Reference{Name: pool.VSphere.Credentials, Namespace: pool.Cloud}}
	imported := pool.Recall(annotation, &kept, report)
	return kept, imported
}

func deployments(pool mcm.Pool, kept remembered) []mcm.Deployment {
	zones, hash := pool.Zones(), poolHash(pool, kept)
	for i := range zones {
		d := &zones[i]
		d.Name, d.Namespace = fmt.Sprintf("%s-%s-z%d", pool.Cloud, kept.Pool, i+1), pool.Cloud
		d.ClassName, d.NamedByContent, d.Selector = d.Name+"-"+hash, true, map[string]string{"name": d.Name}
		pool.Share(d, i)
		if kept.NoBudget && pool.MaxSurge.Number == 0 && pool.MaxUnavailable.Number == 1 {
			d.MaxUnavailable.Number = 0
		}
		if kept.Hibernated {
			d.Replicas, d.Fixed = 0, true
		}
		// At run time the shared Secret would override the controller's own account.
		if !kept.OwnAccount {
			d.Credentials = &kept.SecretRef
		}
		if kept.Capacity != nil {
			d.Capacity = &mcm.Capacity{Capacity: kept.Capacity, InstanceType: pool.Deployments[i].Class.MachineType, Region: kept.Region, Zone: d.Zone}
		}
		d.Labels = mcm.Overlay(d.Labels, map[string]string{"topology.csi.vmware.com/k8s-region": d.Provider.Region, "topology.csi.vmware.com/k8s-zone": d.Zone})
		d.Annotations = kept.Annotations
		d.Configuration.MaxEvictRetries, d.Configuration.NodeConditions = kept.MaxEvictRetries, kept.NodeConditions
	}
	return zones
}

// poolHash is Gardener's, with its faults: it covers names and spellings, not what they stand for.
func poolHash(pool mcm.Pool, kept remembered) string {
	class := &pool.Deployments[0].Class
	inputs := []string{kept.Kubernetes, class.MachineType, class.Image.Name + class.Image.Version, string(pool.Spec().Disk), kept.VolumeType}
	var digests []byte
	for _, input := range append(inputs, kept.HashInputs...) {
		if input != "" {
			digests = fmt.Appendf(digests, "%x", sha256.Sum256([]byte(input)))
		}
	}
	return fmt.Sprintf("%x", sha256.Sum256(digests))[:5]
}
