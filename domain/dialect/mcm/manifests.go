package mcm

import (
	"rollcall/domain/document"
)

const apiVersion = "machine.sapcloud.io/v1alpha1"

// Manifests returns Kubernetes objects in the order in which to apply them:
// every Secret and MachineClass, then the MachineDeployments.
func Manifests(deployments []Deployment) []any {
	var objects []any
	for i := range deployments {
		if deployments[i].Secret != nil {
			objects = append(objects, deployments[i].secretObject())
		}
		objects = append(objects, deployments[i].classObject())
	}
	for i := range deployments {
		objects = append(objects, deployments[i].object())
	}
	return objects
}

type header struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   metadata `json:"metadata"`
}

type metadata struct {
	Name        string            `json:"name,omitempty"`
	Namespace   string            `json:"namespace,omitempty"`
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

type secretObject struct {
	header
	Type string            `json:"type"`
	Data map[string][]byte `json:"data"`
}

func (d *Deployment) secretObject() secretObject {
	labels := map[string]string{"gardener.cloud/purpose": "machineclass"}
	return secretObject{
		header: header{"v1", "Secret", metadata{Name: d.ClassName, Namespace: d.Namespace, Labels: labels}},
		Type:   "Opaque",
		Data: map[string][]byte{
			"userData":           []byte(d.Secret.UserData),
			"vsphereHost":        []byte(d.Secret.Host),
			"vsphereInsecureSSL": []byte(d.Secret.InsecureSSL),
			"vsphereUsername":    []byte(d.Secret.Username),
			"vspherePassword":    []byte(d.Secret.Password),
		},
	}
}

type classObject struct {
	header
	Provider     string       `json:"provider"`
	ProviderSpec ProviderSpec `json:"providerSpec"`
	SecretRef    Reference    `json:"secretRef"`
	Credentials  *Reference   `json:"credentialsSecretRef,omitempty"`
	NodeTemplate *Capacity    `json:"nodeTemplate,omitempty"`
}

func (d *Deployment) classObject() classObject {
	spec := d.Provider
	// The provider refuses a class that names two places.
	if spec.HostSystem != "" {
		spec.ResourcePool = ""
	}
	if spec.HostSystem != "" || spec.ResourcePool != "" {
		spec.ComputeCluster = ""
	}
	if spec.DatastoreCluster != "" {
		spec.Datastore = ""
	}
	return classObject{
		header:       header{apiVersion, "MachineClass", metadata{Name: d.ClassName, Namespace: d.Namespace}},
		Provider:     "vsphere",
		ProviderSpec: spec,
		SecretRef:    Reference{Name: d.ClassName, Namespace: d.Namespace},
		Credentials:  d.Credentials,
		NodeTemplate: d.Capacity,
	}
}

type deploymentObject struct {
	header
	Spec struct {
		Replicas        int `json:"replicas"`
		MinReadySeconds int `json:"minReadySeconds"`
		Strategy        struct {
			Type          string `json:"type"`
			RollingUpdate struct {
				MaxSurge       document.Amount `json:"maxSurge"`
				MaxUnavailable document.Amount `json:"maxUnavailable"`
			} `json:"rollingUpdate"`
		} `json:"strategy"`
		Selector struct {
			MatchLabels map[string]string `json:"matchLabels"`
		} `json:"selector"`
		Template struct {
			Metadata metadata    `json:"metadata"`
			Spec     machineSpec `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
}

type machineSpec struct {
	Class struct {
		Kind string `json:"kind"`
		Name string `json:"name"`
	} `json:"class"`
	NodeTemplate struct {
		Metadata metadata `json:"metadata"`
		Spec     struct {
			Taints []document.Taint `json:"taints,omitempty"`
		} `json:"spec"`
	} `json:"nodeTemplate"`
	Configuration
}

func (d *Deployment) object() deploymentObject {
	object := deploymentObject{header: header{apiVersion, "MachineDeployment", metadata{Name: d.Name, Namespace: d.Namespace}}}
	spec := &object.Spec
	spec.Replicas, spec.MinReadySeconds = d.Replicas, d.MinReadySeconds
	spec.Strategy.Type = "RollingUpdate"
	spec.Strategy.RollingUpdate.MaxSurge, spec.Strategy.RollingUpdate.MaxUnavailable = d.MaxSurge, d.MaxUnavailable
	spec.Selector.MatchLabels, spec.Template.Metadata.Labels = d.Selector, d.Selector
	if d.Checksum != "" {
		object.Metadata.Labels = map[string]string{groupLabel: d.Group}
		object.Metadata.Annotations = map[string]string{zoneAnnotation: d.Zone}
		spec.Template.Metadata.Annotations = map[string]string{checksumAnnotation: d.Checksum}
	}
	machine := &spec.Template.Spec
	machine.Class.Kind, machine.Class.Name = "MachineClass", d.ClassName
	machine.NodeTemplate.Metadata = metadata{Labels: d.Labels, Annotations: d.Annotations}
	machine.NodeTemplate.Spec.Taints = d.Taints
	machine.Configuration = d.Configuration
	return object
}
