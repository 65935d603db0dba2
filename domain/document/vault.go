package document

import (
	"cmp"
	"crypto/x509"
	"io/fs"
	"net/url"
	"strings"
	"time"
	"unicode"

	"rollcall/domain/fault"
	"rollcall/domain/source"
)

const defaultVaultInterval = time.Minute

// SecretSource is where a Secret's values are kept, if not in Rollcall.
type SecretSource struct {
	Vault Vault `json:"vault"`
}

// Vault is a secret in version 2 of HashiCorp Vault's key-value engine.
type Vault struct {
	URL       string `json:"url"`
	Namespace string `json:"namespace,omitempty"`
	// Mount is where the engine is mounted. By default it is secret.
	Mount string `json:"mount,omitempty"`
	Path  string `json:"path"`
	// Credentials names a Secret with token, or with roleID and secretID.
	Credentials string `json:"credentials"`
	// AppRoleMount is where that way of signing in is mounted. By default it is approle.
	AppRoleMount string `json:"appRoleMount,omitempty"`
	// CABundle is PEM certificates to trust instead of the system's.
	CABundle string   `json:"caBundle,omitempty"`
	Every    Duration `json:"every,omitzero"`
}

// Settled returns it with its defaults, and without slashes around its paths.
func (v Vault) Settled() Vault {
	trim := func(path string) string { return strings.Trim(path, "/") }
	v.URL, v.Namespace, v.Path = strings.TrimSuffix(v.URL, "/"), trim(v.Namespace), trim(v.Path)
	v.Mount, v.AppRoleMount = cmp.Or(trim(v.Mount), "secret"), cmp.Or(trim(v.AppRoleMount), "approle")
	return v
}

// IsPlaceholder reports whether the address is one that examples use, and no Vault has.
func (v Vault) IsPlaceholder() bool {
	address, err := url.Parse(v.URL)
	return err == nil && exampleHost.MatchString(address.Hostname())
}

func (v Vault) feed() Feed {
	question := v.Settled()
	question.Every = Duration{}
	return newFeed(question, question.URL, v.Every.Or(defaultVaultInterval), v.Credentials)
}

func (v Vault) validate(at source.Place, report *fault.Report) {
	v = v.Settled()
	address, err := url.Parse(v.URL)
	if err != nil || address.Scheme != "https" && address.Scheme != "http" || address.Host == "" || address.User != nil || address.RawQuery != "" {
		report.Errorf(at.Field("url"), "write Vault's address as https://HOST:PORT, and put what signs in to it in a Secret")
	}
	checkPath := func(field, path, example string) {
		if !fs.ValidPath(path) || path == "." || strings.ContainsFunc(path, unicode.IsControl) {
			report.Errorf(at.Field(field), "give a path such as %s", example)
		}
	}
	checkPath("namespace", cmp.Or(v.Namespace, "root"), "admin/shop")
	checkPath("mount", v.Mount, "secret")
	checkPath("path", v.Path, "shop/db")
	checkPath("appRoleMount", v.AppRoleMount, "approle")
	checkName(v.Credentials, checkSimpleName, at.Field("credentials"), report)
	if v.CABundle != "" && !x509.NewCertPool().AppendCertsFromPEM([]byte(v.CABundle)) {
		report.Errorf(at.Field("caBundle"), "there is no certificate here; paste it in PEM form, from -----BEGIN CERTIFICATE-----")
	}
	checkInterval(v.Every, at.Field("every"), report)
}

// References returns the Secret with which this one signs in to Vault.
func (s *Secret) References(Key) References {
	if s.From == nil {
		return References{}
	}
	return References{KindSecret.Key("", s.From.Vault.Credentials): true}
}

// WithValues returns a Secret from Vault with the values that Vault gave, in place of any that it was written with.
func (d *Document) WithValues(values source.Ordered[string], report *fault.Report) *Document {
	spec, filled := &Secret{From: d.Spec.(*Secret).From, Values: values}, *d
	filled.Spec = spec
	spec.checkNames(d.At("spec"), report)
	return &filled
}
