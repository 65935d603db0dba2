package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"rollcall/domain/fault"
	"rollcall/domain/revision"
)

// remote is a mirror with the means to reach its repository.
type remote struct {
	*mirror
	revision.Repository
	address string
	private string // a temporary folder for credentials
}

func (m *Mirrors) connect(ctx context.Context, repository revision.Repository) (*remote, error) {
	return m.connectTo(ctx, repository, repository.URL)
}

// connectTo reaches a repository or one of its submodules, with the repository's mirror and credentials.
func (m *Mirrors) connectTo(ctx context.Context, repository revision.Repository, url string) (*remote, error) {
	r := &remote{mirror: m.mirrorOf(repository), Repository: repository, address: url}
	r.URL = url
	home, errHome := repository.Address()
	address, err := r.Address()
	if err = cmp.Or(errHome, err); err != nil {
		return nil, fault.New(fault.Invalid, "%v", err)
	}
	switch {
	case address.Scheme != "file":
		err = m.checkHost(ctx, address.Hostname())
	case home.Scheme == "file":
		r.address, err = m.allowedPath(address.Path)
	default:
		err = fault.New(fault.Invalid, "a repository on another host cannot name a path on the server; give an address in .gitmodules")
	}
	if err != nil {
		return nil, err
	}
	if err := m.checkVersion(ctx); err != nil {
		return nil, err
	}
	if r.private, err = os.MkdirTemp("", "rollcall-git-"); err != nil {
		return nil, err
	}
	credentials, err := signIn(home, repository.Credentials, r.private, m.knownHostsOf(repository))
	if err := errors.Join(err, os.MkdirAll(m.Folder, 0o700)); err != nil {
		r.close()
		return nil, err
	}
	r.environment = slices.Concat(r.environment, credentials, []string{"GIT_ALLOW_PROTOCOL=" + address.Scheme + ":https"})
	for _, name := range []string{"http_proxy", "https_proxy", "no_proxy", "HTTPS_PROXY", "NO_PROXY"} {
		if setting := os.Getenv(name); setting != "" {
			r.environment = append(r.environment, name+"="+setting)
		}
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
	if r.largestFile > 0 && strings.Contains(err.Error(), "File too large") {
		return "", fault.New(fault.Invalid, "%s is, with its history, larger than the limit of %d MiB; keep what Ansible needs in a repository of its own",
			r.URL, r.largestFile>>20)
	}
	return "", fault.New(fault.Invalid, "%s cannot be read: %s", r.URL, advise(fault.Words(err)))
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
		return "signing in failed; give a key or token that may read it (in the Secret of git.secret: privateKey for SSH, or username and password for HTTPS)"
	case mentions("certificate"):
		return cause + "; to trust a private authority, put its certificate in the value caCertificate of git.secret"
	case mentions("PATH"):
		return cause
	default:
		return cause + "; check the address, and that the server can reach it"
	}
}
