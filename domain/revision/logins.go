package revision

import (
	"rollcall/domain/document"
	"rollcall/domain/source"
)

func (c *compiler) warnOfMissingLogins(doc *document.Document) {
	check := func(connection document.Connection, owner ...string) {
		for _, need := range []struct{ field, secret, value string }{
			{"passwordSecret", connection.PasswordSecret, document.PasswordValue},
			{"becomeSecret", connection.BecomeSecret, document.PasswordValue},
			{"jumpKeySecret", connection.JumpKeySecret, document.PrivateKeyValue},
		} {
			if need.secret != "" && !c.hasSecretValue(need.secret, need.value) {
				c.report.Warnf(doc.At(owner...).Field("ssh", need.field), "no playbook can run until there is a Secret %s with the value %s", need.secret, need.value)
			}
		}
	}
	spec := doc.Spec.(*document.NodeSet)
	check(spec.Template.SSH.Connection, "spec", "template")
	for i := range spec.Nodes {
		check(spec.Nodes[i].Value.SSH.Connection, "spec", "nodes", spec.Nodes[i].Name)
	}
	c.warnOfMissingKey(spec.Template.SSH.KeySecret, doc.At("spec", "template"))
	for _, node := range spec.Nodes {
		if node.Value.SSH.KeySecret != "" {
			c.warnOfMissingKey(node.Value.SSH.KeySecret, doc.At("spec", "nodes", node.Name))
		}
	}
}

func (c *compiler) hasSecretValue(name, key string) bool {
	doc := c.Documents[document.KindSecret.Key("", name)]
	if doc == nil {
		return false
	}
	_, found := doc.Spec.(*document.Secret).Values.Get(key)
	return found
}

func (c *compiler) warnOfMissingKey(name string, owner source.Place) {
	if name == "" {
		return
	}
	at := owner.Field("ssh", "keySecret")
	doc := c.Documents[document.KindSecret.Key("", name)]
	if doc == nil {
		c.report.Warnf(at, "Secret %s does not exist; no playbook can run until it does, with the SSH key as its value %s", name, document.PrivateKeyValue)
	} else if _, found := doc.Spec.(*document.Secret).Values.Get(document.PrivateKeyValue); !found {
		c.report.Warnf(at, "Secret %s has no value %s; no playbook can run until that holds the SSH key", name, document.PrivateKeyValue)
	}
}
