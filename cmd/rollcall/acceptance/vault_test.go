package acceptance_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rollcall/cmd/rollcall/demo/sshhost/sshtest"
	"rollcall/cmd/rollcall/servertest"
	"rollcall/domain/document"
	"rollcall/domain/document/documenttest"
	"rollcall/domain/driver/vault/vaulttest"
	"rollcall/domain/fleet"
	"rollcall/domain/rollout"
)

func TestASecretFollowsVaultAndOutlastsIt(t *testing.T) {
	t.Parallel()
	vault, hosts, s := vaulttest.Start(t), sshtest.Start(t, "a"), servertest.Start(t)
	vault.Put("shop/db", map[string]any{"password": "first {{ 1 + 1 }} password", "ports": []int{5432}})
	vault.Write("sys/policies/acl/shop", map[string]any{"policy": `path "secret/data/shop/*" { capabilities = ["read"] }`})
	vault.Write("sys/auth/approle", map[string]any{"type": "approle"})
	vault.Write("auth/approle/role/shop", map[string]any{"token_policies": "shop"})
	roleID := must(vault.Logical().Read("auth/approle/role/shop/role-id")).Data["role_id"]
	appRole := func(secretID any) string {
		return documenttest.YAML(document.KindSecret, "login", fmt.Sprintf("values: {roleID: %q, secretID: %q}", roleID, secretID))
	}
	login := appRole(vault.Write("auth/approle/role/shop/secret-id", nil).Data["secret_id"])
	from := func(path, authority string) string {
		return documenttest.YAML(document.KindSecret, "db",
			fmt.Sprintf("from: {vault: {url: %q, path: %s, credentials: login, caBundle: %q}}", vault.Address(), path, authority))
	}
	db := from("shop/db", vault.Authority)
	for documents, want := range map[string]string{
		login + from("shop/db", ""):                "is not trusted",
		login + from("shop/none", vault.Authority): "has no secret secret/shop/none",
		login + from("other/db", vault.Authority):  "its policy lacks read",
		appRole("guess") + db:                      "refuses to sign in",
		db:                                         "nothing signs in to Vault",
	} {
		s.Do("POST /apply", documents).Want(http.StatusUnprocessableEntity, "spec.from.vault", want)
	}

	s.Apply(hosts.SecretYAML(), login, db, nodeSet("web", "playbooks: [site], template: {varsFrom: [{secret: db}]}, nodes: "+hosts.NodesYAML()),
		playbook("site", "- {hosts: all, gather_facts: false, tasks: [{raw: 'echo {{ (password ~ ports) | quote }} | tee conf'}]}"))
	s.RollOut("web", rollout.Succeeded)
	wantFile(t, hosts, "a", "conf", "first {{ 1 + 1 }} password[5432]")
	written := s.Do("GET /secrets/db/source", "").Want(http.StatusOK).Body
	s.Do("POST /secrets/db/fetch", "").Want(http.StatusOK, `"documents":[]`)
	s.Do("POST /apply", s.Do("GET /secrets/db?reveal=true", "").Want(http.StatusOK, "first").Body).Want(http.StatusOK, `"documents":[]`)
	if accessors := must(vault.Logical().List("auth/token/accessors")).Data["keys"].([]any); len(accessors) != 1 {
		t.Errorf("Vault has %d tokens, want only its root's", len(accessors))
	}

	vault.Put("shop/db", map[string]any{"password": "second password", "ports": []int{5432}})
	s.Do("POST /plan", db).Want(http.StatusOK, `"action":"reconfigure"`, "password")
	s.SetClock(s.Now().Add(time.Minute))
	servertest.Eventually(t, "the rotation", func() bool { return !s.Machine("a").UpToDate })
	if now := s.Do("GET /secrets/db/source", "").Body; now != written {
		t.Errorf("the document became %s", now)
	}

	wantKept := func(why string) {
		t.Helper()
		s.Do("POST /secrets/db/fetch", "").Want(http.StatusUnprocessableEntity, why)
		if status := servertest.Get[fleet.Feed](s.Client, "/secrets/db/status"); !strings.Contains(status.Error, why) || status.Version != 2 {
			t.Errorf("the status is %+v", status)
		}
		s.Do("GET /secrets/db?reveal=true", "").Want(http.StatusOK, "second password")
	}
	token := vault.Write("auth/token/create", map[string]any{"policies": []string{"shop"}, "ttl": "1s"}).Auth.ClientToken
	servertest.Eventually(t, "the token to expire", func() bool {
		_, err := vault.Auth().Token().Lookup(token)
		return err != nil
	})
	s.Apply(secret("login", "token", token))
	wantKept("the token has expired")
	s.Apply(secret("login", "token", vaulttest.RootToken))
	servertest.Eventually(t, "the new token to be tried", func() bool { return servertest.Get[fleet.Feed](s.Client, "/secrets/db/status").Error == "" })
	s.Do("DELETE /secrets/login", "").Want(http.StatusConflict, "Secret db")
	check(vault.KVv2("secret").Delete(t.Context(), "shop/db"))
	wantKept("deleted or empty")
	check(vault.KVv2("secret").DeleteMetadata(t.Context(), "shop/db"))
	wantKept("has no secret")
	check(vault.Sys().Seal())
	wantKept("is sealed")
	vault.Stop()
	s.Restart()
	wantKept("cannot be reached")
	s.Do("POST /apply", db).Want(http.StatusOK, "keeps the values that it has", `"documents":[]`)

	s.RollOut("web", rollout.Succeeded)
	wantFile(t, hosts, "a", "conf", "second password[5432]")
	s.Do("GET /nodesets/web/rollouts/2/log", "").Want(http.StatusOK, document.Mask)
	s.Stop()
	check(filepath.WalkDir(s.Config.Data, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.Contains(string(must(os.ReadFile(path))), "second password") {
			t.Errorf("%s has the value in the clear", path)
		}
		return err
	}))
}
