package ansible

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"rollcall/domain/rollout"
)

const (
	// requirementsFolder is under home. No environment can have this name.
	requirementsFolder = ".requirements"
	// keepRequirements is how long an installation outlasts its last use.
	keepRequirements = 30 * 24 * time.Hour
)

// installRequirements returns a folder with the roles and collections that the
// stage names, or "". They are installed once for a commit, so that every batch
// and a later rollback get the same versions.
func (s *stage) installRequirements(ctx context.Context, report func(rollout.Event)) (string, error) {
	files, identity := s.requirementFiles(), s.first.Options.Requirements
	if len(files) == 0 {
		return "", nil
	}
	if pin := s.first.Git; pin != nil {
		identity += pin.Commit + filepath.Dir(pin.Path)
	}
	installed := filepath.Join(s.home, requirementsFolder, shortHash(identity))
	if os.Chtimes(installed, time.Now(), time.Now()) == nil {
		return installed, nil
	}
	draft := installed + "." + filepath.Base(s.folder)
	defer os.RemoveAll(draft)
	if err := errors.Join(s.write(), os.MkdirAll(filepath.Join(draft, "roles"), 0o700)); err != nil {
		return "", err
	}
	for _, file := range files {
		if err := s.install(ctx, file, draft, report); err != nil {
			return "", err
		}
	}
	if err := os.Rename(draft, installed); err != nil && !errors.Is(err, os.ErrExist) { // another run may have been faster
		return "", err
	}
	return installed, nil
}

func (s *stage) install(ctx context.Context, file, into string, report func(rollout.Event)) error {
	environment := slices.Concat(s.baseEnvironment(), s.searchPaths(into), s.networkSettings())
	mounts := []string{"--bind", into, into}
	if signIn := s.run.Supplies[s.first.Name].SignIn; signIn != nil {
		// The folder is outside the run's own, so that no playbook sees it.
		private, err := os.MkdirTemp("", s.prefix)
		if err != nil {
			return err
		}
		defer os.RemoveAll(private)
		credentials, err := signIn(private)
		if err != nil {
			return fmt.Errorf("lend ansible-galaxy the repository's credentials: %w", err)
		}
		environment, mounts = append(environment, credentials...), append(mounts, "--bind", private, private)
	}
	command := s.contained(mounts, []string{"ansible-galaxy", "install", "--role-file=" + file})
	err := s.launch(ctx, s.project.folder, command, environment, report)
	if errors.Is(err, errCommandFailed) {
		return fmt.Errorf("ansible-galaxy could not install what %s lists; the log has its output", strings.TrimPrefix(file, s.project.folder+"/"))
	}
	return err
}

func (s *stage) requirementFiles() []string {
	var files []string
	for _, folder := range slices.Compact([]string{s.project.folder, s.project.playbooks}) {
		for _, name := range []string{"requirements", "roles/requirements", "collections/requirements"} {
			for _, extension := range []string{".yml", ".yaml"} {
				file := filepath.Join(folder, name+extension)
				if content, err := os.ReadFile(file); err == nil && !isEmptyYAML(content) {
					files = append(files, file)
				}
			}
		}
	}
	if text := s.first.Options.Requirements; !isEmptyYAML([]byte(text)) {
		files = append(files, s.add(filepath.Join(s.project.folder, "spec.requirements.yml"), text))
	}
	return files
}

// isEmptyYAML picks out the files of comments alone, which ansible-galaxy refuses.
func isEmptyYAML(content []byte) bool {
	var parsed any
	return yaml.Unmarshal(content, &parsed) == nil && parsed == nil
}

func (r *Runner) unusedRequirements() []string {
	var unused []string
	entries, _ := os.ReadDir(filepath.Join(r.home, requirementsFolder)) // without the folder there are none
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepRequirements {
			unused = append(unused, filepath.Join(r.home, requirementsFolder, entry.Name()))
		}
	}
	return unused
}
