package ansible

import (
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/document"
	"rollcall/domain/source"
)

// DefaultVaultID stands for the password of what was encrypted without a label.
const DefaultVaultID = "default"

var (
	// foreignFolder matches what a repository holds for other programs, or of other people.
	foreignFolder = regexp.MustCompile(`^(\..+|ansible_collections|molecule|tests?|node_modules|site-packages|docs?|examples?)$`)
	// inRole matches the files that serve a play, whatever they look like.
	inRole           = regexp.MustCompile(`(^|/)(roles|tasks|handlers|templates|files|vars|library|group_vars|host_vars|\w+_plugins)/`)
	inventoryHome    = regexp.MustCompile(`(?i)^(inventory|inventories|environments|envs?|hosts)$`)
	inventorySetting = regexp.MustCompile(`(?m)^inventory\s*[=:]([^;\r\n]*)`)
	requirementsFile = regexp.MustCompile(`^((roles|collections)/)?requirements\.ya?ml$`)
	vaultHeader      = regexp.MustCompile(`(?m)^\x{FEFF}?\s*\$ANSIBLE_VAULT;[\d.]+;\w+(?:;(\S+))?\s*$`)
	configuresPlugin = regexp.MustCompile(`(?m)^plugin:`)
	mainPlaybooks    = []string{"site", "main", "playbook"}
)

// survey is a look through a repository, at the start of each file.
type survey struct {
	document.Layout
	configText []byte
	// lists are the files that may be inventories, and programs those that may make one.
	lists, programs, requirements []string
	// hasVariables has the folders with group_vars or host_vars.
	hasVariables map[string]bool
}

// Survey finds the inventories, playbooks, requirements and vault files of a repository.
func Survey(tree fs.FS) (document.Layout, error) {
	s := survey{hasVariables: map[string]bool{}}
	var documents []string
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && foreignFolder.MatchString(entry.Name()) && !inventoryHome.MatchString(path.Base(path.Dir(name))):
			return fs.SkipDir
		case entry.Name() == "group_vars" || entry.Name() == "host_vars":
			s.hasVariables[path.Dir(name)] = true
		case entry.Name() == "rollcall.yaml" || entry.Name() == "rollcall.yml":
			documents = append(documents, name)
		case !entry.IsDir():
			s.look(source.File{Name: name, Folder: ".", Content: startOf(tree, name)})
		}
		return nil
	})
	project := path.Dir(s.Config)
	s.chooseMain(project)
	s.findSets(project)
	for i := range s.Sets {
		for _, file := range documents {
			if path.Dir(file) == "." || path.Dir(file) == project {
				s.Sets[i].Paths = append(s.Sets[i].Paths, file)
			}
		}
	}
	for _, file := range s.requirements {
		if requirementsFile.MatchString(within(project, file)) || requirementsFile.MatchString(within(path.Dir(s.Main), file)) {
			s.Requirements = append(s.Requirements, file)
		}
	}
	s.VaultIDs = slices.Compact(slices.Sorted(slices.Values(s.VaultIDs)))
	return s.Layout, err
}

// startOf returns nothing for a link that leads to no file.
func startOf(tree fs.FS, name string) []byte {
	opened, err := tree.Open(name)
	if err != nil {
		return nil
	}
	defer opened.Close()
	start, _ := io.ReadAll(io.LimitReader(opened, sniffed))
	return start
}

func within(folder, file string) string { return strings.TrimPrefix(file, folder+"/") }

func (s *survey) look(file source.File) {
	base := path.Base(file.Name)
	mayBeInput := slices.Contains([]string{"", ".yml", ".yaml", ".json", ".ini", ".hosts", ".inventory"}, strings.ToLower(path.Ext(base)))
	form := formOf(file)
	if (form == formVault || mayBeInput) && bytes.Contains(file.Content, []byte(vaultMarker)) {
		s.noteVaults(file)
	}
	switch {
	case strings.HasPrefix(base, "requirements."):
		s.requirements = append(s.requirements, file.Name)
	case inRole.MatchString(file.Name) || strings.HasPrefix(base, "."):
	case base == "ansible.cfg":
		if s.Config == "" || strings.Count(file.Name, "/") < strings.Count(s.Config, "/") {
			s.Config, s.configText = file.Name, file.Content
		}
	case form == formPlaybook, form == formYAML && mayBeInput && holdsPlays(file.Content):
		s.Playbooks = append(s.Playbooks, file.Name)
	case form == formProgram, form == formYAML && mayBeInput && configuresPlugin.Match(file.Content):
		s.programs = append(s.programs, file.Name)
	case isData(file, form):
	case form == formSections && (mayBeInput || inventoryName.MatchString(base)),
		form == formYAML && mayBeInput && listsMembers.Match(file.Content),
		form == formLines && mayBeInput && (inventoryName.MatchString(base) || stageName.MatchString(base)):
		s.lists = append(s.lists, file.Name)
	}
}

