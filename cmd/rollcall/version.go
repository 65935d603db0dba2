package main

import (
	"cmp"
	_ "embed"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
)

var (
	//go:embed VERSION
	sourceVersion string
	// archivedCommit is filled in by git archive.
	//go:embed COMMIT
	archivedCommit string

	// release and commit are set by make.
	release, commit string
)

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version, commit and platform of this build",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(command.OutOrStdout(), "rollcall", version())
			return err
		},
	}
}

func version() string {
	info, _ := debug.ReadBuildInfo()
	return fmt.Sprintf("%s (commit %s, %s, %s/%s)", cmp.Or(release, strings.TrimSpace(sourceVersion)),
		commitOf(commit, archivedCommit, info.Settings), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// commitOf asks Go last: it records no commit in a worktree, and that of any repository around an unpacked archive.
func commitOf(linked, archived string, settings []debug.BuildSetting) string {
	recorded := map[string]string{}
	for _, setting := range settings {
		recorded[setting.Key] = setting.Value
	}
	switch {
	case linked != "":
		return linked
	case !strings.HasPrefix(archived, "$"):
		return fmt.Sprintf("%.12s", archived)
	case recorded["vcs.modified"] == "true":
		return fmt.Sprintf("%.12s-dirty", recorded["vcs.revision"])
	}
	return fmt.Sprintf("%.12s", cmp.Or(recorded["vcs.revision"], "unknown"))
}
