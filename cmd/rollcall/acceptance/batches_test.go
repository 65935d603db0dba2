package acceptance_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/rollout"
)

func TestAnAnsibleThatIsLoadedForTheNextBatchTouchesNothingAfterAStop(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]struct {
		request, body, exit string
		phase               rollout.Phase
	}{
		"failure": {"GET /nodesets/web", "", "1", rollout.Failed},
		"pause":   {"POST /nodesets/web/rollouts/1/pause", "", "0", rollout.Paused},
		"cancel":  {"POST /nodesets/web/rollouts/1/cancel", "", "0", rollout.Cancelled},
		"freeze":  {"PUT /freeze", `{"reason": "sale"}`, "0", rollout.Waiting},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, hosts := servertest.Start(t), sshtest.Start(t, "a", "b")
			s.Apply(hosts.SecretYAML(),
				rawPlaybook("site", "dirname $(readlink {{ inventory_file }}) > folder; until [ -s exit ]; do sleep 0.1; done; exit $(cat exit)"),
				nodeSet("web", "playbooks: [site], rollout: {batchSize: 1}, nodes: "+hosts.NodesYAML()))
			s.Begin("web")
			servertest.Eventually(t, "the first batch", func() bool { return hosts.Read("a", "folder") != "" })
			s.Do(stop.request, stop.body).Want(http.StatusOK)
			hosts.Write("a", "exit", stop.exit)
			servertest.Eventually(t, "Ansible to be gone", func() bool {
				_, err := os.Stat(strings.TrimSpace(hosts.Read("a", "folder")))
				return err != nil
			})
			s.Await("web", 1, stop.phase)
			if hosts.Read("b", "folder") != "" || s.Machine("b").HostKey != "" {
				t.Error("the second batch was contacted")
			}
		})
	}
}
