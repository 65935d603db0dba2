// Package server wires the store, the drivers, the services and the handlers
// into a running server. The commands and the tests all start this one.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"time"

	"github.com/go-chi/chi/v5"
	"golang.org/x/sync/errgroup"

	"rollcall/domain/access"
	"rollcall/domain/driver/git"
	"rollcall/domain/driver/oidc"
	"rollcall/domain/driver/probe"
	"rollcall/domain/driver/registry"
	"rollcall/domain/driver/simplestreams"
	"rollcall/domain/driver/vsphere"
	"rollcall/domain/driver/webhook"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/outbound"
	"rollcall/handlers"
	"rollcall/handlers/api"
	"rollcall/handlers/edge"
	"rollcall/handlers/ui"
	"rollcall/store"
)

// shutdownTime is how long requests under way get to finish. Streams are then cut off.
const shutdownTime = 2 * time.Second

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
	// GitPaths are the folders in which playbooks may name a repository.
	GitPaths []string
	// Demo makes the pages say that the fleet is a sample.
	Demo   bool
	Logger *slog.Logger

	// Version names the build.
	Version string

	// These are the flags of rollcall serve, which says what each means.
	PublicURL, TLSCertificate, TLSKey string
	TrustedProxies, AllowOutbound     []string
	RateLimit                         int
	Uncontained                       bool
	SandboxFolders                    []string
	KeepLogDays, KeepHistoryDays      int
	OIDC                              oidc.Config
	OIDCGroups                        string

	// Now, ClaimTime and SurveyEvery are those of fleet.Config.
	Now         func() time.Time
	ClaimTime   time.Duration
	SurveyEvery time.Duration
}

// Server is ready to run.
type Server struct {
	Fleet  *fleet.Service
	Access *access.Service

	store     *store.Store
	listener  net.Listener
	secure    bool
	publicURL string
	handler   chi.Router
	logger    *slog.Logger
}

// Open opens the data folder and starts listening. Call Run to serve, and Close when done.
func Open(ctx context.Context, config Config) (*Server, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, config.location(), config.Logger)
	if err != nil {
		return nil, err
	}
	s := &Server{store: db, logger: config.Logger}
	if err := s.listen(ctx, config); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if err := s.wire(ctx, config); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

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
	if s.Access, err = s.newAccess(config); err != nil {
		return err
	}
	s.Fleet = fleet.New(fleet.Config{
		Store:        s.store,
		Keys:         keys,
		Repositories: &git.Mirrors{Folder: filepath.Join(config.Data, "git"), AllowedPaths: config.GitPaths, Guard: guard},
		Runner:       runner,
		Connector:    vsphere.Driver{Guard: guard},
		SurveyEvery:  config.SurveyEvery,
		ImageReader:  simplestreams.New(&http.Client{Transport: guard.Transport()}),
		Prober:       probe.Prober{Dial: guard.DialContext},
		Registry:     registry.Client{Transport: guard.Transport()},
		PublicURL:    config.PublicURL,
		Sender:       webhook.Client{Transport: guard.Transport()},
		Logger:       config.Logger,
		Retention:    config.retention(),
		Now:          config.Now,
		ClaimTime:    config.ClaimTime,
	})
	s.handler = handlers.New(handlers.Config{
		API:     api.Config{Fleet: s.Fleet, Access: s.Access, Logger: config.Logger},
		UI:      ui.Config{Fleet: s.Fleet, Access: s.Access, SessionKey: keys.Derive("session cookies"), Demo: config.Demo, Installation: config.installation(uncontained)},
		Ready:   s.store.Ping,
		Metrics: newMetrics(s.Fleet), Logger: config.Logger, Proxies: proxies, RateLimit: config.RateLimit,
	})
	return s.createAdmin(ctx, config.AdminPassword)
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

// URL returns where the server listens.
func (s *Server) URL() string {
	if s.secure {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// PublicURL returns where people reach the server.
func (s *Server) PublicURL() string { return s.publicURL }

// Routes returns every route that the server has.
func (s *Server) Routes() chi.Routes { return s.handler }

// Run serves, and carries out rollouts, until ctx ends. It returns once Ansible has stopped.
func (s *Server) Run(ctx context.Context) error {
	web := &http.Server{
		Handler:           s.handler,
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(s.logger.Handler(), slog.LevelWarn),
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return s.store.Work(ctx, s.Fleet.Advance) })
	group.Go(func() error {
		s.Fleet.Run(ctx)
		return nil
	})
	group.Go(func() error {
		if err := web.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTime)
		defer cancel()
		if web.Shutdown(grace) != nil {
			return web.Close()
		}
		return nil
	})
	return group.Wait()
}

// Close frees the address and the data folder.
func (s *Server) Close() error {
	_ = s.listener.Close() // Run has closed it, if that was called
	return s.store.Close()
}
