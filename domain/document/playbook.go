package document

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

// Playbook is an Ansible playbook.
type Playbook struct {
	Inline string `json:"inline"`
}

func (p *Playbook) validate(at source.Place, report *fault.Report) {
	plays, err := p.plays()
	switch {
	case err != nil:
		report.Errorf(at.Field("inline"), "the playbook is not valid YAML; counting from its own first line, %s", strings.TrimPrefix(err.Error(), "yaml: "))
	case len(plays) == 0 || slices.ContainsFunc(plays, func(play *yaml.Node) bool { return play.Kind == yaml.ScalarNode }):
		report.Errorf(at.Field("inline"), `a playbook is a list of plays; start it with "- hosts: all"`)
	}
}

func (p *Playbook) plays() ([]*yaml.Node, error) {
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(p.Inline), &root); err != nil {
		return nil, err
	}
	if len(root.Content) == 0 || root.Content[0].Kind != yaml.SequenceNode {
		return nil, nil
	}
	return root.Content[0].Content, nil
}

// BatchHazards names the features of the playbook that mean something else when
// it runs once for each batch.
func (p *Playbook) BatchHazards() []string {
	plays, _ := p.plays() // validate reports the error
	var hazards []string
	if len(plays) > 1 {
		hazards = append(hazards, "several plays")
	}
	for _, keyword := range []string{"run_once", "serial"} {
		if slices.ContainsFunc(plays, func(play *yaml.Node) bool { return hasKey(play, keyword) }) {
			hazards = append(hazards, keyword)
		}
	}
	return hazards
}

func hasKey(node *yaml.Node, key string) bool {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Value == key || hasKey(child, key) {
			return true
		}
	}
	return false
}

// Canonical returns the playbook without its comments, layout and the choice of
// quotes, so that respelling it changes no fingerprint.
func (p *Playbook) Canonical() []byte {
	plays, _ := p.plays()
	var out []byte
	for _, play := range plays {
		out = source.AppendCanonical(out, play)
	}
	return out
}
