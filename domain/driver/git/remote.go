package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/revision"
)

// The values of a repository's Secret, besides the credentials that package document names.
const (
	certificateValue = "caCertificate"
	knownHostsValue  = "knownHosts"
)

// remote is a mirror with the means to reach its repository.
type remote struct {
	*mirror
	revision.Repository
	address string
	private string // a temporary folder for credentials
}

func (m *Mirrors) connect(ctx context.Context, repository revision.Repository) (*remote, error) {
	address, err := repository.Address()
	if err != nil {
		return nil, fault.New(fault.Invalid, "%v", err)
	}
	r := &remote{mirror: m.mirrorOf(repository), Repository: repository, address: repository.URL}
	if address.Scheme == "file" {
		r.address, err = m.allowedPath(address.Path)
	} else {
		err = m.checkHost(ctx, address.Hostname())
	}
	if err != nil {
		return nil, err
	}
	if r.private, err = os.MkdirTemp("", "rollcall-git-"); err != nil {
		return nil, err
	}
	if err := errors.Join(os.MkdirAll(m.Folder, 0o700), r.signIn(address)); err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *remote) close() { _ = os.RemoveAll(r.private) } // nothing is left to tell

// allowedPath returns where a path really leads. It says the same of what is missing and what is forbidden.
func (m *Mirrors) allowedPath(path string) (string, error) {
	if resolved, allowed := m.AllowedPaths.Resolve(path); allowed {
		return resolved, nil
	}
	return "", fault.New(fault.Invalid, "%s is not a repository in a folder that the server may read; correct the path, or ask an admin to start the server with --allow-git-path", path)
}

func (m *Mirrors) checkHost(ctx context.Context, host string) error {
	ctx, cancel := context.WithTimeout(ctx, answerWithin)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		addresses = []netip.Addr{{}} // a proxy may know the name, so judge that alone
	}
	for _, address := range addresses {
		if err := m.Guard.Check(host, address); err != nil {
			return err
		}
	}
	return nil
}

// signIn hands git the credentials in files and its environment, and none on a command line.
func (r *remote) signIn(address *url.URL) (err error) {
	write := func(name, content string) string {
		path := filepath.Join(r.private, name)
		// ssh reads no key that has lost its last line break or gained carriage returns.
		err = errors.Join(err, os.WriteFile(path, []byte(strings.TrimSpace(strings.ReplaceAll(content, "\r", ""))+"\n"), 0o600))
		return path
	}
	set := func(name, content string) { r.environment = append(r.environment, name+"="+content) }
	config := "[safe]\ndirectory = *\n" // an allowed folder may be another user's
	if password := strings.TrimSpace(r.Credentials[document.PasswordValue]); password != "" {
		// Naming the host keeps the password from one that it redirects to.
		config += fmt.Sprintf("[credential %q]\nhelper = %q\n", address.Scheme+"://"+address.Host, `!f() { cat "$ROLLCALL_CREDENTIALS"; }; f`)
		username := cmp.Or(strings.TrimSpace(r.Credentials[document.UsernameValue]), address.User.Username(), "git")
		set("ROLLCALL_CREDENTIALS", write("credentials", "username="+username+"\npassword="+password))
	}
	if certificate := r.Credentials[certificateValue]; certificate != "" {
		set("GIT_SSL_CAINFO", write("certificate", certificate))
	}
	knownHosts, checking := r.folder+".known_hosts", "accept-new"
	if pinned := r.Credentials[knownHostsValue]; pinned != "" {
		knownHosts, checking = write("known_hosts", pinned), "yes"
	}
	identity := "none"
	if key := r.Credentials[document.PrivateKeyValue]; key != "" {
		identity = write("key", key)
	}
	set("ROLLCALL_SSH_CONFIG", write("ssh_config", fmt.Sprintf(
		"UserKnownHostsFile %q\nStrictHostKeyChecking %s\nIdentityFile %q\nIdentitiesOnly yes\nBatchMode yes\nLogLevel ERROR", knownHosts, checking, identity)))
	set("GIT_SSH_COMMAND", `ssh -F "$ROLLCALL_SSH_CONFIG"`)
	set("GIT_CONFIG_GLOBAL", write("config", config))
	set("GIT_ALLOW_PROTOCOL", address.Scheme+":https")
	for _, name := range []string{"http_proxy", "https_proxy", "no_proxy", "HTTPS_PROXY", "NO_PROXY"} {
		if setting := os.Getenv(name); setting != "" {
			set(name, setting)
		}
	}
	return err
}

// list returns what the repository's refs point at, by full name.
func (r *remote) list(ctx context.Context) (map[string]string, error) {
	output, err := r.ask(ctx, answerWithin, "ls-remote", "--", r.address)
	refs := map[string]string{}
	for line := range strings.Lines(output) {
		if target, name, found := strings.Cut(strings.TrimSpace(line), "\t"); found {
			refs[name] = target
		}
	}
	return refs, err
}

// ask runs a command that reaches the repository, and words its failure for people.
func (r *remote) ask(ctx context.Context, limit time.Duration, args ...string) (string, error) {
	limited, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("no answer within %s", limit))
	defer cancel()
	output, err := r.git(limited, args...)
	if err == nil || ctx.Err() != nil {
		return output, err
	}
	return "", fault.New(fault.Invalid, "%s cannot be read: %s", r.URL, advise(err.Error()))
}

var elapsed = regexp.MustCompile(` after \d+ ms`)

func advise(complaint string) string {
	mentions := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(complaint, phrase) })
	}
	cause, _, _ := strings.Cut(strings.TrimPrefix(complaint, "fatal: "), "\n")
	if _, rest, found := strings.Cut(cause, "': "); found { // after "unable to access 'URL"
		cause = rest
	}
	cause = elapsed.ReplaceAllString(cause, "") // or the same problem would be news each time
	cause = fmt.Sprintf("%.300s", strings.TrimRight(strings.ToValidUTF8(cause, ""), ".\r"))
	switch {
	case mentions("Host key verification failed"):
		return "its host key is not the one that was pinned; if the change is expected, put the new key in the value knownHosts of git.secret"
	case mentions("Authentication failed", "could not read Username", "could not read Password", "Permission denied (", "error: 403"):
		return "signing in failed; name a Secret in git.secret, with username and password for HTTPS, or privateKey for SSH"
	case mentions("certificate"):
		return cause + "; to trust a private authority, put its certificate in the value caCertificate of git.secret"
	case mentions("PATH"):
		return cause
	default:
		return cause + "; check the address, and that the server can reach it"
	}
}
