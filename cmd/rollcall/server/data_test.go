package server_test

import (
	"database/sql"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rollcall/cmd/rollcall/server"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/driver/oidc"
	"rollcall/domain/paging"
	"rollcall/domain/rollout"
	"rollcall/domain/secret"
	"rollcall/store/pgtest"
)

func webWithSecret(port int) string {
	return doc(document.KindSecret, "db", fmt.Sprintf("values: {password: hunter%d}", port)) +
		doc(document.KindNodeSet, "web", fmt.Sprintf("template: {varsFrom: [{secret: db}], vars: {port: %d}}, nodes: {a: {}}", port))
}

func wantWhole(s *servertest.Server) {
	s.T.Helper()
	s.Do("GET /nodesets/web/inventory?reveal=true&revision=1", "").Want(http.StatusOK, "hunter2")
	if plan := s.Apply(webWithSecret(2)); len(plan.Documents) > 0 || !s.Machine("a").UpToDate {
		s.T.Errorf("the same documents now plan %+v, and the machine is %+v", plan, s.Machine("a"))
	}
}

func tryToOpen(t *testing.T, config server.Config) error {
	config.Listen, config.Logger = "127.0.0.1:0", slog.New(slog.DiscardHandler)
	opened, err := server.Open(t.Context(), config)
	if err == nil {
		check(opened.Close())
	}
	return err
}

