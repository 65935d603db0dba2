package revision

import (
	"regexp"
	"slices"
	"strings"
)

// A text that reads other hosts' facts has both of these words.
const (
	HostVarsWord = "hostvars"
	FactWord     = "ansible_"
)

var (
	ansibleName = regexp.MustCompile(FactWord + `\w*`)
	// notAFact matches the usual variables that start as facts do.
	notAFact = regexp.MustCompile(`^ansible_(host|port|user|password|connection|python_interpreter|private_key_file|remote_tmp|managed|version|limit|` +
		`(check|diff)_mode|ssh_(host|port|user|pass|\w*args|private_key_file)|(become|play_|loop)\w*)$`)
)

// ReadsFacts guesses whether a playbook, a template or a variable reads the facts of other hosts.
func ReadsFacts(text string) bool {
	return strings.Contains(text, HostVarsWord) &&
		slices.ContainsFunc(ansibleName.FindAllString(text, -1), func(name string) bool { return !notAFact.MatchString(name) })
}

// ReadsFacts guesses the same of the playbook's text, or of its whole repository.
func (p Playbook) ReadsFacts() bool { return ReadsFacts(p.Text) || p.Git != nil && p.Git.ReadsFacts }

func isFact(name string) bool {
	return strings.HasPrefix(name, FactWord) && !notAFact.MatchString(name)
}
