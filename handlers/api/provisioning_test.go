package api_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/driver/simplestreams/streamtest"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/provisioning"
)

// askAbout sends a bulk request, and gives each result as its machine's id or its error's code.
func askAbout(c *servertest.Client, query string, tags ...string) string {
	c.T.Helper()
	type bulk struct {
		Results []struct {
			Result *provisioning.Info
			Error  *struct{ Message, Code string }
		}
	}
	body := `{"entities": [{"tag": "` + strings.Join(tags, `"}, {"tag": "`) + `"}]}`
	var results []string
	for _, each := range servertest.Decode[bulk](c.Do("POST /provisioning-info"+query, body).Want(http.StatusOK)).Results {
		if each.Result != nil {
			results = append(results, each.Result.Tags["rollcall-machine-id"])
		} else {
			results = append(results, "error "+each.Error.Code)
		}
	}
	return strings.Join(results, ", ")
}

func machineToken(c *servertest.Client, name string) *servertest.Client {
	c.T.Helper()
	return c.As(servertest.Decode[struct{ Token string }](c.Do("POST /machines/"+name+"/token", "").Want(http.StatusCreated)).Token)
}

func TestBulkProvisioningAnswersEachEntityInOrder(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(doc("Network", "empty", "subnets: []"), doc("NodeSet", "set", "nodes: {a: {}, b: {constraints: spaces=empty}, c: {}}"))
	got := askAbout(s.Client, "", "machine-c", "machine-b", "machine-42", "application-bar", "machine-", "machine-a", "machine-c")
	if want := "default-machine-c, error , error not found, error unauthorized access, error unauthorized access, default-machine-a, default-machine-c"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	s.Do("GET /machines/b/provisioning", "").Want(http.StatusUnprocessableEntity, "space empty has no subnets")
	s.Do("GET /machines/a/provisioning/origins", "").Want(http.StatusOK, `"field":"jobs"`)
	s.Do("POST /provisioning-info", `{"entities": []}`).Want(http.StatusOK, `{"results":[]}`)
	s.Do("POST /provisioning-info", `{"entities": [`+strings.Repeat(`{},`, 10_000)+`{}]}`).Want(http.StatusUnprocessableEntity, "at most 10000")
	s.Do("DELETE /networks/empty", "").Want(http.StatusConflict)
}

func TestAMachineTokenReadsOnlyItsMachineAndContainers(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(doc("NodeSet", "set", `nodes: {"0": {}, "1": {}, 0-lxd-7: {parent: "1"}}`))
	s.Apply(doc("NodeSet", "containers", `nodes: {inner: {parent: "0"}, innermost: {parent: inner}}`))
	s.Do("POST /apply?environment=staging", doc("NodeSet", "set", `nodes: {"0": {}}`)).Want(http.StatusOK)
	agent := machineToken(s.Client, "0")

	const denied = ", error unauthorized access"
	got := askAbout(agent, "", "machine-0", "machine-inner", "machine-0-lxd-0", "machine-0-lxd-7", "machine-42", "machine-1", "application-bar", "machine-innermost")
	if want := "default-machine-0, default-machine-inner, error not found, error not found" + strings.Repeat(denied, 4); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for _, path := range []string{"/provisioning", "/seed/user-data", "/lxd-profiles"} {
		agent.Do("GET /machines/0"+path, "").Want(http.StatusOK)
		agent.Do("GET /machines/0"+path+"?environment=staging", "").Want(http.StatusForbidden)
		if forbidden, absent := agent.Do("GET /machines/1"+path, "").Want(http.StatusForbidden), agent.Do("GET /machines/42"+path, ""); forbidden.Body != absent.Body {
			t.Errorf("%s tells a forbidden machine from an absent one:\n%s%s", path, forbidden.Body, absent.Body)
		}
	}
	for _, request := range []string{"GET /machines", "GET /machines/0", "GET /machines/0/vars", "GET /inventory", "POST /machines/0/token", "POST /plan", "GET /secrets"} {
		agent.Do(request, "").Want(http.StatusForbidden)
	}

	renewed := machineToken(s.Client, "0")
	agent.Do("GET /machines/0/provisioning", "").Want(http.StatusUnauthorized)
	s.Do("DELETE /machines/0/token", "").Want(http.StatusNoContent)
	renewed.Do("GET /machines/0/provisioning", "").Want(http.StatusUnauthorized)

	gone := machineToken(s.Client, "innermost")
	s.Do("DELETE /nodesets/containers/nodes/innermost", "")
	s.Do("DELETE /machines/innermost", "").Want(http.StatusNoContent)
	s.Apply(doc("NodeSet", "again", "nodes: {innermost: {}}"))
	gone.Do("GET /machines/innermost/provisioning", "").Want(http.StatusUnauthorized)
}

