package server_test

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/driver/smtp"
	"rollcall/domain/notification"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
)

// mailpit is a real mail server, which demands STARTTLS and a password.
type mailpit struct {
	smtp.Config
	t           *testing.T
	api, folder string
}

func freeAddress(t *testing.T) string {
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}

func newMailpit(t *testing.T) *mailpit {
	lender := httptest.NewTLSServer(nil) // of a certificate
	defer lender.Close()
	m := &mailpit{t: t, api: freeAddress(t), folder: t.TempDir(), Config: smtp.Config{
		Server: freeAddress(t), User: "rollcall", Password: "mail-password", From: "Rollcall <rollcall@example.test>", Roots: x509.NewCertPool(),
	}}
	m.Roots.AddCert(lender.Certificate())
	check(os.WriteFile(filepath.Join(m.folder, "users"), []byte(m.User+":"+m.Password), 0o600))
	check(os.WriteFile(filepath.Join(m.folder, "tls.pem"), append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey))})...), 0o600))
	return m
}

func (m *mailpit) start() {
	command := exec.CommandContext(m.t.Context(), "mailpit", "--smtp", m.Server, "--listen", m.api, "--database", "mail.db", "--quiet",
		"--disable-version-check", "--smtp-disable-rdns", "--smtp-require-starttls", "--smtp-tls-cert", "tls.pem", "--smtp-tls-key", "tls.pem", "--smtp-auth-file", "users")
	command.Dir, command.Stderr = m.folder, os.Stderr
	if err := command.Start(); err != nil {
		m.t.Fatalf("start mailpit (make test installs it): %v", err)
	}
	m.t.Cleanup(func() { _ = command.Wait() }) // which reports that it was killed
}

func (m *mailpit) get(path string, into any) bool {
	answer, err := http.DefaultClient.Do(must(http.NewRequestWithContext(m.t.Context(), http.MethodGet, "http://"+m.api+"/api/v1/"+path, nil)))
	if err != nil {
		return false
	}
	defer answer.Body.Close()
	return json.NewDecoder(answer.Body).Decode(into) == nil
}

type letter struct {
	ID, Subject, Text string
	To, Cc, Bcc       []struct{ Address string }
}

// await returns the newest letter, once there are so many.
func (m *mailpit) await(count int, to, subject string) (newest letter) {
	m.t.Helper()
	var box struct{ Messages []letter }
	servertest.Eventually(m.t, "letter "+strconv.Itoa(count), func() bool {
		return m.get("messages", &box) && len(box.Messages) >= count && m.get("message/"+box.Messages[0].ID, &newest)
	})
	if recipients := slices.Concat(newest.To, newest.Cc, newest.Bcc); len(box.Messages) != count || len(recipients) != 1 || recipients[0].Address != to || newest.Subject != subject {
		m.t.Errorf("letter %d of %d is %+v", count, len(box.Messages), newest)
	}
	return newest
}

func TestMailReachesApproversAndTheStarter(t *testing.T) {
	t.Parallel()
	pit := newMailpit(t)
	s := servertest.Start(t, func(config *server.Config) {
		config.SMTP, config.PublicURL = pit.Config, "https://rollcall.example.test"
	})
	people := map[string]*servertest.Client{}
	for name, grants := range map[string]string{
		"starter": "operator approver", "approver": "approver:default/web", "quiet": "approver", "disabled": "approver", "elsewhere": "approver:staging", "viewer": "viewer",
	} {
		people[name] = newUser(s, name, grants)
		people[name].Do("PUT /users/"+name+"/mail", "email: "+name+"@example.test").Want(http.StatusOK)
	}
	people["quiet"].Do("PUT /users/quiet/mail", "mailOff: true").Want(http.StatusOK, "quiet@example.test")
	s.Do("PUT /users/disabled/disabled", "").Want(http.StatusNoContent)
	s.Do("PUT /users/viewer/mail", `email: "a@example.test\r\nBcc: b@example.test"`).Want(http.StatusUnprocessableEntity, "not a mail address")
	const playbook = `- {hosts: all, gather_facts: false, tasks: [{name: "Grüße\r\n.\r\nBcc: b@example.test", fail: {msg: no luck}, when: not ansible_check_mode}]}`
	people["starter"].Apply(doc(document.KindPlaybook, "site", "inline: "+strconv.Quote(playbook)),
		doc(document.KindNodeSet, "web", "playbooks: [site], nodes: {a: {vars: {ansible_connection: local}}}, rollout: {approval: required, rehearse: required}"))
	log := func() []notification.Delivery {
		return servertest.Get[paging.Page[notification.Delivery]](s.Client, "/mail/deliveries").Items
	}

	// The mail server is down, and Rollcall restarts before it is back.
	waiting := s.Await("web", people["starter"].Begin("web").Version, rollout.Waiting)
	servertest.Eventually(t, "an attempt", func() bool { return len(log()) > 0 && log()[0].Attempts > 0 })
	if failed := log(); len(failed) != 1 || failed[0].State != notification.Pending || !strings.Contains(failed[0].Result, "refused") {
		t.Errorf("during the outage the log has %+v", failed)
	}
	s.Restart()
	pit.start()
	servertest.Eventually(t, "a retry", func() bool {
		if latest := log()[0]; latest.State == notification.Pending && latest.NextAttempt.Sub(s.Now()) > 30*time.Second {
			s.SetClock(latest.NextAttempt)
		}
		return log()[0].State == notification.Delivered
	})
	text := pit.await(1, "approver@example.test", "[Rollcall] Rollout 1 of web in default waits for your approval").Text
	if !strings.Contains(text, "https://rollcall.example.test/nodesets/web/rollouts/1") || !strings.Contains(text, "Its rehearsal: "+waiting.Rehearsal.Summary) {
		t.Errorf("the approver reads %q", text)
	}

	s.As(people["approver"].Token).Do("POST /nodesets/web/rollouts/1/approve", "").Want(http.StatusOK)
	s.Await("web", 1, rollout.Failed)
	if text := pit.await(2, "starter@example.test", "[Rollcall] Rollout 1 of web in default failed").Text; !strings.Contains(text, "Grüße . Bcc: b@example.test") {
		t.Errorf("the starter reads %q", text)
	}

	s.As(people["starter"].Token).Begin("web")
	pit.await(3, "approver@example.test", "[Rollcall] Rollout 2 of web in default waits for your approval")
	s.Do("POST /nodesets/web/rollouts/2/cancel", "").Want(http.StatusOK)
	pit.await(4, "starter@example.test", "[Rollcall] Rollout 2 of web in default was cancelled")
}

func TestMailSettingsAreChecked(t *testing.T) {
	t.Parallel()
	for flag, config := range map[string]smtp.Config{
		"--smtp-server": {Server: "127.0.0.1", From: "a@example.test"},
		"--smtp-from":   {Server: "127.0.0.1:25", From: "Two\r\nLines <a@example.test>"},
		"--smtp-tls":    {Server: "127.0.0.1:25", From: "a@example.test", TLS: "yes"},
	} {
		_, err := smtp.New(config)
		wantError(t, err, flag)
	}
}
