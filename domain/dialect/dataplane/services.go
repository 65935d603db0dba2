package dataplane

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/document"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

const (
	serviceKind = "OpenStackDataPlaneService"
	// configsFolder is where the data plane shows a service its files, and its roles look for them.
	configsFolder = "/var/lib/openstack/configs"
)

// builtIn gives the playbooks, in the collection osp.edpm, of the services that
// the operator defines by itself.
var builtIn = map[string]string{
	"bootstrap": "bootstrap", "ceph-client": "ceph_client", "ceph-hci-pre": "ceph_hci_pre", "configure-network": "configure_network",
	"configure-os": "configure_os", "configure-ovs-dpdk": "configure_ovs_dpdk", "download-cache": "download_cache", "frr": "frr",
	"install-certs": "install_certs", "install-os": "install_os", "libvirt": "libvirt", "neutron-dhcp": "neutron_dhcp",
	"neutron-metadata": "neutron_metadata", "neutron-ovn": "neutron_ovn", "neutron-sriov": "neutron_sriov", "nova": "nova", "ovn": "ovn",
	"ovn-bgp-agent": "ovn_bgp_agent", "reboot-os": "reboot", "redhat": "redhat", "run-os": "run_os", "ssh-known-hosts": "ssh_known_hosts",
	"swift": "swift", "telemetry": "telemetry", "validate-network": "validate_network",
}

// service has the fields of both early and later versions of the resource.
type service struct {
	header
	Spec struct {
		Playbook         string       `json:"playbook"`
		Play             string       `json:"play"`
		PlaybookContents string       `json:"playbookContents"`
		ConfigMaps       []string     `json:"configMaps"`
		Secrets          []string     `json:"secrets"`
		DataSources      []varsSource `json:"dataSources"`
		Type             string       `json:"edpmServiceType"`
		OnAllNodeSets    bool         `json:"deployOnAllNodeSets"`

		TLSCert     source.Dropped `json:"tlsCert"`
		TLSCerts    source.Dropped `json:"tlsCerts"`
		CACerts     source.Dropped `json:"caCerts"`
		CertsFrom   source.Dropped `json:"certsFrom"`
		CertMounts  source.Dropped `json:"addCertMounts"`
		RunnerImage source.Dropped `json:"openStackAnsibleEERunnerImage"`
		Label       source.Ignored `json:"label"`
		ImageFields source.Ignored `json:"containerImageFields"`
	} `json:"spec"`
	Status source.Ignored `json:"status"`
}

func (c *converter) readServices() {
	for _, tree := range c.byKind[serviceKind] {
		var resource service
		c.decode(tree, &resource)
		at := source.TopOf(tree).Field("spec")
		spec := resource.playbook()
		if spec.Inline == "" && (strings.Count(spec.Collection, ".") < 2 || strings.Contains(spec.Collection, "/")) {
			c.report.Warnf(at.Field("playbook"), "this service has neither a play nor a collection's playbook, so it was not carried over; write a Playbook for it")
			continue
		}
		if resource.Spec.OnAllNodeSets {
			c.report.Warnf(at.Field("deployOnAllNodeSets"), "a playbook runs on the node sets that list it; list this one in each, and name the others in sees")
		}
		c.playbooks = append(c.playbooks, document.New(document.KindPlaybook, resource.Metadata.convert(), spec, source.Redirect{"": at}, c.report))
	}
}

func (s *service) playbook() *document.Playbook {
	kind := cmp.Or(s.Spec.Type, s.Metadata.Name)
	playbook := &document.Playbook{Inline: asPlays(cmp.Or(s.Spec.PlaybookContents, s.Spec.Play))}
	if playbook.Inline == "" {
		playbook.Collection = s.Spec.Playbook
	}
	playbook.ExtraVars = value.Map{{Name: "edpm_service_name", Value: value.String(s.Metadata.Name)}, {Name: "edpm_service_type", Value: value.String(kind)}}
	add := func(from document.FileSource) {
		from.Folder = path.Join(configsFolder, kind)
		playbook.Files = append(playbook.Files, from)
	}
	for _, name := range s.Spec.ConfigMaps {
		add(document.FileSource{VarSet: name})
	}
	for _, name := range s.Spec.Secrets {
		add(document.FileSource{Secret: name})
	}
	for _, from := range s.Spec.DataSources {
		if from.ConfigMapRef != nil {
			add(document.FileSource{VarSet: from.ConfigMapRef.Name, Optional: from.ConfigMapRef.Optional})
		}
		if from.SecretRef != nil {
			add(document.FileSource{Secret: from.SecretRef.Name, Optional: from.SecretRef.Optional})
		}
	}
	return playbook
}

// asPlays makes a list of a play that stands alone.
func asPlays(text string) string {
	var root yaml.Node
	if yaml.Unmarshal([]byte(text), &root) != nil || len(root.Content) == 0 || root.Content[0].Kind != yaml.MappingNode {
		return text
	}
	plays, err := yaml.Marshal(root.Content)
	if err != nil {
		return text // and the playbook's own check says what is wrong with it
	}
	return string(plays)
}

// services returns the playbooks of a node set, and adds those that the operator would.
func (c *setConverter) services() []string {
	var names, assumed []string
	for i, name := range c.Spec.Services {
		at := c.at("services").Index(i)
		if !slices.ContainsFunc(c.playbooks, func(doc *document.Document) bool { return doc.Metadata.Name == name }) {
			if builtIn[name] == "" {
				c.report.Warnf(at, "service %s is left out of the playbooks; import its %s together with the node set", name, serviceKind)
				continue
			}
			var standard service
			standard.Metadata.Name, standard.Spec.Playbook = name, "osp.edpm."+builtIn[name]
			c.playbooks = append(c.playbooks, document.New(document.KindPlaybook, standard.Metadata.convert(), standard.playbook(), source.Redirect{"": at}, c.report))
			assumed = append(assumed, name)
		}
		names = append(names, name)
	}
	if len(assumed) > 0 {
		c.report.Warnf(c.at("services"), "%s will run from the collection osp.edpm, which must be installed on the server; to give them their files, import their %ss too",
			strings.Join(assumed, ", "), serviceKind)
	}
	return names
}