func TestCloudInitBootsFromTheSeed(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(
		doc("Network", "lan", "nameservers: [192.0.2.53], subnets: [{name: main, cidr: 192.0.2.0/24, gateway: 192.0.2.1}]"),
		doc("Cloud", "lab", "defaults: {cloudInit: {packages: [jq], preruncmd: [first], package_upgrade: false}}"),
		doc("Application", "app", "revision: 3, lxdProfile: {config: {security.nesting: true}}"),
		doc("NodeSet", "set", `nodes: {metal: {cloud: lab, hostName: metal.example.test, applications: [app], interfaces: {lan: eno1},
			networks: [{name: lan, address: 192.0.2.10, defaultRoute: true}], cloudInit: {packages: [chrony], postruncmd: [last]}}}`),
	)
	agent, folder := machineToken(s.Client, "metal"), t.TempDir()
	run := func(program string, args ...string) string {
		t.Helper()
		command := exec.CommandContext(t.Context(), program, args...)
		command.Dir, command.Env = folder, append(os.Environ(), "no_proxy=*")
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%s %s: %v\n%s", program, args, err, output)
		}
		return string(output)
	}
	for _, file := range []string{"user-data", "network-config"} {
		if err := os.WriteFile(filepath.Join(folder, file), []byte(agent.Do("GET /machines/metal/seed/"+file, "").Want(http.StatusOK).Body), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	run("cloud-init", "schema", "--config-file", "user-data")
	run("cloud-init", "devel", "net-convert", "-p", "network-config", "-k", "yaml", "-D", "debian", "-O", "eni", "-d", ".")
	seedURL := strings.Replace(s.BaseURL, "://", "://machine:"+agent.Token+"@", 1) + "/api/v1/machines/metal/seed/"
	read := run("debian-python3", "-c", "import sys; from cloudinit import util; print(util.read_seeded(sys.argv[1], timeout=60))", seedURL) +
		run("cat", "etc/network/interfaces.d/50-cloud-init")
	for _, want := range []string{"'instance-id': 'rollcall-default-metal'", "fqdn: metal.example.test", `- jq\n  - chrony`, `- first\n  - last`, "iface eno1 inet static", "192.0.2.10/24", "gw 192.0.2.1"} {
		if !strings.Contains(read, want) {
			t.Errorf("no %q in\n%s", want, read)
		}
	}
	agent.Do("GET /machines/metal/seed/userdata", "").Want(http.StatusNotFound, "user-data")
	agent.Do("GET /machines/metal/lxd-profiles/rollcall-lab-app-3", "").Want(http.StatusOK, `security.nesting: "true"`)
}

func mirrored(mirror *streamtest.Mirror, more string) string {
	return doc("Cloud", "lab", fmt.Sprintf(`region: dummy_region, zones: [{name: a}], machineTypes: [{name: small, cpus: 1, memory: 1Gi}],
		defaults: {imageStream: daily, base: quantal}, imageSources: [{name: mirror, url: %q, keys: %q}, %s]`, mirror.URL, mirror.Keys, more))
}

func TestAThousandMachinesReadEachSourceOnce(t *testing.T) {
	t.Parallel()
	s, mirror, broken := servertest.Start(t), streamtest.Start(t), streamtest.Start(t)
	broken.Tamper(streamtest.Index, "Dummy", "Other")
	var nodes, tags []string
	for i := range 1000 {
		nodes, tags = append(nodes, fmt.Sprintf("m%d: {}", i)), append(tags, fmt.Sprint("machine-m", i))
	}
	s.Apply(mirrored(mirror, fmt.Sprintf("{name: broken, url: %q, keys: %q}", broken.URL, broken.Keys)),
		doc("NodeSet", "set", "template: {cloud: lab}, nodes: {"+strings.Join(nodes, ", ")+"}"))
	var asking sync.WaitGroup
	for range 3 {
		asking.Go(func() {
			if got := askAbout(s.Client, "", tags...); strings.Contains(got, "error") {
				t.Errorf("got %.200s", got)
			}
		})
	}
	asking.Wait()
	s.Restart()
	s.Do("GET /machines/m1/provisioning", "").Want(http.StatusOK, "ami-26745463", `image source \"broken\"`)
	s.Do("GET /clouds/lab/images", "").Want(http.StatusOK, "ami-trusty", "the signature does not hold")
	// One read asks for the newer index, which is missing, then the older, then the products.
	wantRequests := func(good, bad int32) {
		t.Helper()
		if mirror.Requests.Load() != good || broken.Requests.Load() != bad {
			t.Errorf("the sources had %d and %d requests, want %d and %d", mirror.Requests.Load(), broken.Requests.Load(), good, bad)
		}
	}
	wantRequests(3, 2)
	s.SetClock(time.Now().Add(6 * time.Minute))
	s.Do("GET /machines/m1/provisioning", "").Want(http.StatusOK)
	wantRequests(6, 4)
	s.Do("POST /clouds/lab/images/refresh", "").Want(http.StatusOK)
	wantRequests(9, 6)
}

func TestAFolderIsReadAsAnImageSourceOnlyWhereThatIsAllowed(t *testing.T) {
	t.Parallel()
	allowed, forbidden := streamtest.Start(t), streamtest.Start(t)
	s := servertest.Start(t, func(config *server.Config) { config.ImagePaths = []string{allowed.Folder} })
	link := filepath.Join(allowed.Folder, "link")
	if err := os.Symlink(forbidden.Folder, link); err != nil {
		t.Fatal(err)
	}
	cloud := func(folder, keys string) string {
		return doc("Cloud", "lab", fmt.Sprintf(`region: dummy_region, zones: [{name: a}], machineTypes: [{name: small, cpus: 1, memory: 1Gi}],
			defaults: {imageStream: daily, base: quantal}, imageSources: [{name: mirror, folder: %q, keys: %q}]`, folder, keys))
	}
	for _, folder := range []string{forbidden.Folder, link, allowed.Folder + "/..", allowed.Folder + "/missing"} {
		s.Apply(cloud(folder, forbidden.Keys))
		s.Do("GET /clouds/lab/images", "").Want(http.StatusOK, "--allow-image-path", `"total":0`)
	}
	pool := doc("NodeSet", "pool", "pool: {cloud: lab, zones: [a], min: 1}")
	s.Apply(cloud(allowed.Folder, allowed.Keys), pool)
	before := s.Do("GET /nodesets/pool/classes", "").Want(http.StatusOK, "ami-26745463").Body

	// A pool keeps its template when its source is allowed no longer.
	s.Config.ImagePaths = nil
	s.Restart()
	s.Do("POST /clouds/lab/images/refresh", "").Want(http.StatusOK, "--allow-image-path")
	s.Apply(pool)
	want(t, "classes", s.Do("GET /nodesets/pool/classes", "").Body, before)
}

func TestAPoolKeepsItsTemplateUntilItsGenerationChanges(t *testing.T) {
	t.Parallel()
	s, mirror := servertest.Start(t), streamtest.Start(t)
	apply := func(pool, want string) {
		t.Helper()
		s.Apply(mirrored(mirror, ""), doc("NodeSet", "pool", "pool: {cloud: lab, zones: [a], "+pool+"}"))
		s.Do("GET /nodesets/pool/classes", "").Want(http.StatusOK, want)
	}
	apply("min: 1", "ami-26745463")
	mirror.Publish(streamtest.Products, `{"format": "products:1.0", "products": {"com.ubuntu.cloud.daily:server:12.10:amd64": {
		"versions": {"2": {"items": {"a": {"region": "dummy_region", "id": "ami-newer"}}}}}}}`)
	s.Do("POST /clouds/lab/images/refresh", "").Want(http.StatusOK, "ami-newer")
	apply("min: 2", "ami-26745463")
	apply("min: 2, generation: b", "ami-newer")
}

func TestUnitsAreListedAndKeepTheirNumbers(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(doc("Application", "app", ""), doc("NodeSet", "set", "template: {applications: [app]}, nodes: {a: {}, b: {}, c: {}}"))
	s.Do("DELETE /nodesets/set/nodes/a", "")
	first := servertest.Get[paging.Page[fleet.Unit]](s.Client, "/applications/app/units?limit=1")
	second := servertest.Get[paging.Page[fleet.Unit]](s.Client, "/applications/app/units?cursor="+*first.Next)
	if got, want := fmt.Sprint(first.Items, second.Items), "[{app/1 b set default }] [{app/2 c set default }]"; got != want {
		t.Errorf("units = %s, want %s", got, want)
	}
	s.Do("DELETE /applications/app", "").Want(http.StatusConflict)
}
