package vcsim

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/vim25/types"
)

// Observe has a function called before each of the vCenter's methods, which waits for it.
func (s *Simulator) Observe(observer func(method string)) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.observer = observer
}

func (s *Simulator) observe(method string) {
	s.mutex.Lock()
	observer := s.observer
	s.mutex.Unlock()
	if observer != nil {
		observer(method)
	}
}

// Outage is a way in which a vCenter is away.
type Outage int

// The outages. A vCenter that is Starting has only its proxy running.
const (
	NoOutage Outage = iota
	Cut
	Starting
)

// SetOutage decides what becomes of calls from now on.
func (s *Simulator) SetOutage(outage Outage) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.outage = outage
}

func (s *Simulator) playOutage(w http.ResponseWriter) (answered bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.outage == Cut {
		panic(http.ErrAbortHandler) // which closes the connection
	}
	if s.outage == Starting {
		http.Error(w, "no healthy upstream", http.StatusServiceUnavailable)
	}
	return s.outage != NoOutage
}

// serve runs one task at a time. The simulator reads a datastore without
// its lock, which is a data race while another task adds a disk.
func (s *Simulator) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	if method, err := simulator.UnmarshalBody(types.TypeFunc(), body); err == nil {
		s.observe(method.Name)
		if s.playOutage(w) {
			return
		}
		if strings.HasSuffix(method.Name, "_Task") || method.Name == "MakeDirectory" {
			s.turn.Lock()
			// A task holds the lock of its object from before the answer until it has run.
			defer func() { go s.model.Map().WithLock(new(simulator.Context), method.This, s.turn.Unlock) }()
		}
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	s.Service.ServeSDK(w, r)
}
