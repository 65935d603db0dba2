package rollout

// Doubt is why a run in check mode cannot say what a task will do.
type Doubt string

// The doubts.
const (
	// DoubtSkipped is for a task that check mode skips.
	DoubtSkipped Doubt = "skipped"
	// DoubtDepends is for one that uses the result of such a task.
	DoubtDepends Doubt = "depends"
	// DoubtFailed is for one that failed, perhaps only because nothing before it has really run.
	DoubtFailed Doubt = "failed"
	// DoubtRan is for one with check_mode: false, and DoubtWithheld for the same in a restrained run.
	DoubtRan      Doubt = "ran"
	DoubtWithheld Doubt = "withheld"
	// These are for the keywords that hide what a task does.
	DoubtNoLog       Doubt = "noLog"
	DoubtNoDiff      Doubt = "noDiff"
	DoubtChangedWhen Doubt = "changedWhen"
)

// Detail is what a task, or one item of its loop, did to a machine.
type Detail struct {
	// Place tells the task from others of its name. It is the same in every run of one revision.
	Place   string `json:"place"`
	Module  string `json:"module"`
	Handler bool   `json:"handler"`
	Item    string `json:"item"`
	// Delegate is the host that it ran on, if that is another.
	Delegate string `json:"delegate"`

	// These are from the module's arguments.
	Path    string `json:"path"`
	Name    string `json:"name"`
	State   string `json:"state"`
	Enabled string `json:"enabled"`
	Target  string `json:"target"`

	// Diff has the lines of a unified diff without its headers. Unshown says why Ansible gave none.
	Diff    string `json:"diff"`
	Unshown string `json:"unshown"`
	// Attributes are those of a file that change.
	Attributes []Attribute `json:"attributes"`
	// Packages is what a package manager said of each, a line each.
	Packages string `json:"packages"`

	Doubt Doubt `json:"doubt"`
	// Needs is the task whose result this one uses, if check mode skipped that.
	Needs string `json:"needs"`
}

// Attribute is a file's mode, owner or the like, as it was and as it is to be.
type Attribute struct {
	Name   string `json:"name"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Rewrite replaces every text that can come from a host or a variable.
func (d *Detail) Rewrite(rewrite func(string) string) {
	texts := []*string{&d.Item, &d.Delegate, &d.Path, &d.Name, &d.State, &d.Enabled, &d.Target, &d.Diff, &d.Packages, &d.Needs}
	for i := range d.Attributes {
		texts = append(texts, &d.Attributes[i].Before, &d.Attributes[i].After)
	}
	for _, text := range texts {
		if *text != "" {
			*text = rewrite(*text)
		}
	}
}
