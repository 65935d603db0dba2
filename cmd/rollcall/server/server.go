// Package server wires the store, the drivers, the services and the handlers
// into a running server. The commands and the tests all start this one.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/go-chi/chi/v5"
	"golang.org/x/sync/errgroup"

	"rollcall/domain/access"
	"rollcall/domain/fleet"
	"rollcall/store"
)

// shutdownTime is how long requests under way get to finish. Streams are then cut off.
const shutdownTime = 2 * time.Second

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
	config    *Config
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
	s := &Server{store: db, logger: config.Logger, config: &config}
	if err := s.listen(ctx, config); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if err := s.wire(ctx, config); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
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
	group.Go(func() error {
		return s.store.WorkAt(ctx, s.config.sites(), cmp.Or(s.config.MaxRollouts, store.RolloutsAtOnce), s.Fleet.Advance)
	})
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
