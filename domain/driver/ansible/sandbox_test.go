package ansible_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/domain/driver/ansible"
	"rollcall/domain/rollout"
)

func TestAContainedRunSeesOnlyItsOwnFiles(t *testing.T) {
	t.Parallel()
	b, shared := newBench(t, "web-1"), t.TempDir()
	data, anotherRun := filepath.Join(shared, "data"), t.TempDir()
	b.runner = must(ansible.New(filepath.Join(data, "nodesets")))
	paths := []string{filepath.Join(data, "key"), filepath.Join(data, "nodesets/default/db/password"), filepath.Join(anotherRun, "key"), filepath.Join(shared, "file")}
	for _, path := range paths {
		if err := writeFiles("/", map[string]string{path: "content"}); err != nil {
			t.Fatal(err)
		}
	}
	paths = append(paths, fmt.Sprintf("/proc/%d/environ", os.Getpid()))
	b.inline(tasks(`raw: "echo {{ lookup('pipe', 'ls ` + strings.Join(paths, " ") + ` 2>/dev/null | xargs') }} > seen"`))

	b.run().want("web-1", rollout.StateDone, "")
	if got := strings.Fields(b.Read("web-1", "seen")); len(got) != len(paths) {
		t.Errorf("without a sandbox, the run sees only %v", got)
	}
	if err := b.runner.Contain(t.Context(), data, []string{shared}); err != nil {
		t.Fatal(err)
	}
	b.run().want("web-1", rollout.StateDone, "")
	b.wantFile("web-1", "seen", filepath.Join(shared, "file"))
}
