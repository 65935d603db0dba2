package server

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/driver/ansible"
	"rollcall/domain/driver/git"
	"rollcall/domain/driver/libvirt"
	"rollcall/domain/driver/oidc"
	"rollcall/domain/driver/probe"
	"rollcall/domain/driver/registry"
	"rollcall/domain/driver/simplestreams"
	"rollcall/domain/driver/smtp"
	"rollcall/domain/driver/vault"
	"rollcall/domain/driver/vsphere"
	"rollcall/domain/driver/webhook"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/notification"
	"rollcall/domain/outbound"
	"rollcall/domain/pool"
	"rollcall/handlers"
	"rollcall/handlers/api"
	"rollcall/handlers/edge"
	"rollcall/handlers/ui"
)

func (s *Server) wire(ctx context.Context, config Config) error {
	keys, err := unlock(ctx, s.store, config)
	if err != nil {
		return err
	}
	runner, uncontained, err := newRunner(ctx, config)
	if err != nil {
		return err
	}
	guard, err := outbound.Allowing(config.AllowOutbound)
	if err != nil {
		return err
	}
	proxies, err := edge.ParseProxies(config.TrustedProxies)
	if err != nil {
		return err
	}
	s.Access, err = s.newAccess(config)
	if err != nil {
		return err
	}
	mirrors := &git.Mirrors{Folder: filepath.Join(config.Data, "git"), AllowedPaths: config.GitPaths, Guard: guard}
	mailer, err := newMailer(config.SMTP)
	if err != nil {
		return err
	}
	s.Fleet = fleet.New(fleet.Config{
		Store:        s.store,
		Keys:         keys,
		Repositories: mirrors,
		Trees:        mirrors,
		Directory:    access.Directory{Store: s.store, HasAdminToken: config.AdminToken != ""},
		Runner:       runner,
		Connector:    drivers(guard),
		SurveyEvery:  config.SurveyEvery,
		ImageReader:  confinedImages{simplestreams.New(&http.Client{Transport: guard.Transport()}), config.ImagePaths},
		Prober:       probe.Prober{Dial: guard.DialContext},
		Registry:     registry.Client{Transport: guard.Transport()},
		PublicURL:    config.PublicURL,
		Sender:       webhook.Client{Transport: guard.Transport()},
		Discoverer:   runner,
		Vaults:       vault.Reader{Guard: guard},
		Mailer:       mailer,
		Logger:       config.Logger,
		Retention:    config.retention(),
		Now:          config.Now,
		ClaimTime:    config.ClaimTime,
		Sites:        config.sites(),
	})
	if err := s.scrub(ctx); err != nil {
		return err
	}
	s.handler = handlers.New(handlers.Config{
		API: api.Config{Fleet: s.Fleet, Access: s.Access, Logger: config.Logger},
		UI: ui.Config{
			Fleet: s.Fleet, Access: s.Access, SessionKey: keys.Derive("session cookies"),
			Demo: config.Demo, Installation: config.installation(uncontained),
		},
		Ready:   s.store.Ping,
		Metrics: newMetrics(s.Fleet), Logger: config.Logger, Proxies: proxies, RateLimit: config.RateLimit,
	})
	return s.createAdmin(ctx, config.AdminPassword)
}

// drivers has a line for each provider.
func drivers(guard outbound.Guard) pool.Connectors {
	return pool.Connectors{
		document.ProviderVSphere: vsphere.Driver{Guard: guard},
		document.ProviderLibvirt: libvirt.Driver{Guard: guard},
	}
}

// scrub comes before any request is served, so that none can read what it has yet to mask.
func (s *Server) scrub(ctx context.Context) error {
	scrubbed, err := s.Fleet.Scrub(ctx)
	if err != nil || !scrubbed {
		return err
	}
	if err := s.store.Compact(ctx); err != nil {
		s.logger.WarnContext(ctx, "the database file may still hold earlier secrets in its free space; back it up and restore it", "error", err)
	}
	return nil
}

func (s *Server) newAccess(config Config) (*access.Service, error) {
	groups, err := access.ParseGroupGrants(config.OIDCGroups)
	if err != nil {
		return nil, fmt.Errorf("--oidc-groups: %w", err)
	}
	accounts := access.Config{Store: s.store, AdminToken: config.AdminToken, Groups: groups, PublicURL: s.publicURL}
	if config.OIDC.Issuer != "" {
		config.OIDC.RedirectURL = s.publicURL + ui.CallbackPath
		accounts.Provider = oidc.New(config.OIDC)
	}
	return access.NewService(accounts), nil
}

// newMailer returns nil without a server.
func newMailer(config smtp.Config) (notification.Mailer, error) {
	if config.Server == "" {
		return nil, nil
	}
	return smtp.New(config)
}

// newRunner returns a runner, and why its runs are not contained, or "".
func newRunner(ctx context.Context, config Config) (_ *ansible.Runner, uncontained string, _ error) {
	paths := append([]string{config.Data}, config.SandboxFolders...)
	for i, path := range paths {
		absolute, err := filepath.Abs(path)
		if err == nil {
			_, err = os.Stat(absolute)
		}
		paths[i] = absolute
		if err != nil { // which must not pass for a sandbox that cannot work here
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

func (s *Server) createAdmin(ctx context.Context, password string) error {
	code, err := s.Access.SetupCode(ctx)
	if code == "" || password == "" {
		return err
	}
	// It is forbidden if another server has just done the same.
	if err := s.Access.Setup(ctx, code, access.AdminName, password); err != nil && !fault.Is(err, fault.Forbidden) {
		return fmt.Errorf("ROLLCALL_ADMIN_PASSWORD: %w", err)
	}
	return nil
}
