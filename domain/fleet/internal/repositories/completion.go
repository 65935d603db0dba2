package repositories

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/source"
)

// complete adds what a repository does not say: which playbook runs on its hosts, and with which key.
func (c *connecting) complete(ctx context.Context) error {
	err := c.config.Store.View(ctx, func(tx state.Tx) error {
		bare, err := c.bareSets(ctx, tx)
		if err != nil {
			return err
		}
		key, err := c.secretOf(ctx, tx, c.asked.SSH, "ssh")
		if err != nil {
			return err
		}
		lacksKey, err := c.supplySecrets(ctx, tx, key)
		if err != nil {
			return err
		}
		if lacksKey || len(bare) > 0 {
			c.need(NeedsSSHKey, key != "" || c.asked.SSH.None)
		}
		if len(bare) == 0 {
			return nil
		}
		playbooks, err := c.addPlaybook(ctx, tx)
		for _, i := range bare {
			imported := c.sync.Documents[i]
			spec := &document.NodeSet{Playbooks: playbooks, Template: document.Settings{SSH: document.SSH{User: c.asked.User, KeySecret: key}}}
			c.sync.Documents[i] = document.New(document.KindNodeSet, imported.Metadata, spec, answers{}, &c.report).WithNodesOf(imported, &c.report)
		}
		return err
	})
	for _, key := range slices.SortedFunc(maps.Keys(c.added), document.Key.Compare) {
		if c.inCommit(key) {
			c.report.Errorf(fault.Position{Field: "name"}, "the repository has a %s of its own; give the connection another name", key)
		}
		c.sync.Documents = append(c.sync.Documents, c.added[key])
	}
	return err
}

// bareSets returns where the commit has an inventory that neither it nor a saved node set gives any settings.
func (c *connecting) bareSets(ctx context.Context, tx state.Tx) (indexes []int, _ error) {
	for i, doc := range c.sync.Documents {
		if !doc.OnlyNodes() {
			continue
		}
		isKnown, err := isSaved(ctx, tx, doc.Key())
		if err != nil {
			return nil, err
		}
		if !isKnown {
			indexes = append(indexes, i)
		}
	}
	return indexes, nil
}

func isSaved(ctx context.Context, tx state.Tx, key document.Key) (bool, error) {
	_, err := tx.Version(ctx, key, 0)
	if fault.Is(err, fault.NotFound) {
		return false, nil
	}
	return err == nil, err
}

func (c *connecting) inCommit(key document.Key) bool {
	return slices.ContainsFunc(c.sync.Holdings, func(holding state.Holding) bool { return holding.Key == key })
}

// supplySecrets saves the credentials under the names that the commit's own documents expect, where no Secret has those yet.
// It reports whether one of them is for signing in to hosts.
func (c *connecting) supplySecrets(ctx context.Context, tx state.Tx, sshKey string) (lacksKey bool, _ error) {
	givenFor, keys := map[string]string{}, map[string]bool{}
	for _, doc := range c.sync.Documents {
		switch spec := doc.Spec.(type) {
		case *document.NodeSet:
			givenFor[spec.Template.SSH.KeySecret], keys[spec.Template.SSH.KeySecret] = sshKey, true
		case *document.Playbook:
			givenFor[spec.VaultSecret] = c.followed.spec.VaultSecret
			if spec.Git != nil && spec.Git.URL == c.asked.URL {
				givenFor[spec.Git.Secret] = c.followed.spec.Git.Secret
			}
		}
	}
	delete(givenFor, "")
	for name, given := range givenFor {
		key := document.KindSecret.Key("", name)
		isKnown, err := isSaved(ctx, tx, key)
		if err != nil {
			return false, err
		}
		if isKnown || c.inCommit(key) {
			continue
		}
		lacksKey = lacksKey || keys[name]
		if given != "" {
			c.add(key, &document.Secret{Values: slices.Clone(c.followed.secrets[given].Values)})
		}
	}
	return lacksKey, nil
}

// addPlaybook returns what a new node set runs, which is nothing if the repository has no playbook.
func (c *connecting) addPlaybook(ctx context.Context, tx state.Tx) ([]string, error) {
	file := cmp.Or(c.asked.Playbook, c.Layout.Main)
	if len(c.Layout.Playbooks) > 1 {
		c.need(NeedsPlaybook, file != "")
	}
	if file == "" {
		return nil, nil
	}
	spec := &document.Playbook{Git: c.followed.spec.Git.AsGit(), Path: file}
	spec.VaultSecret = c.followed.spec.VaultSecret
	for _, name := range []string{nameAt(file), c.Name + "-" + nameAt(file)} {
		key := document.KindPlaybook.Key("", name)
		stored, err := c.library.Current(ctx, tx, key)
		switch {
		case err != nil:
			return nil, err
		case c.inCommit(key):
		case stored.Document == nil:
			c.add(key, spec)
			return []string{name}, nil
		case stored.Document.Spec.(*document.Playbook).SourceKey() == spec.SourceKey():
			return []string{name}, nil
		}
	}
	return nil, fault.New(fault.Conflict, "There are other playbooks called %s and %s-%[1]s; give the repository another name.", nameAt(file), c.Name)
}

// secretOf returns the name of the Secret with some credentials, or "" if none are given.
func (c *connecting) secretOf(ctx context.Context, tx state.Tx, given Credentials, purpose string) (string, error) {
	var values source.Ordered[string]
	for _, name := range slices.Sorted(maps.Keys(given.Values)) {
		if value := given.Values[name]; strings.TrimSpace(value) != "" {
			values = append(values, source.Entry[string]{Name: name, Value: strings.ReplaceAll(value, "\r\n", "\n")})
		}
	}
	if len(values) == 0 && given.Secret == "" {
		return "", nil
	}
	key := document.KindSecret.Key("", cmp.Or(given.Secret, c.Name+"-"+purpose))
	if err := access.RequireSecret(ctx, key.Name); err != nil {
		return "", err
	}
	if len(values) > 0 {
		c.followed.secrets[key.Name] = c.add(key, &document.Secret{Values: values}).Spec.(*document.Secret)
		return key.Name, nil
	}
	if _, err := tx.Version(ctx, key, 0); err != nil && c.added[key] == nil {
		return "", err
	}
	return key.Name, c.library.LoadSecret(ctx, tx, c.followed.secrets, key.Name)
}

func (c *connecting) add(key document.Key, spec document.Spec) *document.Document {
	c.added[key] = document.New(key.Kind, document.Metadata{Name: key.Name}, spec, answers{key}, &c.report)
	return c.added[key]
}

// answers is the origin of a document that was made of what someone said.
type answers struct{ key document.Key }

func (a answers) Position(path source.Path) fault.Position {
	if a.key.Name == "" {
		return fault.Position{Field: path.String()}
	}
	return fault.Position{File: a.key.String(), Field: path.String()}
}
