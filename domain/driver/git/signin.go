package git

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"rollcall/domain/document"
	"rollcall/domain/internal/sshkey"
	"rollcall/domain/revision"
)

// The values of a repository's Secret, besides the credentials that package document names.
const (
	knownHostsValue = "knownHosts"
)

// SignIn writes a repository's credentials into a private folder. It returns the environment
// in which another program's git uses them, and needs nothing outside that folder.
func (m *Mirrors) SignIn(repository revision.Repository, folder string) ([]string, error) {
	address, err := repository.Address()
	if err != nil {
		return nil, err
	}
	learnt, _ := os.ReadFile(m.knownHostsOf(repository)) // there are none before the first contact
	knownHosts := filepath.Join(folder, "learnt_hosts")
	if err := os.WriteFile(knownHosts, learnt, 0o600); err != nil {
		return nil, err
	}
	return signIn(address, repository.Credentials, folder, knownHosts)
}

func (m *Mirrors) knownHostsOf(repository revision.Repository) string {
	return m.folderOf(repository.URL) + ".known_hosts"
}

// signIn hands git the credentials in files and its environment, and none on a command line. The
// password and the authority hold for the address's host alone. Any host may be shown the key, which gives nothing away.
func signIn(address *url.URL, credentials map[string]string, folder, knownHosts string) (environment []string, err error) {
	write := func(name, content string) string {
		path := filepath.Join(folder, name)
		err = errors.Join(err, os.WriteFile(path, []byte(strings.TrimSpace(strings.ReplaceAll(content, "\r", ""))+"\n"), 0o600))
		return path
	}
	set := func(name, content string) { environment = append(environment, name+"="+content) }
	site := address.Scheme + "://" + address.Host
	if address.Scheme == "ssh" { // a forge serves both, and a submodule or a role may be named either way
		site = "https://" + address.Hostname()
	}
	config := "[safe]\ndirectory = *\n" // an allowed folder may be another user's
	if password := strings.TrimSpace(credentials[document.PasswordValue]); password != "" {
		config += fmt.Sprintf("[credential %q]\nhelper = %q\n", site, `!f() { cat "$ROLLCALL_CREDENTIALS"; }; f`)
		username := cmp.Or(strings.TrimSpace(credentials[document.UsernameValue]), address.User.Username(), "git")
		set("ROLLCALL_CREDENTIALS", write("credentials", "username="+username+"\npassword="+password))
	}
	if certificate := credentials[document.GitAuthorityValue]; certificate != "" {
		const trust = "[http %q]\nsslCAInfo = %q\n"
		file := write("certificate", certificate)
		// An address in plain HTTP may redirect to HTTPS.
		config += fmt.Sprintf(trust, site, file) + fmt.Sprintf(trust, "https://"+address.Hostname(), file)
	}
	checking := "accept-new"
	if pinned := credentials[knownHostsValue]; pinned != "" {
		knownHosts, checking = write("known_hosts", pinned), "yes"
	}
	identity := "none"
	if key := credentials[document.PrivateKeyValue]; key != "" {
		key, _ = sshkey.Open(key, credentials[document.PassphraseValue]) // ssh may yet read what the first release stored
		identity = write("key", key)
	}
	set("ROLLCALL_SSH_CONFIG", write("ssh_config", fmt.Sprintf(
		"UserKnownHostsFile %q\nStrictHostKeyChecking %s\nIdentityFile %q\nIdentitiesOnly yes\nBatchMode yes\nLogLevel ERROR", knownHosts, checking, identity)))
	set("GIT_SSH_COMMAND", `ssh -F "$ROLLCALL_SSH_CONFIG"`)
	set("GIT_CONFIG_GLOBAL", write("config", config))
	set("GIT_TERMINAL_PROMPT", "0")
	return environment, err
}
