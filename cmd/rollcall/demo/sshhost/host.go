package sshhost

import (
	"bytes"
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/crypto/ssh"
)

// Address is where every host listens.
const Address = "127.0.0.1"

var errRefused = errors.New("wrong key or password")

// Host is one SSH server.
type Host struct {
	Name string
	// Folder is absolute. It is the home and the working folder of commands.
	Folder string
	Port   int

	fleet    *Fleet
	state    string // the folder of its key and port
	stop     func()
	down     atomic.Bool
	password atomic.Pointer[string]
	forwards atomic.Int64
}

// SetDown makes the host hang up on new connections, or accept them again.
func (h *Host) SetDown(down bool) { h.down.Store(down) }

// RequirePassword makes the host accept this password instead of the fleet's key.
func (h *Host) RequirePassword(password string) { h.password.Store(&password) }

// ReplaceKey gives the host another host key, as reinstalling it would.
func (h *Host) ReplaceKey() error {
	_, err := createKey(h.keyPath())
	return err
}

// Key returns the host key, as "type base64".
func (h *Host) Key() (string, error) {
	signer, _, err := loadKey(h.keyPath())
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(ssh.MarshalAuthorizedKey(signer.PublicKey()))), nil
}

// Forwards returns how often the host has served as a jump host.
func (h *Host) Forwards() int { return int(h.forwards.Load()) }

func (h *Host) keyPath() string { return filepath.Join(h.state, "key") }

func (h *Host) start() error {
	if _, err := h.Key(); err != nil {
		return err
	}
	if err := os.MkdirAll(h.Folder, 0o700); err != nil {
		return err
	}
	listener, err := h.listen()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	h.stop = func() {
		cancel()
		listener.Close()
		running.Wait()
	}
	running.Go(func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { h.serve(ctx, connection) })
		}
	})
	return nil
}

// listen takes the port that the host had before, or else a free one.
func (h *Host) listen() (net.Listener, error) {
	path := filepath.Join(h.state, "port")
	port, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		port, err = []byte("0"), nil
	}
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(Address, string(port)))
	if err != nil {
		return nil, fmt.Errorf("%w; stop what is using that port", err)
	}
	h.Port = listener.Addr().(*net.TCPAddr).Port
	if err := os.WriteFile(path, []byte(strconv.Itoa(h.Port)), 0o600); err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

func (h *Host) serve(ctx context.Context, connection net.Conn) {
	var sessions sync.WaitGroup
	defer sessions.Wait()
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { connection.Close() })
	key, _, err := loadKey(h.keyPath())
	if err != nil || h.down.Load() {
		return
	}
	config := h.authentication()
	config.AddHostKey(key)
	_, channels, requests, err := ssh.NewServerConn(connection, config)
	if err != nil {
		return // the client reports why
	}
	go ssh.DiscardRequests(requests)
	for channel := range channels {
		switch channel.ChannelType() {
		case "session":
			sessions.Go(func() { h.session(ctx, channel) })
		case "direct-tcpip":
			sessions.Go(func() { h.forward(channel) })
		default:
			_ = channel.Reject(ssh.UnknownChannelType, "not supported") // fails only if the client has left
		}
	}
}

func (h *Host) authentication() *ssh.ServerConfig {
	verdict := func(accepted bool) (*ssh.Permissions, error) {
		if !accepted {
			return nil, errRefused
		}
		return &ssh.Permissions{}, nil
	}
	if password := h.password.Load(); password != nil {
		return &ssh.ServerConfig{PasswordCallback: func(_ ssh.ConnMetadata, given []byte) (*ssh.Permissions, error) {
			return verdict(subtle.ConstantTimeCompare(given, []byte(*password)) == 1)
		}}
	}
	return &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, given ssh.PublicKey) (*ssh.Permissions, error) {
		return verdict(bytes.Equal(given.Marshal(), h.fleet.clientKey.Marshal()))
	}}
}