func TestAStartThatWouldDoHarmIsRefusedWithTheRemedy(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, onSQLite)
	data := s.Config.Data
	wantError(t, tryToOpen(t, server.Config{Data: data}), "another server is using "+data+"; stop it")
	s.Stop()
	for phrase, config := range map[string]server.Config{
		"ROLLCALL_KEY: the encryption key is not the one": {Key: secret.NewMasterKey().Encode()},
		"ROLLCALL_KEY: an encryption key is 32 bytes":     {Key: "short"},
		"its URL is not valid":                            {Database: "postgres://user:hunter2%@/db"},
		"that the server is running":                      {Database: "postgres://user:hunter2@/db?host=" + t.TempDir()},
		"go together":                                     {TLSKey: "file"},
		"--public-url":                                    {PublicURL: "rollcall.test"},
		"--oidc-client-id":                                {OIDC: oidc.Config{Issuer: "http://localhost"}},
		"--oidc-groups: ":                                 {OIDCGroups: "platform=root"},
		"--sandbox-share":                                 {SandboxFolders: []string{data + "/gone"}},
		"outbound allow list":                             {AllowOutbound: []string{"https://a.test"}},
	} {
		config.Data = data
		err := tryToOpen(t, config)
		if wantError(t, err, phrase); strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("the error has the password: %v", err)
		}
	}

	key := filepath.Join(data, "key")
	check(os.Rename(key, key+".lost"))
	wantError(t, tryToOpen(t, server.Config{Data: data}), "is missing; put it in "+key)
	check(os.Rename(key+".lost", key))
	check(tryToOpen(t, server.Config{Data: data}))

	db := must(sql.Open("sqlite", filepath.Join(data, "rollcall.db")))
	must(db.Exec(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (999999, TRUE)`))
	check(db.Close())
	wantError(t, tryToOpen(t, server.Config{Data: data}), "a newer Rollcall has upgraded it")
}

func TestARunningServerMovesToPostgreSQLAndBack(t *testing.T) {
	t.Parallel()
	const generated = "nodesets/default/web/credentials/password"
	ctx, backup, key := t.Context(), filepath.Join(t.TempDir(), "backup"), secret.NewMasterKey().Encode()
	s := servertest.Start(t, onSQLite, func(config *server.Config) { config.Key = key })
	s.Apply(webWithSecret(2))
	s.RollOut("web", rollout.Succeeded)
	token := newUser(s, "viewer", "viewer").Token
	check(os.MkdirAll(filepath.Dir(filepath.Join(s.Config.Data, generated)), 0o700))
	check(os.WriteFile(filepath.Join(s.Config.Data, generated), []byte("hunter2"), 0o600))

	for _, database := range []string{pgtest.Start(t).NewDatabase(t), ""} {
		check(server.Backup(ctx, s.Config, backup))
		if content := string(must(os.ReadFile(backup))); strings.Contains(content, "hunter2") || strings.Contains(content, key) {
			t.Error("the backup shows a secret or the key")
		}
		to := server.Config{Data: t.TempDir(), Database: database}
		_, err := server.Restore(ctx, to, backup)
		wantError(t, err, "encryption key of this database is missing")
		to.Key = key
		must(server.Restore(ctx, to, backup))

		s = servertest.Start(t, func(config *server.Config) { config.Data, config.Database, config.Key = to.Data, database, key })
		wantWhole(s)
		s.As(token).Do("GET /nodesets/web/rollouts/1", "").Want(http.StatusOK, "succeeded")
		if got := string(must(os.ReadFile(filepath.Join(to.Data, generated)))); got != "hunter2" {
			t.Errorf("the playbook's file has %q", got)
		}
	}

	_, err := server.Restore(ctx, s.Config, backup)
	wantError(t, err, "another server is using")
	wantError(t, server.Backup(ctx, s.Config, filepath.Join(s.Config.Data, "rollcall.db")), "is not a backup")
	wantError(t, server.Backup(ctx, server.Config{Data: t.TempDir()}, backup), "there is no database")
	s.Stop()
	check(os.Truncate(backup, must(os.Stat(backup)).Size()/2))
	_, err = server.Restore(ctx, s.Config, backup)
	wantError(t, err, "is damaged")
	s.Restart()
	wantWhole(s)
}

func TestRotatingTheKeyRollsNothing(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t)
	s.Apply(webWithSecret(2))
	s.RollOut("web", rollout.Succeeded)
	old := s.Config
	old.Key = string(must(os.ReadFile(must(server.RotateKey(t.Context(), s.Config, "")))))
	wantWhole(s)
	s.Restart()
	wantWhole(s)
	s.Stop()
	wantError(t, tryToOpen(t, old), "is not the one")

	next := secret.NewMasterKey().Encode()
	_, err := server.RotateKey(t.Context(), old, next)
	wantError(t, err, "is not the one")
	s.Config.Key = string(must(os.ReadFile(filepath.Join(s.Config.Data, "key"))))
	_, err = server.RotateKey(t.Context(), s.Config, "")
	wantError(t, err, "set ROLLCALL_NEW_KEY")
	must(server.RotateKey(t.Context(), s.Config, next))
	s.Config.Key = next
	s.Restart()
	wantWhole(s)
}

func TestRetentionSparesWhatARollbackNeeds(t *testing.T) {
	t.Parallel()
	s := servertest.Start(t, func(config *server.Config) { config.KeepLogDays, config.KeepHistoryDays = 10, 100 })
	for port := 1; port <= 4; port++ {
		s.Apply(webWithSecret(port))
		s.RollOut("web", rollout.Succeeded)
	}
	s.Apply(webWithSecret(5))
	pruneAfter := func(days int) (versions []int) {
		s.SetClock(time.Now().AddDate(0, 0, days))
		check(s.Fleet.Prune(access.WithActor(t.Context(), access.Actor{Name: "admin", Role: access.Admin})))
		for _, r := range servertest.Get[paging.Page[rollout.Rollout]](s.Client, "/nodesets/web/rollouts").Items {
			if versions = append(versions, r.Version); s.Do(fmt.Sprintf("GET /nodesets/web/rollouts/%d/log", r.Version), "").Body == "" {
				versions[len(versions)-1] *= -1
			}
		}
		return versions
	}
	// A negative version has no log.
	for _, step := range []struct {
		days int
		want string
	}{{9, "[4 3 2 1]"}, {11, "[4 3 -2 -1]"}, {101, "[4 3]"}} {
		if got := fmt.Sprint(pruneAfter(step.days)); got != step.want {
			t.Errorf("after %d days: got %s, want %s", step.days, got, step.want)
		}
	}
	s.Restart() // which forgets the revisions that it has read
	s.Do("GET /nodesets/web/versions", "").Want(http.StatusOK, `"total":1`)
	s.Do("GET /secrets/db/versions", "").Want(http.StatusOK, `"total":3`)
	s.Do("GET /audit", "").Want(http.StatusOK, `"total":1`)
	s.Do("GET /nodesets/web/pending", "").Want(http.StatusOK, "vars.port")
	s.Do("POST /nodesets/web/rollback", "earlierSecrets: true").Want(http.StatusCreated)
	s.Await("web", 5, rollout.Succeeded)
	s.Do("GET /nodesets/web/inventory?reveal=true&revision=5", "").Want(http.StatusOK, "hunter3", "port: 3")
}
