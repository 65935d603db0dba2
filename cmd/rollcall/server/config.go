package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"rollcall/domain/access"
	"rollcall/domain/driver/ansible"
	"rollcall/domain/driver/oidc"
	"rollcall/domain/fleet"
	"rollcall/handlers/ui"
	"rollcall/store"
	"rollcall/web"
)

const day = 24 * time.Hour

func (c Config) location() store.Location { return store.Location{Folder: c.Data, URL: c.Database} }

// check refuses settings that are wrong by themselves, before anything is opened.
func (c Config) check() error {
	const longestKept = 36500
	public, err := url.Parse(c.PublicURL)
	switch {
	case c.PublicURL != "" && (err != nil || public.Scheme != "http" && public.Scheme != "https" || public.Host == "" || strings.Trim(public.RequestURI(), "/") != ""):
		return errors.New("--public-url is a scheme and a host, such as https://rollcall.example.test")
	case (c.TLSCertificate == "") != (c.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together; give both")
	case c.OIDC.Issuer != "" && (c.OIDC.ClientID == "" || c.OIDCGroups == ""):
		return errors.New("single sign-on also needs --oidc-client-id, and --oidc-groups to give people their roles")
	case min(c.KeepLogDays, c.KeepHistoryDays, c.RateLimit) < 0 || max(c.KeepLogDays, c.KeepHistoryDays) > longestKept:
		return errors.New("--keep-logs, --keep-history and --rate-limit cannot be negative, nor the days above 36500; use 0 for no limit")
	case c.ClaimTime < 0 || c.ClaimTime > time.Minute:
		return errors.New("--takeover-after is at most 1m")
	}
	return nil
}

func (c Config) retention() fleet.Retention {
	return fleet.Retention{Logs: time.Duration(c.KeepLogDays) * day, History: time.Duration(c.KeepHistoryDays) * day}
}

func (s *Server) listen(ctx context.Context, config Config) (err error) {
	var certificate tls.Certificate
	if s.secure = config.TLSCertificate != ""; s.secure {
		if certificate, err = tls.LoadX509KeyPair(config.TLSCertificate, config.TLSKey); err != nil {
			return fmt.Errorf("read --tls-cert and --tls-key: %w", err)
		}
	}
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", config.Listen); err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	if s.secure {
		// HTTP/2 spares live pages the browser's limit of six connections.
		s.listener = tls.NewListener(s.listener, &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}})
	}
	s.publicURL = strings.TrimSuffix(cmp.Or(config.PublicURL, s.URL()), "/")
	return nil
}

func (s *Server) newAccess(config Config) (*access.Service, error) {
	groups, err := access.ParseGroupGrants(config.OIDCGroups)
	if err != nil {
		return nil, fmt.Errorf("--oidc-groups: %w", err)
	}
	accounts := access.Config{Store: s.store, AdminToken: config.AdminToken, Groups: groups}
	if config.OIDC.Issuer != "" {
		config.OIDC.RedirectURL = s.publicURL + ui.CallbackPath
		accounts.Provider = oidc.New(config.OIDC)
	}
	return access.NewService(accounts), nil
}

// newRunner returns a runner, and why its runs are not contained, or "".
func newRunner(ctx context.Context, config Config) (_ *ansible.Runner, uncontained string, _ error) {
	paths := append([]string{config.Data}, config.SandboxFolders...)
	for i, path := range paths {
		absolute, err := filepath.Abs(path)
		if err == nil {
			_, err = os.Stat(absolute)
		}
		if paths[i] = absolute; err != nil { // which must not pass for a sandbox that cannot work here
			return nil, "", fmt.Errorf("--sandbox-share: %w", err)
		}
	}
	runner, err := ansible.New(filepath.Join(paths[0], nodeSetsFolder))
	if err != nil || config.Uncontained {
		return runner, "the server was started with --no-sandbox", err
	}
	if err := runner.Contain(ctx, paths[0], paths[1:]); err != nil {
		config.Logger.WarnContext(ctx, "Ansible is not contained, so playbooks can read the database and its key", "cause", err)
		return runner, err.Error(), nil
	}
	return runner, "", nil
}

// installation is what the admin's page says of the server.
func (c Config) installation(uncontained string) web.Installation {
	return web.Installation{
		Version: c.Version, SharedDatabase: c.Database != "", Uncontained: uncontained, SandboxFolders: c.SandboxFolders,
		TLS: c.TLSCertificate != "", Proxies: c.TrustedProxies, Issuer: c.OIDC.Issuer, AllowOutbound: c.AllowOutbound,
		KeepLogDays: c.KeepLogDays, KeepHistoryDays: c.KeepHistoryDays,
	}
}
