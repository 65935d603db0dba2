// Package demo gives a server a sample fleet, whose hosts run inside this process.
//
// Each file in fleet/ is documents, applied once for a data folder, in the order
// of the names. The files are Go templates between [[ and ]]; see Demo.functions.
package demo

import (
	"bytes"
	"context"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"sync"
	"text/template"
	"time"

	"rollcall/cmd/rollcall/demo/sshhost"
	"rollcall/domain/access"
	"rollcall/domain/dialect"
	"rollcall/domain/document"
	"rollcall/domain/fleet"
	"rollcall/domain/paging"
	"rollcall/domain/source"
)

// firstRolloutsWithin bounds the first start. What is unfinished then goes on while the server runs.
const firstRolloutsWithin = 8 * time.Second

//go:embed fleet/*.yaml
var samples embed.FS

// Demo is the sample fleet of one data folder.
type Demo struct {
	folder  string
	hosts   *sshhost.Fleet
	vcenter *vcenter
	// unapplied are the sample files that the server has not had yet.
	unapplied []source.File
	rollOut   []string
	// baselines has the node set that starts out up to date once a sample file is applied, by that file.
	baselines map[string]string

	rollouts     sync.WaitGroup
	stopRollouts context.CancelFunc
}

// folderName is that of the demo's own folder, within the data folder.
const folderName = "demo"

// Start starts the hosts, with the keys and ports that they had before.
func Start(data string) (*Demo, error) {
	folder, err := filepath.Abs(filepath.Join(data, folderName))
	if err != nil {
		return nil, err
	}
	d := &Demo{folder: folder, baselines: map[string]string{}, stopRollouts: func() {}}
	if d.hosts, err = sshhost.Start(d.HostsFolder()); err != nil {
		return nil, err
	}
	if d.vcenter, err = startVCenter(filepath.Join(folder, "vcenter.json")); err != nil {
		d.hosts.Close()
		return nil, err
	}
	names, _ := fs.Glob(samples, "fleet/*.yaml") // the pattern is well formed
	for _, name := range names {
		if err := d.expand(name); err != nil {
			d.Close()
			return nil, err
		}
	}
	return d, nil
}

// HostsFolder returns the folder in which each host has its own.
func (d *Demo) HostsFolder() string { return filepath.Join(d.folder, "hosts") }

// Close stops the first rollouts, the hosts and the simulated vCenter.
func (d *Demo) Close() {
	d.stopRollouts()
	d.rollouts.Wait()
	d.hosts.Close()
	d.vcenter.Close()
}

// functions are what sample files can call. They are called at every start.
func (d *Demo) functions(file string, isNew bool) template.FuncMap {
	return template.FuncMap{
		// port starts a host, and returns its port on 127.0.0.1.
		"port": func(name string) (int, error) {
			host, err := d.hosts.Add(name)
			if err != nil {
				return 0, err
			}
			return host.Port, nil
		},
		"hostsFolder": func(name string) string { return strconv.Quote(filepath.Join(d.HostsFolder(), name)) },
		"privateKey":  func() string { return strconv.Quote(d.hosts.PrivateKey) },
		"password":    func() string { return strconv.Quote(rand.Text()) },
		"mirror":      d.writeMirror,
		"vcenter":     func() *vcenter { return d.vcenter },
		"proxy":       func(name, permitRootLogin string) (int, error) { return d.startProxy(name, permitRootLogin, isNew) },
		// baseline has a node set start out up to date, without a history.
		"baseline": func(set string) string {
			d.baselines[file] = set
			return set
		},
		// rollOut has a node set start out up to date, with a history.
		"rollOut": func(set string) string {
			if isNew {
				d.rollOut = append(d.rollOut, set)
			}
			return set
		},
	}
}

func (d *Demo) expand(name string) error {
	_, err := os.Stat(d.marker(name))
	isNew := errors.Is(err, fs.ErrNotExist)
	parsed, err := template.New(path.Base(name)).Delims("[[", "]]").Funcs(d.functions(path.Base(name), isNew)).ParseFS(samples, name)
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := parsed.Execute(&text, nil); err != nil {
		return err
	}
	if isNew {
		d.unapplied = append(d.unapplied, source.File{Name: path.Base(name), Content: text.Bytes()})
	}
	return nil
}

// marker is the file that says a sample was applied, so that a restart undoes nobody's edits.
func (d *Demo) marker(sample string) string {
	return filepath.Join(d.folder, "applied", path.Base(sample))
}

// IsNew reports whether Populate has anything to do.
func (d *Demo) IsNew() bool { return len(d.unapplied) > 0 }

// Populate applies the samples that the server has not had yet, and rolls out those that ask for it.
func (d *Demo) Populate(ctx context.Context, service *fleet.Service) error {
	ctx = access.WithActor(ctx, access.Actor{Name: fleet.SystemName, Role: access.Admin})
	if err := d.adopt(ctx, service); err != nil {
		return err
	}
	defer d.vcenter.leisurely.Store(true)
	if err := d.vcenter.announce(ctx, service); err != nil {
		return err
	}
	for _, file := range d.unapplied {
		if _, err := service.Apply(ctx, fleet.Import([]source.File{file}, dialect.Options{})); err != nil {
			return fmt.Errorf("apply the sample fleet: %w", err)
		}
		if set := d.baselines[file.Name]; set != "" {
			if _, err := service.Baseline(ctx, document.KindNodeSet.Key("", set)); err != nil {
				return fmt.Errorf("record the baseline of %s: %w", set, err)
			}
		}
		if err := os.WriteFile(d.marker(file.Name), nil, 0o600); err != nil {
			return err
		}
	}
	if service.RunnerProblem() != nil {
		return nil // the server says what to install
	}
	return d.startRollouts(ctx, service)
}

// startRollouts waits a while for the first rollouts, and leaves slower ones running.
func (d *Demo) startRollouts(ctx context.Context, service *fleet.Service) error {
	ctx, d.stopRollouts = context.WithCancel(ctx)
	for _, name := range d.rollOut {
		set := document.KindNodeSet.Key("", name)
		if _, err := service.Instantiate(ctx, set, fleet.Request{Latest: true, Force: true}); err != nil {
			return fmt.Errorf("roll out %s: %w", set, err)
		}
		d.rollouts.Go(func() {
			if err := service.Advance(ctx, set); err != nil {
				slog.WarnContext(ctx, "a first rollout is left to the server", "nodeSet", name, "error", err)
			}
		})
	}
	ended := make(chan struct{})
	go func() {
		d.rollouts.Wait()
		close(ended)
	}()
	select {
	case <-ended:
	case <-time.After(firstRolloutsWithin):
	}
	return nil
}

// adopt refuses the data of a real server, whose documents the samples could replace.
func (d *Demo) adopt(ctx context.Context, service *fleet.Service) error {
	markers := filepath.Join(d.folder, "applied")
	if _, err := os.Stat(markers); err == nil {
		return nil
	}
	for _, kind := range document.Kinds() {
		if saved, err := service.Catalogue(ctx, kind, "", paging.Request{Limit: 1}); err != nil {
			return err
		} else if saved.Total > 0 {
			return errors.New("this server has documents of its own, which the demo could replace; choose an empty folder with --data")
		}
	}
	return os.Mkdir(markers, 0o700)
}
