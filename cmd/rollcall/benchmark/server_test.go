package benchmark

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"rollcall/cmd/rollcall/client"
	"rollcall/cmd/rollcall/servertest"
)

const adminPassword = "benchmark-password"

// server is rollcall serve, in a process of its own.
type server struct {
	*servertest.Client
	b    *testing.B
	data string
	pid  int
	stop func()
}

// serve starts a server on a data folder, and returns once it listens.
func serve(b *testing.B, data string, flags ...string) *server {
	command := exec.CommandContext(b.Context(), binary(b), append([]string{"serve", "--data", data, "--listen", "127.0.0.1:0"}, flags...)...)
	command.Env = append(os.Environ(), "ROLLCALL_ADMIN_TOKEN="+servertest.AdminToken, "ROLLCALL_ADMIN_PASSWORD="+adminPassword)
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		b.Fatal(err)
	}
	s := &server{b: b, data: data, pid: command.Process.Pid, stop: sync.OnceFunc(func() {
		_ = command.Process.Signal(os.Interrupt) // it may have been killed with the context
		_ = command.Wait()
	})}
	b.Cleanup(s.stop)
	greeting, err := bufio.NewReader(output).ReadString('\n')
	if err != nil {
		b.Fatalf("the server did not start: %v", err)
	}
	s.Client = &servertest.Client{T: b, BaseURL: regexp.MustCompile(`http://\S+`).FindString(greeting), Token: servertest.AdminToken}
	return s
}

// serving returns a server that holds a fleet.
func serving(b *testing.B, f fleet) *server {
	s := serve(b, b.TempDir())
	s.Do("POST /apply", read(b, f.documents(b))).Want(http.StatusOK)
	return s
}

func (s *server) restart() *server {
	s.stop()
	return serve(s.b, s.data)
}

// download saves the inventory to a file, as Ansible's side of a comparison does.
func (s *server) download(format, path string) {
	api, err := client.New(s.BaseURL, s.Token)
	if err != nil {
		s.b.Fatal(err)
	}
	file, err := os.Create(path)
	if err != nil {
		s.b.Fatal(err)
	}
	defer file.Close()
	if err := api.Copy(s.b.Context(), client.Get("", "inventory").With("format", format), file); err != nil {
		s.b.Fatal(err)
	}
}

// memory returns a field of the process's status in MiB: VmRSS is what it has, and VmHWM its peak.
func (s *server) memory(field string) float64 {
	_, rest, _ := strings.Cut(read(s.b, fmt.Sprintf("/proc/%d/status", s.pid)), field+":")
	kibibytes, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
	if err != nil {
		s.b.Fatal(err)
	}
	return kibibytes / 1024
}

// browser signs in, and returns a function that loads a page.
func (s *server) browser() (load func(path string)) {
	jar, _ := cookiejar.New(nil) // which never fails
	browser := &http.Client{Jar: jar}
	send := func(method, path, form string) {
		request, err := http.NewRequestWithContext(s.b.Context(), method, s.BaseURL+path, strings.NewReader(form))
		if err != nil {
			s.b.Fatal(err)
		}
		request.Header = http.Header{"Origin": {s.BaseURL}, "Content-Type": {"application/x-www-form-urlencoded"}}
		response, err := browser.Do(request)
		if err != nil {
			s.b.Fatal(err)
		}
		defer response.Body.Close()
		if _, err := io.Copy(io.Discard, response.Body); err != nil || response.StatusCode != http.StatusOK || response.Request.URL.Path == "/sign-in" {
			s.b.Fatalf("%s %s answered %s from %s (%v)", method, path, response.Status, response.Request.URL, err)
		}
	}
	send(http.MethodPost, "/sign-in", url.Values{"name": {"admin"}, "password": {adminPassword}}.Encode())
	return func(path string) { send(http.MethodGet, path, "") }
}
