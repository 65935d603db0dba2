package document

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/fault"
	"rollcall/domain/source"
	"rollcall/domain/value"
)

var collectionPlaybook = regexp.MustCompile(`^\w+(\.\w+){2,}$`)

// Playbook is an Ansible playbook: Inline text, a Path in a Git repository, or
// one of a Collection.
type Playbook struct {
	Inline string `json:"inline,omitempty"`
	Git    *Git   `json:"git,omitempty"`
	Path   string `json:"path,omitempty"`
	// Watch is the paths of the repository that enter the fingerprint, besides Path. By default all do.
	Watch []string `json:"watch,omitempty"`
	// Collection is a fully qualified name, such as osp.edpm.bootstrap.
	Collection string `json:"collection,omitempty"`
	PlaybookOptions
	Files []FileSource `json:"files,omitempty"`
}

// PlaybookOptions is what would be typed around a playbook's name on a command line.
type PlaybookOptions struct {
	Tags      []string  `json:"tags,omitempty"`
	SkipTags  []string  `json:"skipTags,omitempty"`
	Become    bool      `json:"become,omitempty"`
	ExtraVars value.Map `json:"extraVars,omitempty"`
	// VaultSecret names a Secret whose values are vault passwords, by vault ID.
	VaultSecret string `json:"vaultSecret,omitempty"`
	// Requirements is the text of a requirements.yml, to install before the run.
	Requirements string `json:"requirements,omitempty"`
}

// FileSource makes a file of each value of a VarSet or a Secret, where Ansible runs.
type FileSource struct {
	VarSet string `json:"varSet,omitempty"`
	Secret string `json:"secret,omitempty"`
	// Folder is absolute, or relative to the variable rollcall_files.
	Folder   string `json:"folder,omitempty"`
	Optional bool   `json:"optional,omitempty"`
}

// Key returns the document that the source names.
func (f FileSource) Key() Key { return VarsSource{VarSet: f.VarSet, Secret: f.Secret}.Key() }

// References returns the Secrets and VarSets that the playbook names.
func (p *Playbook) References(Key) References {
	references := References{}
	for _, from := range p.Files {
		references[from.Key()] = references[from.Key()] || !from.Optional
	}
	references[KindSecret.Key("", p.VaultSecret)] = true
	if p.Git != nil {
		references[KindSecret.Key("", p.Git.Secret)] = true
	}
	delete(references, KindSecret.Key("", ""))
	return references
}

func (p *Playbook) validate(at source.Place, report *fault.Report) {
	switch hasText, hasGit, hasCollection := p.Inline != "", p.Git != nil, p.Collection != ""; {
	case hasText && !hasGit && !hasCollection:
		p.validateInline(at, report)
	case hasGit && !hasText && !hasCollection:
		p.validateGit(at, report)
	case hasCollection && !hasText && !hasGit:
		if !collectionPlaybook.MatchString(p.Collection) {
			report.Errorf(at.Field("collection"), "%.80q is not the name of a collection's playbook; write NAMESPACE.COLLECTION.PLAYBOOK, without .yml", p.Collection)
		}
	default:
		report.Errorf(at, "give exactly one of inline, git and collection")
	}
	if p.Git == nil && (p.Path != "" || len(p.Watch) > 0) {
		report.Errorf(at.Field("git"), "path and watch are places in a repository; give git.url, or remove them")
	}
	p.PlaybookOptions.validate(at, report)
	for i, from := range p.Files {
		at := at.Field("files").Index(i)
		if (from.VarSet == "") == (from.Secret == "") {
			report.Errorf(at, "give either varSet or secret")
		}
		if folder := strings.TrimPrefix(from.Folder, "/"); from.Folder != "" && (!filepath.IsLocal(folder) || from.Folder[0] == '/' && filepath.Clean(folder) == ".") {
			report.Errorf(at.Field("folder"), `%.80q cannot hold files; give a folder below / or a relative one, without ".."`, from.Folder)
		}
	}
}

func (o *PlaybookOptions) validate(at source.Place, report *fault.Report) {
	checkVars(o.ExtraVars, at.Field("extraVars"), report)
	for field, tags := range map[string][]string{"tags": o.Tags, "skipTags": o.SkipTags} {
		if i := slices.IndexFunc(tags, func(tag string) bool { return strings.TrimSpace(tag) == "" }); i >= 0 {
			report.Errorf(at.Field(field).Index(i), "a tag cannot be empty; remove it")
		}
	}
	if err := yaml.Unmarshal([]byte(o.Requirements), new(yaml.Node)); err != nil {
		report.Errorf(at.Field("requirements"), "this is not valid YAML; counting from its own first line, %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
}

func (p *Playbook) validateInline(at source.Place, report *fault.Report) {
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
