package ansible

import (
	"io"
	"os"
	"strings"

	"rollcall/domain/rollout"
)

// pins is the known_hosts file of a run. Its entries name machines, not
// addresses, so a key stays with a machine that moves.
type pins struct {
	path     string
	known    string            // the file's first content
	read     int64             // how much of the file has been looked at
	unpinned map[string]string // machines by alias
}

// aliasOf returns a name for a machine that ssh reads as no pattern.
func aliasOf(machine string) string { return shortHash(machine) }

func newPins(path string, logins map[string]rollout.Login) *pins {
	p := &pins{path: path, unpinned: map[string]string{}}
	var known strings.Builder
	for machine, login := range logins {
		if login.HostKey == "" {
			p.unpinned[aliasOf(machine)] = machine
		} else {
			known.WriteString(aliasOf(machine) + " " + login.HostKey + "\n")
		}
	}
	p.known, p.read = known.String(), int64(known.Len())
	return p
}

// reportNew reports the keys that ssh has added since the last call.
func (p *pins) reportNew(report func(rollout.Event)) {
	file, err := os.Open(p.path)
	if err != nil {
		return // the run is over, and its folder gone
	}
	defer file.Close()
	added, _ := io.ReadAll(io.NewSectionReader(file, p.read, 1<<30)) // what is missed is read next time
	for line := range strings.Lines(string(added)) {
		if !strings.HasSuffix(line, "\n") {
			return
		}
		p.read += int64(len(line))
		alias, key, _ := strings.Cut(strings.TrimSpace(line), " ")
		if machine, found := p.unpinned[alias]; found {
			delete(p.unpinned, alias)
			report(rollout.Event{Type: rollout.EventHostKey, Machine: machine, Text: key})
		}
	}
}

// explain replaces ssh's advice on a changed key, which names a file that is about to go.
func explain(event rollout.Event) rollout.Event {
	if event.Status == rollout.StatusUnreachable && strings.Contains(event.Text, "Host key verification failed") {
		event.Text = "The host key has changed since it was pinned, so nothing was run. If the machine was reinstalled, " +
			"forget its host key on its page and retry. If not, something else may be answering at its address."
	}
	return event
}
