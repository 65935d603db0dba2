package revision

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/revision/playscan"
)

var (
	inventoryPath = regexp.MustCompile(`(^|/)(inventory|inventories)/|^(hosts|inventory)(\.(ini|ya?ml))?$`)
	docsPath      = regexp.MustCompile(`(?i)^docs?/|\.(md|rst|adoc)$|(^|/)(readme|changelog|licen[cs]e|contributing)(\.txt)?$`)
	// shippedPath matches what may land on a host, whatever its name.
	shippedPath = regexp.MustCompile(`(^|/)(files|templates)/`)
	// loadedPath matches what Ansible loads without a playbook naming it.
	loadedPath = regexp.MustCompile(`(^|/)(\w+_plugins|plugins|library|module_utils|collections)/|(^|/)(ansible\.cfg|requirements\.ya?ml)$`)
	// pathSetting matches the settings of ansible.cfg that name further such folders.
	pathSetting = regexp.MustCompile(`(?m)^(?:\w+_plugins|library|module_utils|collections_paths?)\s*[=:]([^;\n]*)`)
)

// scan reads a playbook with all that it uses of the commit.
func (s Snapshot) scan(spec *document.Playbook) (*playscan.Scan, playscan.Reach) {
	files := playscan.Files{}
	for file, entry := range s.Files {
		text, read := s.Texts[file]
		if !read {
			text, read = s.OtherTexts[file]
		}
		files[file] = playscan.File{Text: text, Link: strings.HasPrefix(entry, "120000"), Unread: !read}
	}
	files[path.Clean(spec.Path)] = playscan.File{Text: s.Playbook}
	return playscan.Playbook(files, path.Clean(spec.Path), !spec.Git.SkipVarsFolders)
}

// digestOf identifies the playbook and the files that are watched.
func (s Snapshot) digestOf(spec *document.Playbook, isWatched func(file string) bool) string {
	var watched []string
	for file, hash := range s.Files {
		skipped := spec.Git.SkipVarsFolders && isUnder(file, VarsFolders(spec.Path))
		if !skipped && (file == path.Clean(spec.Path) || isWatched(file)) {
			watched = append(watched, hash+" "+file)
		}
	}
	slices.Sort(watched)
	return digest(appendField(nil, "files", watched...))
}

func isUnder(file string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(file, folder+"/") })
}

// exactWatch returns a test of whether an Exact node set watches a file.
func (s Snapshot) exactWatch(spec *document.Playbook, reach playscan.Reach) func(file string) bool {
	loaded := s.configuredFolders()
	for _, playbook := range append([]string{spec.Path}, reach.Playbooks...) {
		loaded = append(append(loaded, VarsFolders(playbook)...), path.Join(path.Dir(playbook), "vars"))
	}
	return func(file string) bool {
		role, used := reach.Role(file)
		isInventory := role == "" && inventoryPath.MatchString(file) && !strings.Contains(file, "plugins/")
		isDocs := docsPath.MatchString(file) && !shippedPath.MatchString(file)
		switch {
		case isUnder(file, loaded) && !isDocs, slices.Contains(reach.Playbooks, file), slices.ContainsFunc(spec.Watch, covers(file)):
			return true
		case len(spec.Watch) > 0:
			return loadedPath.MatchString(file) && !isInventory && !isDocs && (role == "" || used)
		default:
			return !isInventory && !isDocs || reach.Names(file)
		}
	}
}

// unwatched returns the files outside roles that the playbook names, and that its watch leaves out.
func (s Snapshot) unwatched(reach playscan.Reach, isWatched func(file string) bool) (files []string) {
	for file := range s.Files {
		if role, _ := reach.Role(file); role == "" && !isWatched(file) && reach.Names(file) {
			files = append(files, file)
		}
	}
	slices.Sort(files)
	return files
}

// configuredFolders returns those from which an ansible.cfg has code loaded.
func (s Snapshot) configuredFolders() (folders []string) {
	for file, text := range s.OtherTexts {
		if path.Base(file) != "ansible.cfg" {
			continue
		}
		for _, setting := range pathSetting.FindAllStringSubmatch(text, -1) {
			for folder := range strings.SplitSeq(setting[1], ":") {
				folders = append(folders, path.Join(path.Dir(file), strings.TrimSpace(folder)))
			}
		}
	}
	return folders
}

// completeWatch gives an Exact revision's playbooks the digests of what it watches.
func (c *compiler) completeWatch(revision *Revision, doc *document.Document) {
	var differing []string
	for _, playbooks := range [][]Playbook{revision.Playbooks, revision.CheckPlaybooks} {
		for i, playbook := range playbooks {
			exact := cmp.Or(c.exactDigests[playbook.Name], playbook.Digest)
			if revision.Exact {
				playbooks[i].Digest = exact
			} else if exact != playbook.Digest {
				differing = append(differing, playbook.Name)
			}
		}
	}
	if removal := revision.RemovePlaybook; removal != nil && revision.Exact {
		removal.Digest = cmp.Or(c.exactDigests[removal.Name], removal.Digest)
	}
	var blind, noisy []string
	for _, name := range differing {
		if len(c.Documents[document.KindPlaybook.Key("", name)].Spec.(*document.Playbook).Watch) > 0 {
			blind = append(blind, name)
		} else {
			noisy = append(noisy, name)
		}
	}
	if len(blind) > 0 {
		c.report.Warnf(doc.At("spec", "playbooks"), "the watch of playbook %s misses files that Ansible loads by itself, such as plugins or ansible.cfg; "+
			"set spec.exact: true to have changes there noticed", someOf(blind, ", "))
	}
	if len(noisy) > 0 {
		c.report.Warnf(doc.At("spec", "playbooks"), "a commit to the docs or inventories in the repository of playbook %s puts every machine out of date; "+
			"set spec.exact: true to have those ignored", someOf(noisy, ", "))
	}
}
