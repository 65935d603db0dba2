package ansible

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"rollcall/domain/rollout"
)

// dropAbsentCredentials takes from ansible.cfg the files that are on someone's laptop, since
// Ansible dies without them. No variable can unset a path, so the run gets a copy beside it.
func (s *stage) dropAbsentCredentials(report func(rollout.Event)) error {
	var dropped []string
	for _, setting := range []struct {
		key      string
		replaced bool
	}{
		{"become_password_file", s.everyLogin(func(login rollout.Login) bool { return login.BecomePassword != "" })},
		{"connection_password_file", s.everyLogin(func(login rollout.Login) bool { return login.Password != "" })},
		{key: "private_key_file"}, {key: "vault_password_file"}, {key: "vault_identity_list"},
	} {
		files := s.project.setting("defaults", setting.key)
		if files != "" && (setting.replaced || !slices.ContainsFunc(strings.Split(files, ","), s.canRead)) {
			dropped = append(dropped, setting.key)
		}
	}
	if len(dropped) == 0 {
		return nil
	}
	config, err := s.readFile(s.project.configPath)
	if err != nil {
		return err
	}
	keys := regexp.MustCompile(`(?mi)^([ \t]*)((?:` + strings.Join(dropped, "|") + `)\s*[=:])`)
	s.project.configPath = s.add(filepath.Join(s.project.folder, ".rollcall.cfg"), keys.ReplaceAllString(string(config), "${1}unused_$2"))
	report(rollout.Event{Type: rollout.EventOutput, Text: "Rollcall's own credentials replace these settings of ansible.cfg: " + strings.Join(dropped, ", ") + "."})
	return s.write()
}

func (w *workspace) everyLogin(has func(rollout.Login) bool) bool {
	for _, login := range w.run.Logins {
		if !has(login) {
			return false
		}
	}
	return true
}

// canRead reports whether Ansible will find a file that ansible.cfg names, perhaps after a vault ID.
func (s *stage) canRead(written string) bool {
	path := strings.Trim(written, ` "'`)
	if id, file, labelled := strings.Cut(path, "@"); labelled && !strings.Contains(id, "/") {
		path = file
	}
	for prefix, folder := range map[string]string{"~": s.getenv("HOME"), "$HOME": s.getenv("HOME"), "${HOME}": s.getenv("HOME"), "{{CWD}}": s.project.folder} {
		if rest, found := strings.CutPrefix(path, prefix+"/"); found {
			path = filepath.Join(folder, rest)
		}
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(s.project.folder, path)
	}
	holds := func(folder string) bool { return within(path, folder) }
	if slices.ContainsFunc(s.fileFolders, holds) {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && !info.IsDir() && (s.sandbox == nil || slices.ContainsFunc(s.visible(), holds))
}

// visible returns the folders that the sandbox shows to a run.
func (s *stage) visible() []string {
	folders := []string{s.folder, filepath.Join(s.home, s.run.Environment, s.run.NodeSet)}
	for i, option := range s.sandbox {
		if option == "--bind" || option == "--ro-bind-try" {
			folders = append(folders, s.sandbox[i+1])
		}
	}
	return folders
}
