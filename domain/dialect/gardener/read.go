// Package gardener reads a Gardener Worker on vSphere, with its CloudProfile and
// Shoot, as a cloud and pools. It writes pools as that Worker's chart values,
// with Gardener's names, hash and shares, so that they match a live cluster.
package gardener

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// Convert returns the documents that Gardener's resources among the trees convert
// to, and the other trees. A name replaces that of the only pool.
func Convert(trees []*source.Tree, environment, name string, report *fault.Report) (docs []*document.Document, others []*source.Tree) {
	c := converter{report: report, environment: environment, name: name, byKind: map[string][]*source.Tree{}}
	var first *source.Tree
	for _, tree := range trees {
		kind := tree.Scalar("kind")
		if strings.Contains(tree.Scalar("apiVersion"), "gardener.cloud/") && slices.Contains([]string{"Worker", "CloudProfile", "Shoot", "Cluster"}, kind) {
			c.byKind[kind], first = append(c.byKind[kind], tree), cmp.Or(first, tree)
		} else {
			others = append(others, tree)
		}
	}
	if first == nil {
		return nil, others
	}
	if !c.readWorker(source.TopOf(first)) {
		return nil, others
	}
	index := slices.IndexFunc(others, c.isCredentials)
	if index < 0 {
		report.Errorf(c.workerAt.Field("spec", "secretRef"), "Secret %s is not in the input; add it, for the vCenter account", c.worker.Spec.SecretRef.Name)
	} else {
		docs = append(docs, c.credentials(others[index]))
		others = slices.Delete(others, index, index+1)
	}
	if !c.readShoot() || c.worker.Spec.Infrastructure == nil {
		return nil, others
	}
	return slices.Concat(docs, []*document.Document{c.cloud()}, c.nodeSets()), others
}

type converter struct {
	report            *fault.Report
	environment, name string
	byKind            map[string][]*source.Tree

	worker                       worker
	profile                      profile
	shoot                        shoot
	workerAt, profileAt, shootAt source.Place
	// ownAccount says that the Secret has an account for machine-controller-manager alone.
	ownAccount bool
}

// only decodes the one resource of a kind, and reports whether there is one.
func (c *converter) only(kind string, resource any, at *source.Place) bool {
	trees := c.byKind[kind]
	if len(trees) == 0 {
		return false
	}
	for _, extra := range trees[1:] {
		c.report.Errorf(source.TopOf(extra).Field("kind"), "a shoot has one %s; remove this one, or import one shoot at a time", kind)
	}
	*at = source.TopOf(trees[0])
	trees[0].Decode(resource, c.report, source.Options{Foreign: true})
	return true
}

func (c *converter) readWorker(nearby source.Place) bool {
	if !c.only("Worker", &c.worker, &c.workerAt) {
		c.report.Errorf(nearby.Field("kind"), "Gardener's pools are read from a Worker, and there is none; add it from the shoot's namespace in its seed")
		return false
	}
	spec, at := &c.worker.Spec, c.workerAt.Field("spec")
	if spec.Type != "" && spec.Type != "vsphere" {
		c.report.Errorf(at.Field("type"), "this Worker is for %.80s, and Rollcall reads only those for vsphere", spec.Type)
		return false
	}
	if spec.Infrastructure == nil {
		c.report.Errorf(at.Field("infrastructureProviderStatus"), "the Worker has no infrastructure status, which places its zones; export it once Gardener has reconciled the infrastructure")
	} else if spec.Infrastructure.NSXT.SegmentName == "" {
		c.report.Errorf(at.Field("infrastructureProviderStatus", "nsxtInfraState", "segmentName"), "the machines need a network segment; export the Worker once Gardener has created one")
	}
	if spec.SSHPublicKey == "" {
		c.report.Errorf(at.Field("sshPublicKey"), "the Worker has no SSH public key; add it, in base64")
	}
	return true
}

// readShoot takes the Shoot and its CloudProfile from a Cluster, unless they stand alone.
func (c *converter) readShoot() bool {
	var both cluster
	var at source.Place
	c.only("Cluster", &both, &at)
	hasShoot := c.only("Shoot", &c.shoot, &c.shootAt)
	if !hasShoot && both.Spec.Shoot != nil {
		hasShoot, c.shoot, c.shootAt = true, *both.Spec.Shoot, at.Field("spec", "shoot")
	}
	if named := slices.IndexFunc(c.byKind["CloudProfile"], func(tree *source.Tree) bool {
		return tree.Scalar("metadata", "name") == c.shoot.Spec.CloudProfileName
	}); named >= 0 {
		c.byKind["CloudProfile"] = c.byKind["CloudProfile"][named : named+1]
	}
	hasProfile := c.only("CloudProfile", &c.profile, &c.profileAt)
	if !hasProfile && both.Spec.CloudProfile != nil {
		hasProfile, c.profile, c.profileAt = true, *both.Spec.CloudProfile, at.Field("spec", "cloudProfile")
	}
	if !hasShoot || !hasProfile {
		c.report.Errorf(c.workerAt.Field("kind"), "a Worker needs its Shoot and its CloudProfile; add both, or the Cluster that holds them")
	}
	return hasShoot && hasProfile
}

func (c *converter) isCredentials(tree *source.Tree) bool {
	wanted, namespace := c.worker.Spec.SecretRef, tree.Scalar("metadata", "namespace")
	return tree.Scalar("kind") == "Secret" && tree.Scalar("metadata", "name") == wanted.Name &&
		(namespace == "" || wanted.Namespace == "" || namespace == wanted.Namespace)
}

// credentialsName has the namespace in it, because every shoot calls its Secret the same.
func (c *converter) credentialsName() string {
	return c.worker.Metadata.Namespace + "-" + c.worker.Spec.SecretRef.Name
}

func (c *converter) credentials(tree *source.Tree) *document.Document {
	var resource secret
	tree.Decode(&resource, c.report, source.Options{Foreign: true})
	at := source.TopOf(tree)
	get := func(key string) string {
		return cmp.Or(resource.StringData[key], c.decodeText(resource.Data[key], at.Field("data", key)))
	}
	suffix := ""
	if c.ownAccount = get("vsphereUsernameMCM") != "" && get("vspherePasswordMCM") != ""; c.ownAccount {
		suffix = "MCM"
	}
	spec := &document.Secret{}
	for _, names := range [][2]string{{document.UsernameValue, "vsphereUsername"}, {document.PasswordValue, "vspherePassword"}} {
		text := get(names[1] + suffix)
		if text == "" {
			c.report.Errorf(at.Field("data", names[1]), "the Secret has no %s; add it, or both vsphereUsernameMCM and vspherePasswordMCM", names[1])
		}
		spec.Values = append(spec.Values, source.Entry[string]{Name: names[0], Value: text})
	}
	origin := source.Redirect{"": at, "metadata.name": c.workerAt.Field("metadata", "namespace")}
	return document.New(document.KindSecret, document.Metadata{Name: c.credentialsName()}, spec, origin, c.report)
}

func (c *converter) decodeText(encoded string, at source.Place) string {
	decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(encoded), ""))
	if err != nil || !utf8.Valid(decoded) {
		c.report.Errorf(at, "this is not text in base64; encode it as kubectl prints it")
		return ""
	}
	return string(decoded)
}
