// Package dataplane reads the resources of an OpenStack data plane as Rollcall
// documents, and writes the Secret in which that data plane keeps an inventory.
package dataplane

import (
	"encoding/base64"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

// Unwrap returns the items of a Kubernetes list, as kubectl prints them, or else the tree itself.
func Unwrap(tree *source.Tree) []*source.Tree {
	if strings.HasSuffix(tree.Scalar("kind"), "List") {
		return tree.Items("items")
	}
	return []*source.Tree{tree}
}

// Convert turns Kubernetes resources into documents, with node sets in the
// given environment. A name replaces that of the only node set.
func Convert(trees []*source.Tree, environment, name string, report *fault.Report) []*document.Document {
	c := converter{report: report, environment: environment, name: name, byKind: map[string][]*source.Tree{}}
	for _, tree := range trees {
		kind := tree.Scalar("kind")
		if !slices.Contains(kinds, kind) {
			report.Warnf(source.TopOf(tree).Field("kind"), "%.80s is not a kind that Rollcall reads, so this document was not carried over", kind)
		}
		c.byKind[kind] = append(c.byKind[kind], tree)
	}
	c.readIPSets()
	c.readServices()
	nodeSets := c.nodeSets()
	return slices.Concat(c.networks(), c.varSets(), c.secrets(nodeSets), c.playbooks, nodeSets)
}

var kinds = []string{"OpenStackDataPlaneNodeSet", serviceKind, "NetConfig", "ConfigMap", "Secret", "IPSet", "DNSMasq", "OpenStackVersion"}

type converter struct {
	report            *fault.Report
	environment, name string
	byKind            map[string][]*source.Tree
	// ipSets are by host name. Those left after the node sets are read belong to other hosts.
	ipSets map[string]ipSet
	// playbooks are the services, of the input and of the operator.
	playbooks []*document.Document
}

type ipSet struct {
	tree   *source.Tree
	leases source.Ordered[netip.Addr]
}

// differentlyTyped matches the plain scalars that Kubernetes and Ansible type differently.
var differentlyTyped = regexp.MustCompile(`^([yYnN]|[-+]?0o[0-7]+|[-+]?[0-9]+[eE][-+]?[0-9]+|[-+]?[0-9]*\.[0-9]*[eE][0-9]+|[-+]?0[0-9]*[89][0-9]*)$`)

func (c *converter) decode(tree *source.Tree, resource any) {
	tree.Decode(resource, c.report, source.Options{Foreign: true, Remark: func(written string) string {
		if !differentlyTyped.MatchString(written) {
			return ""
		}
		return "Kubernetes reads " + written + " as a number or a boolean, but it is text here, as it is to Ansible; respell it if that is not meant"
	}})
}

// only decodes the one resource of a kind, and returns nil if there is none.
func (c *converter) only(kind string, resource any) *source.Tree {
	trees := c.byKind[kind]
	if len(trees) == 0 {
		return nil
	}
	for _, extra := range trees[1:] {
		c.report.Errorf(source.TopOf(extra).Field("kind"), "a data plane has at most one %s; remove this one, or import one namespace at a time", kind)
	}
	c.decode(trees[0], resource)
	return trees[0]
}

func (c *converter) readIPSets() {
	c.ipSets = map[string]ipSet{}
	for _, tree := range c.byKind["IPSet"] {
		var resource observed[ipSetStatus]
		c.decode(tree, &resource)
		set := ipSet{tree: tree}
		for _, reservation := range resource.Status.Reservations {
			set.leases = append(set.leases, source.Entry[netip.Addr]{Name: reservation.Network, Value: reservation.Address})
		}
		c.ipSets[resource.Metadata.Name] = set
	}
}

func (c *converter) varSets() []*document.Document {
	var docs []*document.Document
	for _, tree := range c.byKind["ConfigMap"] {
		var resource dataHolder
		c.decode(tree, &resource)
		spec := &document.VarSet{}
		for _, entry := range resource.Data {
			spec.Vars.Add(entry.Name, value.String(entry.Value))
		}
		docs = append(docs, document.New(document.KindVarSet, resource.Metadata.convert(), spec, dataOrigin{tree}, c.report))
	}
	return docs
}

func (c *converter) secrets(nodeSets []*document.Document) []*document.Document {
	var docs []*document.Document
	for _, tree := range c.byKind["Secret"] {
		var resource dataHolder
		c.decode(tree, &resource)
		spec := &document.Secret{}
		for _, entry := range resource.Data {
			at := source.TopOf(tree).Field("data", entry.Name)
			decoded, err := base64.StdEncoding.DecodeString(entry.Value)
			switch _, overlaid := resource.StringData.Get(entry.Name); {
			case err != nil:
				c.report.Errorf(at, "this is not base64; encode it, or move it to stringData")
			case overlaid:
			case !utf8.Valid(decoded):
				c.report.Warnf(at, "this value is binary, which no variable can be, so it was not carried over")
			default:
				spec.Values = append(spec.Values, source.Entry[string]{Name: entry.Name, Value: string(decoded)})
			}
		}
		spec.Values = append(spec.Values, resource.StringData...)
		namePrivateKey(spec, resource.Metadata.Name, nodeSets)
		docs = append(docs, document.New(document.KindSecret, resource.Metadata.convert(), spec, dataOrigin{tree}, c.report))
	}
	return docs
}

// namePrivateKey also gives an SSH key the name that Rollcall reads it by, unless
// that would add a variable. A service may need it as a file under its own.
func namePrivateKey(secret *document.Secret, name string, nodeSets []*document.Document) {
	index := slices.IndexFunc(secret.Values, func(entry source.Entry[string]) bool { return entry.Name == "ssh-privatekey" })
	if _, taken := secret.Values.Get(document.PrivateKeyValue); taken || index < 0 {
		return
	}
	isSource := func(from document.VarsSource) bool { return from.Secret == name }
	for _, doc := range nodeSets {
		spec := doc.Spec.(*document.NodeSet)
		if slices.ContainsFunc(spec.Template.VarsFrom, isSource) ||
			slices.ContainsFunc(spec.Nodes, func(node source.Entry[document.Node]) bool { return slices.ContainsFunc(node.Value.VarsFrom, isSource) }) {
			return
		}
	}
	secret.Values = append(secret.Values, source.Entry[string]{Name: document.PrivateKeyValue, Value: secret.Values[index].Value})
}

// convert leaves annotations out: kubectl keeps a copy of a Secret's data in one.
func (m metadata) convert() document.Metadata {
	return document.Metadata{Name: m.Name, Labels: m.Labels}
}