// holdsPlays finds the playbooks whose layout is unusual.
func holdsPlays(content []byte) bool {
	var plays []struct {
		Hosts  yaml.Node `yaml:"hosts"`
		Import string    `yaml:"import_playbook"`
	}
	return yaml.Unmarshal(content, &plays) == nil && len(plays) > 0 && (!plays[0].Hosts.IsZero() || plays[0].Import != "")
}

func (s *survey) noteVaults(file source.File) {
	headers := vaultHeader.FindAllSubmatch(file.Content, -1)
	for _, header := range headers {
		s.VaultIDs = append(s.VaultIDs, cmp.Or(string(header[1]), DefaultVaultID))
	}
	if len(headers) > 0 {
		s.Vaults = append(s.Vaults, file.Name)
	}
}

func (s *survey) chooseMain(project string) {
	if len(s.Playbooks) == 1 {
		s.Main = s.Playbooks[0]
	}
	for _, name := range mainPlaybooks {
		for _, folder := range []string{project, path.Join(project, "playbooks"), "ansible"} {
			for _, ending := range []string{".yml", ".yaml"} {
				if file := path.Join(folder, name+ending); s.Main == "" && slices.Contains(s.Playbooks, file) {
					s.Main = file
				}
			}
		}
	}
}

// findSets takes the files that ansible.cfg names, and those whose path is that of an inventory.
func (s *survey) findSets(project string) {
	var configured []string
	if setting := inventorySetting.FindSubmatch(s.configText); setting != nil {
		for place := range strings.SplitSeq(string(setting[1]), ",") {
			configured = append(configured, path.Join(project, strings.TrimSpace(place)))
		}
	}
	for _, file := range s.programs {
		if inventoryHome.MatchString(path.Base(path.Dir(file))) || inventoryHome.MatchString(path.Base(path.Dir(path.Dir(file)))) || slices.Contains(configured, file) {
			s.Dynamic = append(s.Dynamic, file)
		}
	}
	paths := map[string][]string{}
	for _, file := range s.lists {
		place, environment := s.placeOf(file, project, configured)
		if place != "" && !slices.Contains(paths[environment], place) {
			paths[environment] = append(paths[environment], place)
		}
	}
	for _, environment := range slices.Sorted(maps.Keys(paths)) {
		s.Sets = append(s.Sets, document.RepositorySet{Environment: environment, Paths: paths[environment]})
	}
}

// placeOf returns what would follow -i for a file, and its environment. It returns no place for a file that is no inventory.
func (s *survey) placeOf(file, project string, configured []string) (place, environment string) {
	folder, base := path.Dir(file), path.Base(file)
	isStage, isNamed := stageName.MatchString(base), inventoryName.MatchString(base)
	for inner := folder; inner != "."; inner = path.Dir(inner) {
		if inventoryHome.MatchString(path.Base(path.Dir(inner))) {
			return inner, environmentAt(inner)
		}
	}
	isHome, isConfigured := inventoryHome.MatchString(path.Base(folder)), slices.Contains(configured, folder)
	amongPlaybooks := folder == project || folder == "." || folder == path.Dir(s.Main)
	switch {
	case isStage && (isHome || amongPlaybooks):
		return file, environmentAt(file)
	case amongPlaybooks && isNamed:
		return file, document.DefaultEnvironment
	case !amongPlaybooks && stageName.MatchString(path.Base(folder)) && (isNamed || isConfigured || s.hasVariables[folder]):
		return folder, environmentAt(folder)
	case isHome && s.hasStages(folder):
		return file, environmentAt(file)
	case !amongPlaybooks && (isHome || isConfigured):
		return folder, document.DefaultEnvironment
	case slices.Contains(configured, file):
		return file, document.DefaultEnvironment
	}
	return "", ""
}

// hasStages reports whether a folder keeps environments apart, so that it must not be read as one.
func (s *survey) hasStages(folder string) bool {
	return slices.ContainsFunc(s.lists, func(file string) bool {
		inside, isInside := strings.CutPrefix(file, folder+"/")
		return isInside && (strings.Contains(inside, "/") || stageName.MatchString(inside))
	})
}
