package git

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"rollcall/domain/fault"
)

// leastVersion is the first Git that reads GIT_CONFIG_GLOBAL, through which it gets credentials.
var leastVersion = []int{2, 32}

// checkVersion asks until the answer is good, so that an upgrade of Git needs no restart.
func (m *Mirrors) checkVersion(ctx context.Context) error {
	if m.recentEnough.Load() {
		return nil
	}
	said, err := newMirror(m.Folder).git(ctx, "version")
	if err != nil {
		return fault.New(fault.Invalid, "%v", err)
	}
	err = CheckVersion(said)
	m.recentEnough.Store(err == nil)
	return err
}

// CheckVersion refuses what "git version" has said if that Git is too old.
func CheckVersion(said string) error {
	var major, minor int
	if _, err := fmt.Sscanf(said, "git version %d.%d", &major, &minor); err != nil || slices.Compare([]int{major, minor}, leastVersion) < 0 {
		return fault.New(fault.Invalid, "the server has %.60s, and Rollcall needs Git %d.%d or later; ask an admin to upgrade it",
			strings.TrimSpace(said), leastVersion[0], leastVersion[1])
	}
	return nil
}
