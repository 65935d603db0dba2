package dataplane

import (
	"net/netip"

	"rollcall/domain/document"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// The data plane's resources, as far as an inventory depends on them.

type header struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Metadata   metadata `json:"metadata"`
}

// metadata is read leniently: a cluster adds many fields of its own.
type metadata struct {
	source.Open
	Name      string            `json:"name"`
	Namespace string            `json:"namespace"`
	Labels    map[string]string `json:"labels"`
}

type nodeSet struct {
	header
	Spec struct {
		NodeTemplate         nodeTemplate         `json:"nodeTemplate"`
		Nodes                source.Ordered[node] `json:"nodes"`
		Tags                 []string             `json:"tags"`
		TLSEnabled           *bool                `json:"tlsEnabled"`
		PreProvisioned       bool                 `json:"preProvisioned"`
		BaremetalSetTemplate *baremetalTemplate   `json:"baremetalSetTemplate"`
		Services             []string             `json:"services"`
		Env                  source.Dropped       `json:"env"`
		NetworkAttachments   source.Dropped       `json:"networkAttachments"`
		SecretMaxSize        source.Ignored       `json:"secretMaxSize"`
	} `json:"spec"`
	Status source.Ignored `json:"status"`
}

type baremetalTemplate struct {
	source.Open
	CloudUserName string `json:"cloudUserName"`
	DomainName    string `json:"domainName"`
}

type nodeTemplate struct {
	settings
	KeySecret string `json:"ansibleSSHPrivateKeySecret"`
}

type node struct {
	settings
	HostName         string         `json:"hostName"`
	BMHLabelSelector source.Dropped `json:"bmhLabelSelector"`
}

type settings struct {
	ManagementNetwork *string      `json:"managementNetwork"`
	Networks          []attachment `json:"networks"`
	Ansible           struct {
		User     string       `json:"ansibleUser"`
		Host     string       `json:"ansibleHost"`
		Port     int          `json:"ansiblePort"`
		Vars     value.Map    `json:"ansibleVars"`
		VarsFrom []varsSource `json:"ansibleVarsFrom"`
	} `json:"ansible"`
	ExtraMounts source.Dropped `json:"extraMounts"`
	UserData    source.Dropped `json:"userData"`
	NetworkData source.Dropped `json:"networkData"`
}

type attachment struct {
	Name         string     `json:"name"`
	SubnetName   string     `json:"subnetName"`
	FixedIP      netip.Addr `json:"fixedIP"`
	DefaultRoute bool       `json:"defaultRoute"`
}

type varsSource struct {
	Prefix       string     `json:"prefix"`
	ConfigMapRef *reference `json:"configMapRef"`
	SecretRef    *reference `json:"secretRef"`
}

type reference struct {
	Name     string `json:"name"`
	Optional bool   `json:"optional"`
}

type netConfig struct {
	header
	Spec struct {
		Networks []network `json:"networks"`
	} `json:"spec"`
	Status source.Ignored `json:"status"`
}

type network struct {
	Name           string         `json:"name"`
	DNSDomain      string         `json:"dnsDomain"`
	MTU            int            `json:"mtu"`
	Subnets        []subnet       `json:"subnets"`
	ServiceNetwork source.Dropped `json:"serviceNetwork"`
}

type subnet struct {
	Name             string           `json:"name"`
	CIDR             netip.Prefix     `json:"cidr"`
	AllocationRanges []document.Range `json:"allocationRanges"`
	ExcludeAddresses []netip.Addr     `json:"excludeAddresses"`
	Gateway          netip.Addr       `json:"gateway"`
	VLAN             *int             `json:"vlan"`
	DNSDomain        string           `json:"dnsDomain"`
	Routes           []document.Route `json:"routes"`
}

// dataHolder is a ConfigMap or a Secret.
type dataHolder struct {
	header
	Data       source.Ordered[string] `json:"data"`
	StringData source.Ordered[string] `json:"stringData"`
	BinaryData source.Dropped         `json:"binaryData"`
	Type       source.Ignored         `json:"type"`
	Immutable  source.Ignored         `json:"immutable"`
}

// observed is a resource of which only the status matters.
type observed[Status any] struct {
	header
	Spec   source.Ignored `json:"spec"`
	Status Status         `json:"status"`
}

type ipSetStatus struct {
	source.Open
	Reservations []struct {
		source.Open
		Network string     `json:"network"`
		Address netip.Addr `json:"address"`
	} `json:"reservations"`
}

type dnsMasqStatus struct {
	source.Open
	DNSAddresses []netip.Addr `json:"dnsAddresses"`
}

type versionStatus struct {
	source.Open
	ContainerImages value.Map `json:"containerImages"`
}
