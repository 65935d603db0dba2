package revision

import (
	"crypto/sha1" //nolint:gosec // Git's choice
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/revision/playscan"
	"rollcall/domain/source"
)

var (
	varsPath = regexp.MustCompile(`(^|/)(group|host)_vars/`)
	// listsHosts matches the text of an inventory in INI or YAML.
	listsHosts      = regexp.MustCompile(`(?m)^\[[-\w:.]+\]\s*$|^\s+(hosts|children):\s*$`)
	inventoryFolder = regexp.MustCompile(`(^|/)(inventory|inventories)(/[^/]+)?$`)
	// passwordSetting matches the settings of ansible.cfg that name a file with a vault password.
	passwordSetting = regexp.MustCompile(`(?m)^(?:vault_password_file|vault_identity_list)\s*[=:](.*)$`)
)

func (s Snapshot) textOf(file string) string { return s.Texts[file] + s.OtherTexts[file] }

// inventoryData returns the hash of each file in the inventories' folders that an import does not read as hosts or variables.
func (s Snapshot) inventoryData() map[string]string {
	data := map[string]string{}
	for file, hash := range s.Files {
		isSource := inventoryFolder.MatchString(path.Dir(file)) && !shippedPath.MatchString(file) && listsHosts.MatchString(s.textOf(file))
		isDocs := docsPath.MatchString(file) && !shippedPath.MatchString(file)
		if inventoryPath.MatchString(file) && !varsPath.MatchString(file) && !isSource && !isDocs {
			data[file] = hash
		}
	}
	if len(data) == 0 {
		return nil
	}
	return data
}

// addCommitted notes the files that the playbooks' commits have in the inventory's folder, which no playbook watches by default.
// It returns those that were imported with other content.
func (c *compiler) addCommitted(revision *Revision, imported source.Ordered[string]) (differing []string) {
	origin := revision.Origin
	if origin.Folder() == "." {
		return nil
	}
	for _, playbook := range revision.Playbooks {
		for file, hash := range c.Commits[playbook.Name].InventoryData {
			name, found := insideOf(origin.Folder(), file)
			if !found || name == path.Base(origin.File) {
				continue
			}
			if origin.Committed == nil {
				origin.Committed = map[string]string{}
			}
			origin.Committed[name] = c.Digest(hash)
			if content, found := imported.Get(name); found && !isBlob(hash, content) {
				differing = append(differing, name)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(differing)))
}

// isBlob reports whether a file's entry in a Snapshot stands for some content.
func isBlob(entry, content string) bool {
	blob := fmt.Appendf(nil, "blob %d\x00%s", len(content), content)
	return strings.HasSuffix(entry, fmt.Sprintf("%x", sha1.Sum(blob))) || strings.HasSuffix(entry, fmt.Sprintf("%x", sha256.Sum256(blob))) //nolint:gosec // Git's choice
}

// insideOf returns a file's path within a folder, which may have been named from above the repository or from inside it.
func insideOf(folder, file string) (string, bool) {
	if _, name, found := strings.Cut("/"+file, "/"+folder+"/"); found {
		return name, true
	}
	for rest := folder; rest != ""; _, rest, _ = strings.Cut(rest, "/") {
		if name, found := strings.CutPrefix(file, rest+"/"); found {
			return name, true
		}
	}
	return "", false
}

// lockedFiles returns the encrypted files that a playbook reads, unless the repository may have their password.
func (s Snapshot) lockedFiles(spec *document.Playbook, reach playscan.Reach) (locked []string) {
	files := slices.Sorted(maps.Keys(s.Files))
	for _, file := range files {
		for _, setting := range passwordSetting.FindAllStringSubmatch(s.configText(file), -1) {
			if slices.ContainsFunc(files, func(other string) bool { return strings.Contains(setting[1], path.Base(other)) }) {
				return nil
			}
		}
	}
	for _, file := range files {
		_, inUsedRole := reach.Role(file)
		isRead := isUnder(file, VarsFolders(spec.Path)) && !spec.Git.SkipVarsFolders ||
			inUsedRole && strings.Contains(file, "/main") || reach.Names(file) && !inventoryPath.MatchString(file)
		if isRead && strings.HasPrefix(s.textOf(file), "$ANSIBLE_VAULT;") {
			locked = append(locked, file)
		}
	}
	return locked
}

func (s Snapshot) configText(file string) string {
	if path.Base(file) != "ansible.cfg" {
		return ""
	}
	return s.textOf(file)
}
