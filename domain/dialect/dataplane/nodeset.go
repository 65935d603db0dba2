package dataplane

import (
	"cmp"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/inventory"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

const (
	defaultUser = "cloud-admin"
	// namespaceAnnotation carries a node set's namespace to the Secret that is written for it.
	namespaceAnnotation = "dataplane.openstack.org/namespace"
)

func (c *converter) nodeSets() []*document.Document {
	trees, images := c.byKind["OpenStackDataPlaneNodeSet"], c.images()
	if c.name != "" && len(trees) > 1 {
		c.report.Errorf(source.TopOf(trees[1]), "a name was given for the imported node set, but there are %d; leave the name out", len(trees))
	}
	var docs []*document.Document
	hosts := map[string]string{} // the node set that has each host name or address
	for _, tree := range trees {
		set := setConverter{converter: c, origin: nodeSetOrigin{tree: tree, nodes: map[string]nodeOrigin{}}, hosts: hosts}
		c.decode(tree, &set.nodeSet)
		set.Metadata.Name = cmp.Or(c.name, set.Metadata.Name)
		docs = append(docs, set.convert(images))
	}
	return docs
}

type setConverter struct {
	*converter
	nodeSet
	origin nodeSetOrigin
	hosts  map[string]string
}

func (c *setConverter) at(keys ...string) source.Place {
	return source.TopOf(c.origin.tree).Field("spec").Field(keys...)
}

func (c *setConverter) convert(images value.Map) *document.Document {
	template := c.Spec.NodeTemplate
	template.ManagementNetwork = cmp.Or(template.ManagementNetwork, new(inventory.DefaultManagementNetwork))
	template.Ansible.User = c.user()
	spec := &document.NodeSet{Template: c.settings(template.settings, c.at("nodeTemplate"))}
	spec.Template.SSH.KeySecret, spec.Template.Images = template.KeySecret, images
	spec.Playbooks = c.services()
	c.addIdentity(&spec.Template.Vars)
	for _, entry := range c.Spec.Nodes {
		if node, ok := c.node(entry.Name, entry.Value); ok {
			spec.Nodes = append(spec.Nodes, node)
		}
	}
	if c.Spec.BaremetalSetTemplate != nil && !c.Spec.PreProvisioned {
		c.report.Warnf(c.at("baremetalSetTemplate"), "Rollcall does not install bare metal, so only cloudUserName and domainName were carried over")
	}
	metadata := document.NewMetadata(c.Metadata.Name, c.environment)
	metadata.Labels = c.Metadata.Labels
	if c.Metadata.Namespace != "" {
		metadata.Annotations = map[string]string{namespaceAnnotation: c.Metadata.Namespace}
	}
	return document.New(document.KindNodeSet, metadata, spec, c.origin, c.report)
}

func (c *setConverter) user() string {
	given, metal := c.Spec.NodeTemplate.Ansible.User, c.Spec.BaremetalSetTemplate
	if c.Spec.PreProvisioned {
		return cmp.Or(given, defaultUser)
	}
	var user string
	if metal != nil {
		user = cmp.Or(metal.CloudUserName, defaultUser)
	}
	if given != "" && given != user {
		c.report.Warnf(c.at("nodeTemplate", "ansible", "ansibleUser"),
			"%s is not used: the user of a node set that is not preProvisioned is baremetalSetTemplate.cloudUserName, here %q", given, user)
	}
	return user
}

func (c *setConverter) addIdentity(vars *value.Map) {
	name := c.Metadata.Name
	identity := value.Map{
		{Name: "edpm_nodeset_name", Value: value.String(name)},
		{Name: "edpm_tls_certs_enabled", Value: value.Bool(c.Spec.TLSEnabled == nil || *c.Spec.TLSEnabled)},
		{Name: "ansible_ssh_private_key_file", Value: value.String("/runner/env/ssh_key/ssh_key_" + name)},
	}
	if len(c.Spec.Tags) > 0 {
		identity.Add("nodeset_tags", value.Strings(c.Spec.Tags))
	}
	for _, generated := range identity {
		if written, found := vars.Get(generated.Name); found && !written.Equal(generated.Value) {
			c.report.Warnf(c.at("nodeTemplate", "ansible", "ansibleVars", generated.Name), "this value has no effect: the data plane generates %s", generated.Value)
		}
		vars.Set(generated.Name, generated.Value)
	}
}

func (c *setConverter) settings(from settings, at source.Place) document.Settings {
	to := document.Settings{SSH: document.SSH{User: from.Ansible.User, Port: max(from.Ansible.Port, 0)}, Vars: from.Ansible.Vars}
	// It is only a variable here: whatever it says, ctlplane has the management network's role.
	if _, inline := to.Vars.Get("management_network"); !inline && from.ManagementNetwork != nil && *from.ManagementNetwork != "" {
		to.Vars.Add("management_network", value.String(*from.ManagementNetwork))
	}
	for _, network := range from.Networks {
		to.Networks = append(to.Networks, document.Attachment{
			Name: network.Name, Subnet: network.SubnetName, Address: network.FixedIP, DefaultRoute: network.DefaultRoute,
		})
	}
	for i, entry := range from.Ansible.VarsFrom {
		switch configMap, secret := entry.ConfigMapRef, entry.SecretRef; {
		case configMap != nil && secret != nil:
			c.report.Errorf(at.Field("ansible", "ansibleVarsFrom").Index(i), "a source has both configMapRef %s and secretRef %s; make two sources of it", configMap.Name, secret.Name)
		case configMap != nil:
			to.VarsFrom = append(to.VarsFrom, document.VarsSource{VarSet: configMap.Name, Prefix: entry.Prefix, Optional: configMap.Optional})
		case secret != nil:
			to.VarsFrom = append(to.VarsFrom, document.VarsSource{Secret: secret.Name, Prefix: entry.Prefix, Optional: secret.Optional})
		}
	}
	return to
}

func (c *setConverter) node(key string, from node) (source.Entry[document.Node], bool) {
	at := c.at("nodes", key)
	hostName := c.hostName(key, from)
	name, _, _ := strings.Cut(hostName, ".")
	if other, taken := c.origin.nodes[name]; taken {
		c.report.Errorf(at, "nodes %s and %s would both be the inventory host %s; give them different first labels", other.key, key, name)
		return source.Entry[document.Node]{}, false
	}
	c.claim(at, hostName, from.Ansible.Host)

	reserved := c.ipSets[hostName]
	delete(c.ipSets, hostName)
	c.origin.nodes[name] = nodeOrigin{key: key, ipSet: reserved.tree}
	networks := from.Networks
	if len(networks) == 0 {
		networks = c.Spec.NodeTemplate.Networks
	}
	if len(networks) > 0 && !document.IsDNSSubdomain(hostName) {
		c.report.Errorf(at.Field("hostName"), "%q cannot be the host name of a node with addresses; use lower-case letters, digits, hyphens and dots (RFC 1123)", hostName)
	}
	to := document.Node{Address: from.Ansible.Host, HostName: hostName, Leases: reserved.leases, Settings: c.settings(from.settings, at)}
	to.Adopted = c.Spec.PreProvisioned
	return source.Entry[document.Node]{Name: name, Value: to}, true
}

func (c *setConverter) hostName(key string, from node) string {
	hostName, metal := cmp.Or(from.HostName, key), c.Spec.BaremetalSetTemplate
	if c.Spec.PreProvisioned || metal == nil || metal.DomainName == "" || document.IsFQDN(hostName) {
		return hostName
	}
	qualified := key + "." + metal.DomainName
	if hostName != key {
		c.report.Warnf(c.at("nodes", key, "hostName"), "%s is not used: with a domainName, a host name that is not fully qualified becomes %s", hostName, qualified)
	}
	return qualified
}

// claim refuses an existing host that an earlier node set has too.
func (c *setConverter) claim(at source.Place, names ...string) {
	for _, name := range names {
		other, taken := c.hosts[name]
		switch {
		case !taken && name != "":
			c.hosts[name] = c.Metadata.Name
		case taken && other != c.Metadata.Name && c.Spec.PreProvisioned:
			c.report.Errorf(at, "host %s is in both node sets %s and %s; remove it from one", name, other, c.Metadata.Name)
		}
	}
}
