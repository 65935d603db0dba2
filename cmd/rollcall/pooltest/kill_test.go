package pooltest

import (
	"bufio"
	"context"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/driver/vsphere/vcsim/vcsimtest"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

const dataVariable = "POOLTEST_SERVE"

// serveIfAsked makes the test binary a server that can be killed. It prints its address.
func serveIfAsked() {
	data := os.Getenv(dataVariable)
	if data == "" {
		return
	}
	s, err := server.Open(context.Background(), server.Config{
		Data: data, Listen: "127.0.0.1:0", AdminToken: servertest.AdminToken, ClaimTime: 2 * time.Second, SurveyEvery: time.Hour,
		Logger: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	})
	if err == nil {
		fmt.Println(s.URL())
		err = s.Run(context.Background())
	}
	log.Fatal(err)
}

// spawn starts a server, and returns a function that sends it SIGKILL and waits.
func spawn(t *testing.T, data string) (*servertest.Client, func()) {
	t.Helper()
	command := exec.CommandContext(t.Context(), os.Args[0])
	command.Env, command.Stderr = append(os.Environ(), dataVariable+"="+data), t.Output()
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	kill := sync.OnceFunc(func() { _, _ = command.Process.Kill(), command.Wait() })
	t.Cleanup(kill)
	address, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		t.Fatalf("the server did not start: %v", err)
	}
	return &servertest.Client{T: t, BaseURL: strings.TrimSpace(address), Token: servertest.AdminToken}, kill
}

// The server is killed as each call of a replacement arrives. The vCenter still
// carries that call out, so the next server finds work done that was never recorded.
func TestKillAtEachStepLeavesNoDuplicateAndNoOrphan(t *testing.T) {
	t.Parallel()
	building := []string{"FindByUuid", "CloneVM_Task", "ReconfigVM_Task", "SetField", "PowerOnVM_Task"}
	removing := []string{"ShutdownGuest", "Destroy_Task"}
	for identity, test := range map[string]struct {
		steps []string
		want  string
	}{
		"changing": {append(building[:5:5], removing...), "a-2/8"},
		"stable":   {append(removing[:2:2], building[1:]...), "web-1/8"},
	} {
		t.Run(identity, func(t *testing.T) {
			t.Parallel()
			vcenter, data := vcsimtest.Start(t), t.TempDir()
			client, kill := spawn(t, data)
			pool := web{replicas: 1, pool: "identity: " + identity, spec: onLAN}
			client.Apply(vcenter.CloudYAML(), lanYAML(), pool.String())
			client.RollOut("web", rollout.Succeeded)
			pool.machineType = "large"
			client.Apply(pool.String())

			reached, killed := make(chan string, 1), make(chan struct{})
			var mutex sync.Mutex
			remaining, clones := test.steps, 0
			vcenter.Observe(func(method string) {
				mutex.Lock()
				defer mutex.Unlock()
				if method == "CloneVM_Task" {
					clones++
				}
				if len(remaining) > 0 && method == remaining[0] {
					remaining = remaining[1:]
					reached <- method
					select {
					case <-killed:
					case <-t.Context().Done():
					}
				}
			})
			client.Begin("web")
			for _, step := range test.steps {
				select {
				case <-reached:
				case <-time.After(3 * time.Minute):
					t.Fatalf("the rollout never came to %s:\n%s", step, client.Do("GET /nodesets/web/rollouts/2/log", "").Body)
				}
				kill()
				killed <- struct{}{}
				client, kill = spawn(t, data)
			}
			client.Await("web", 2, rollout.Succeeded)
			wantVMs(t, vcenter, test.want)
			mutex.Lock()
			cloned := clones
			mutex.Unlock()
			vm, status := vcenter.VMs()[0], servertest.Get[fleet.PoolStatus](client, "/nodesets/web/pool")
			if cloned != 1 || len(status.Members) != 1 || status.Members[0].ID != vm.ID || len(vm.Networks) != 1 || vm.GuestInfo("metadata") == "" {
				t.Errorf("after %d clones, the VM is %+v and the pool %+v", cloned, vm, status)
			}
			if leases := strings.Count(client.Do("GET /networks/lan/leases", "").Want(http.StatusOK).Body, `"machine"`); leases != 1 {
				t.Errorf("there are %d leases, want 1", leases)
			}
		})
	}
}
