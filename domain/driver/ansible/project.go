package ansible

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gopkg.in/ini.v1"

	"rollcall/domain/revision"
)

// project is where a stage runs, as if someone had changed to that folder.
type project struct {
	// folder has ansible.cfg, or else is the root of the repository.
	folder string
	// playbooks is the folder of the playbooks.
	playbooks  string
	configPath string
	config     *ini.File
}

func (s *stage) openProject(ctx context.Context) (project, error) {
	root := s.path(s.name, "project")
	p := project{folder: root, playbooks: root, configPath: s.path("ansible.cfg"), config: ini.Empty()}
	pin := s.first.Git
	if err := os.MkdirAll(root, 0o700); err != nil || pin == nil {
		return p, err
	}
	if err := s.run.Supplies[s.first.Name].Checkout(ctx, root); err != nil {
		return p, err
	}
	if pin.SkipVarsFolders {
		if err := removeAll(root, revision.VarsFolders(pin.Path)); err != nil {
			return p, err
		}
	}
	p.playbooks = filepath.Join(root, path.Dir(pin.Path))
	for folder := p.playbooks; strings.HasPrefix(folder, root); folder = filepath.Dir(folder) {
		file := filepath.Join(folder, "ansible.cfg")
		config, err := ini.LoadSources(pythonINI, file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return p, fmt.Errorf("read ansible.cfg: %w", err)
		}
		p.folder, p.configPath, p.config = folder, file, config
		break
	}
	return p, nil
}

// pythonINI is the dialect of Python's ConfigParser, as Ansible sets it up.
var pythonINI = ini.LoadOptions{
	InsensitiveKeys: true, AllowPythonMultilineValues: true, SpaceBeforeInlineComment: true, IgnoreContinuation: true, SkipUnrecognizableLines: true,
}

func removeAll(folder string, names []string) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		err = errors.Join(err, root.RemoveAll(name))
	}
	return err
}

// setting returns a value of ansible.cfg, or "".
func (p project) setting(section, key string) string {
	return strings.TrimSpace(p.config.Section(section).Key(key).Value())
}

func (p project) sshArgs() string { return p.setting("ssh_connection", "ssh_args") }
