package demo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"rollcall/domain/document"
	"rollcall/domain/driver/vsphere/vcsim"
	"rollcall/domain/fault"
	"rollcall/domain/fleet"
	"rollcall/domain/source"
)

const anyPort = "127.0.0.1:0"

// cloneTime slows the simulator down enough for a person to follow a replacement.
const cloneTime = 1500 * time.Millisecond

// vcenter is the simulated one. Its VMs exist only in memory, so they are kept in a file for the next start.
type vcenter struct {
	*vcsim.Simulator
	file  string
	state vcenterState
	moved bool
	// leisurely is set once the sample fleet is built, which should not take long.
	leisurely atomic.Bool
	changed   chan struct{}
	stop      context.CancelFunc
	stopped   chan struct{}
}

type vcenterState struct {
	// Address is the one in the Cloud document.
	Address string          `json:"address"`
	VMs     []vcsim.SavedVM `json:"vms"`
}

func startVCenter(file string) (*vcenter, error) {
	v := &vcenter{file: file, changed: make(chan struct{}, 1), stopped: make(chan struct{})}
	if saved, err := os.ReadFile(file); err == nil {
		if err := json.Unmarshal(saved, &v.state); err != nil {
			return nil, fmt.Errorf("read %s: %w", file, err)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	ctx := context.Background()
	if err := v.listen(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(v.Restore(ctx, v.state.VMs), v.save(ctx)); err != nil {
		v.Simulator.Close()
		return nil, err
	}
	v.Observe(func(method string) {
		if method == "CloneVM_Task" && v.leisurely.Load() {
			time.Sleep(cloneTime)
		}
		if strings.HasSuffix(method, "_Task") {
			select {
			case v.changed <- struct{}{}:
			default:
			}
		}
	})
	ctx, v.stop = context.WithCancel(ctx)
	go v.keepSaved(ctx)
	return v, nil
}

// listen takes the port of the last start if that is free.
func (v *vcenter) listen(ctx context.Context) error {
	probe, err := net.Listen("tcp", cmp.Or(v.state.Address, anyPort)) // the simulator would panic
	if v.moved = err != nil; v.moved {
		probe, err = net.Listen("tcp", anyPort)
	}
	if err != nil {
		return err
	}
	v.state.Address = probe.Addr().String()
	probe.Close()
	v.Simulator, err = vcsim.Start(ctx, v.state.Address)
	return err
}

// announce corrects the sample Cloud, if it still exists, when the simulator has had to take another port.
func (v *vcenter) announce(ctx context.Context, service *fleet.Service) error {
	if !v.moved {
		return nil
	}
	_, err := service.Apply(ctx, fleet.Rewrite(document.KindCloud.Key("", "simulated"), func(editor *source.Editor) (string, error) {
		return editor.With(v.URL, "spec", "vsphere", "url")
	}))
	if fault.Is(err, fault.NotFound) {
		return nil
	}
	return err
}

// keepSaved saves shortly after each change, so that little is lost if the demo is killed.
func (v *vcenter) keepSaved(ctx context.Context) {
	defer close(v.stopped)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-v.changed:
			time.Sleep(100 * time.Millisecond) // the task is yet to run
		}
		if err := v.save(context.WithoutCancel(ctx)); err != nil {
			slog.Warn("cannot save the simulated vCenter", "error", err)
		}
	}
}

func (v *vcenter) save(ctx context.Context) (err error) {
	if v.state.VMs, err = v.Save(ctx); err != nil {
		return err
	}
	encoded, err := json.Marshal(v.state)
	if err != nil {
		return err
	}
	if err := os.WriteFile(v.file+".new", encoded, 0o600); err != nil {
		return err
	}
	return os.Rename(v.file+".new", v.file)
}

func (v *vcenter) Close() {
	v.stop()
	<-v.stopped
	v.Simulator.Close()
}
