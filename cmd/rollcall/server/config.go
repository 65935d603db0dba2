package server

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/driver/oidc"
	"rollcall/domain/driver/smtp"
	"rollcall/domain/fleet"
	"rollcall/store"
	"rollcall/web"
)

const day = 24 * time.Hour

// Config is a server's settings.
type Config struct {
	// Data is the folder of the database, the key file and each node set's inventory_dir.
	Data string
	// Database is the URL of a PostgreSQL database, or empty for SQLite.
	Database string
	Listen   string
	// Key is the encryption key in base64. If it is empty, the key file is used.
	Key string
	// AdminToken is accepted as an admin's API token. AdminPassword creates the user admin if there is none.
	AdminToken, AdminPassword string
	// GitPaths are the folders in which playbooks may name a repository, and ImagePaths those in which clouds may name an image source.
	GitPaths, ImagePaths []string
	// Demo makes the pages say that the fleet is a sample.
	Demo   bool
	Logger *slog.Logger

	// Version names the build.
	Version string

	// These are the flags of rollcall serve, which says what each means.
	PublicURL, TLSCertificate, TLSKey string
	Runs                              []string
	MaxRollouts                       int
	TrustedProxies, AllowOutbound     []string
	RateLimit                         int
	Uncontained                       bool
	SandboxFolders                    []string
	KeepLogDays, KeepHistoryDays      int
	OIDC                              oidc.Config
	OIDCGroups                        string
	SMTP                              smtp.Config

	// Now, ClaimTime and SurveyEvery are those of fleet.Config.
	Now         func() time.Time
	ClaimTime   time.Duration
	SurveyEvery time.Duration
}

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
	case c.SMTP.Server != "" && c.PublicURL == "":
		return errors.New("mail also needs --public-url, for its links")
	case min(c.KeepLogDays, c.KeepHistoryDays, c.RateLimit) < 0 || max(c.KeepLogDays, c.KeepHistoryDays) > longestKept:
		return errors.New("--keep-logs, --keep-history and --rate-limit cannot be negative, nor the days above 36500; use 0 for no limit")
	case c.ClaimTime < 0 || c.ClaimTime > time.Minute:
		return errors.New("--takeover-after is at most 1m")
	}
	for _, site := range c.sites() {
		if err := document.CheckSiteName(site); err != nil {
			return fmt.Errorf("--runs cannot have %q: %w", site, err)
		}
	}
	return nil
}

// sites are those whose rollouts the server takes. On SQLite there is no other server to take those of the default site.
func (c Config) sites() (sites []string) {
	for _, site := range c.Runs {
		sites = append(sites, strings.TrimSpace(site))
	}
	if len(sites) == 0 || c.Database == "" {
		sites = append(sites, document.DefaultSite)
	}
	return slices.Compact(slices.Sorted(slices.Values(sites)))
}

func (c Config) retention() fleet.Retention {
	return fleet.Retention{Logs: time.Duration(c.KeepLogDays) * day, History: time.Duration(c.KeepHistoryDays) * day}
}

// installation is what the admin's page says of the server.
func (c Config) installation(uncontained string) web.Installation {
	return web.Installation{
		Version: c.Version, SharedDatabase: c.Database != "", Uncontained: uncontained, SandboxFolders: c.SandboxFolders,
		TLS: c.TLSCertificate != "", Proxies: c.TrustedProxies, Issuer: c.OIDC.Issuer, AllowOutbound: c.AllowOutbound,
		MailServer: c.SMTP.Server, KeepLogDays: c.KeepLogDays, KeepHistoryDays: c.KeepHistoryDays,
	}
}
