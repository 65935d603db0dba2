package ansible

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"

	"rollcall/domain/rollout"
)

// pins is the known_hosts file of a run. A machine's entry has its name and not
// its address, so that a key stays with a machine that moves.
type pins struct {
	path string
	read int64 // how much of the file has been looked at
}

// aliasOf returns a name for a machine that ssh reads as no pattern. rollcall_facts.py makes the same.
func aliasOf(machine string) string { return shortHash(machine) }

func (w *workspace) addPins() {
	var known strings.Builder
	for machine, login := range w.run.Logins {
		if login.HostKey != "" {
			known.WriteString(aliasOf(machine) + " " + login.HostKey + "\n")
		}
	}
	for address, key := range w.run.AddressKeys {
		known.WriteString(address + " " + key + "\n")
	}
	w.pins = &pins{path: w.add(w.path("known_hosts"), known.String()), read: int64(known.Len())}
}

// reportPins reports the keys that ssh has added since the last call.
func (w *workspace) reportPins(report func(rollout.Event)) {
	file, err := os.OpenInRoot(w.folder, filepath.Base(w.pins.path))
	if err != nil {
		return // a stopped run has lost its folder
	}
	defer file.Close()
	added, _ := io.ReadAll(io.NewSectionReader(file, w.pins.read, 1<<30)) // what is missed is read next time
	for line := range strings.Lines(string(added)) {
		if !strings.HasSuffix(line, "\n") {
			return
		}
		w.pins.read += int64(len(line))
		name, key, _ := strings.Cut(strings.TrimSpace(line), " ")
		if machine, isMachine := w.machines[name]; isMachine {
			report(rollout.Event{Type: rollout.EventHostKey, Machine: machine, Text: key})
		} else if key != "" {
			report(rollout.Event{Type: rollout.EventAddressKey, Task: name, Text: key})
		}
	}
}

var changedKey = regexp.MustCompile(`(?i)host key for (\S+) has changed`)

// explain adds a jump's errors to those of ssh, and replaces its advice on a
// changed key, which names a file that is about to go.
func (w *workspace) explain(event rollout.Event) rollout.Event {
	if event.Status != rollout.StatusUnreachable {
		return event
	}
	if said, _ := w.readFile(w.jumpLog(event.Machine)); len(said) > 0 { // there is none without a jump
		event.Text += "\nAt the jump host: " + strings.TrimSpace(string(said))
	}
	if strings.Contains(event.Text, "Permission denied") {
		event.Text += keyAdvice(w.run.Logins[event.Machine])
	}
	found := changedKey.FindStringSubmatch(event.Text)
	if found == nil {
		return event
	}
	host, remedy := found[1], "forget the host key of that address"
	if machine, isMachine := w.machines[host]; isMachine {
		host, remedy = machine, "forget the host key on its page"
	}
	event.Text = "The host key of " + host + " has changed since it was pinned, so nothing was run there. If the host was reinstalled, " +
		remedy + " and retry. If not, something else may be answering at its address."
	return event
}

// keyAdvice names the mistakes with a key that ssh reports only as a refusal.
func keyAdvice(login rollout.Login) string {
	_, err := ssh.ParseRawPrivateKey([]byte(strings.TrimSpace(login.PrivateKey)))
	switch _, isLocked := errors.AsType[*ssh.PassphraseMissingError](err); {
	case err == nil || login.Password != "":
		return ""
	case login.PrivateKey == "":
		return "\nThe machine has no key in Rollcall, and those of the server's user are not used; name a Secret in ssh.keySecret."
	case isLocked:
		return "\nThe key has a passphrase; add that to its Secret, as the value passphrase."
	default:
		return "\nThe Secret's privateKey is not a private key; give the whole file, from its BEGIN line to its END line."
	}
}
