package document

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

var (
	// scpAddress is Git's short form for SSH: git@host:path.
	scpAddress = regexp.MustCompile(`^(?:(\w[-\w.]*)@)?(\w[-\w.]*):([^:].*)$`)
	// exampleHost matches the names that RFC 2606 sets aside, but for the rest of .test, which labs use.
	exampleHost = regexp.MustCompile(`(?i)(^|\.)(example\.(com|net|org|test)|example|invalid)\.?$`)
	gitRef      = regexp.MustCompile(`^[^-\s~^:?*\[\\][^\s~^:?*\[\\]*$`)
)

// Git is a repository that playbooks are kept in.
type Git struct {
	URL string `json:"url"`
	// Ref is a branch, a tag or a commit. By default it is the repository's default branch.
	Ref string `json:"ref,omitempty"`
	// Secret names a Secret with username and password, or with privateKey.
	Secret string `json:"secret,omitempty"`
	// SkipVarsFolders leaves out the group_vars and host_vars beside the playbook.
	SkipVarsFolders bool `json:"skipVarsFolders,omitempty"`
	// SkipSubmodules leaves the folders of submodules empty.
	SkipSubmodules bool `json:"skipSubmodules,omitempty"`
}

// Address returns the repository's URL in full: the scheme is https, http, ssh or file.
func (g *Git) Address() (*url.URL, error) {
	if strings.ContainsFunc(g.URL, unicode.IsControl) {
		return nil, errors.New("write the address on one line")
	}
	if filepath.IsAbs(g.URL) {
		return &url.URL{Scheme: "file", Path: g.URL}, nil
	}
	if parts := scpAddress.FindStringSubmatch(g.URL); parts != nil && !strings.Contains(g.URL, "://") {
		return &url.URL{Scheme: "ssh", User: url.User(parts[1]), Host: parts[2], Path: parts[3]}, nil
	}
	address, err := url.Parse(g.URL)
	if err != nil || !slices.Contains([]string{"https", "http", "ssh", "file"}, address.Scheme) ||
		(address.Host == "") != (address.Scheme == "file") || strings.HasPrefix(address.Host, "-") {
		return nil, errors.New("write https://HOST/PATH, ssh://USER@HOST/PATH, USER@HOST:PATH, or an absolute path on the server")
	}
	if _, hasPassword := address.User.Password(); hasPassword {
		return nil, errors.New("everyone who reads this document would see the password; put it in a Secret, and name that in git.secret")
	}
	return address, nil
}

// IsPlaceholder reports whether the address is one that examples use, and no repository has.
func (g *Git) IsPlaceholder() bool {
	address, err := g.Address()
	return err == nil && exampleHost.MatchString(address.Hostname())
}

// SourceKey identifies what is read from Git for the playbook. It is "" for another kind of playbook.
func (p *Playbook) SourceKey() string {
	if p.Git == nil {
		return ""
	}
	identity := fmt.Appendf(nil, "%q %q %q %q %t", p.Git.URL, p.Git.Ref, p.Path, p.Watch, p.Git.SkipVarsFolders)
	if p.Git.SkipSubmodules {
		identity = append(identity, " without submodules"...)
	}
	sum := sha256.Sum256(identity)
	return hex.EncodeToString(sum[:16])
}

func (p *Playbook) validateGit(at source.Place, report *fault.Report) {
	Branch{URL: p.Git.URL, Ref: p.Git.Ref}.validate(at.Field("git"), report)
	if !filepath.IsLocal(p.Path) || strings.ContainsFunc(p.Path, unicode.IsControl) {
		report.Errorf(at.Field("path"), "give the playbook's path from the root of the repository, such as site.yml")
	}
	for i, pattern := range p.Watch {
		if _, err := path.Match(pattern, ""); err != nil || !filepath.IsLocal(pattern) {
			report.Errorf(at.Field("watch").Index(i), "give a file, a folder or a pattern from the root of the repository, such as roles/web")
		}
	}
}
