package rollout

import "slices"

// History is what a node set's rollouts have come to.
type History struct {
	// Line is the good line: the distinct revisions that have reached the whole set, oldest first.
	Line []Milestone
	// Beyond are the rollouts since its end that may have left machines at another revision.
	Beyond []*Rollout
	// RolledBack holds from a rollback until the next rollout of the saved revision.
	RolledBack bool
	// Trial is the last that succeeded on only some machines, and Scaling the last that brought a pool to a count. Either may be nil.
	Trial, Scaling *Rollout
	// Resizing is a scaling that began and did not succeed, until another or a rollout has settled the count.
	Resizing *Rollout
}

// Milestone is one revision of the good line.
type Milestone struct {
	// First brought it to the whole set.
	First *Rollout
	// Last shipped it most recently, perhaps with newer secret values or another count of VMs.
	Last *Rollout
	// Saved is the version of the latest rollout that found the documents compiling to it.
	Saved int
	// resized is its digest with the count of a scaling that has not succeeded.
	resized string
}

// Replay works out the history of rollouts, given oldest first, without jobs and with their digests.
func Replay(rollouts []*Rollout) History {
	var h History
	digests := make(map[int]string, len(rollouts))
	for _, r := range rollouts {
		digests[r.Version] = r.Digest
		if !r.Begun() && r.Phase != Succeeded {
			continue
		}
		switch r.Kind() {
		case KindRollout:
			h.addRollout(r)
		case KindRollback:
			h.addRollback(r, digests[r.Rollback.ToVersion])
		case KindScale:
			h.addScaling(r)
		default: // the others ship what machines have already
		}
	}
	return h
}

// End returns the end of the good line, or nil.
func (h *History) End() *Milestone {
	if len(h.Line) == 0 {
		return nil
	}
	return &h.Line[len(h.Line)-1]
}

func (h *History) addRollout(r *Rollout) {
	h.RolledBack = false
	end := h.End()
	repeats := end != nil && (end.Last.Digest == r.Digest || end.resized == r.Digest)
	switch {
	case !r.Good():
		if r.Phase == Succeeded && r.Count(StateDone) > 0 {
			h.Trial = r
		}
		if !repeats {
			h.Beyond = append(h.Beyond, r)
		}
		return
	case repeats:
		if end.Last.Digest != r.Digest { // it has finished a scaling
			h.Scaling = r
		}
		end.Last, end.Saved, end.resized = r, r.Version, ""
	case end != nil && r.Count() == 0 && len(h.Beyond) == 0: // to the machines, it is the same
		h.Line = h.Line[:len(h.Line)-1]
		if before := h.End(); before != nil && before.Last.Digest == r.Digest {
			before.Last, before.Saved = r, r.Version
			break
		}
		fallthrough
	default:
		h.Line = append(h.Line, Milestone{First: r, Last: r, Saved: r.Version})
	}
	h.Beyond, h.Resizing = nil, nil
}

// addRollback takes off what it went back over even if it fails, so that the next one does not go forward again.
func (h *History) addRollback(r *Rollout, target string) {
	h.RolledBack = true
	h.Line = slices.DeleteFunc(h.Line, func(m Milestone) bool { return m.First.Version > r.Rollback.ToVersion })
	if r.Phase != Succeeded {
		h.Beyond = append(h.Beyond, r)
		return
	}
	h.Beyond = nil
	if r.Count(StateDone) < r.Count() {
		h.Beyond = []*Rollout{r}
	}
	if end := h.End(); end != nil && slices.Contains([]string{end.First.Digest, end.Last.Digest}, target) {
		end.Last = r
	} else {
		h.Line = append(h.Line, Milestone{First: r, Last: r, Saved: r.Rollback.ToVersion})
	}
}

func (h *History) addScaling(r *Rollout) {
	end := h.End()
	if r.Phase != Succeeded {
		h.Resizing = r
		if end != nil {
			end.resized = r.Digest
		}
		return
	}
	h.Scaling, h.Resizing = r, nil
	if end != nil {
		end.Last, end.resized = r, ""
	} else if h.Trial == nil { // it has built the pool, and later repairs must build the same
		h.Line = []Milestone{{First: r, Last: r, Saved: r.Version}}
	}
}

// SourceOf is the table of what each action ships. scheduled matters only to a job.
func (h *History) SourceOf(kind Kind, job *Job, scheduled bool) Source {
	switch kind {
	case KindRetry:
		return ShipsOwn
	case KindRollback:
		return ShipsEarlier
	case KindCorrection:
		return ShipsLive
	case KindScale, KindReplace, KindRepair:
		return ShipsGood
	case KindJob:
		if !job.Probe && (h.RolledBack || scheduled && job.Inspects()) {
			return ShipsLive
		}
		return ShipsSaved
	default:
		return ShipsSaved
	}
}

// WayBack returns where a rollback without a target goes, or nil. strayed says that a machine has moved past the end of the good line.
func (h *History) WayBack(strayed bool) *Rollout {
	i := len(h.Line) - 2
	if strayed {
		i++
	}
	if i < 0 {
		return nil
	}
	return h.Line[i].First
}
