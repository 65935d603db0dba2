package rehearsal

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"rollcall/domain/rollout"
)

const (
	// longestPhrase bounds a task's name, an item, a path and an effect's words.
	longestPhrase = 400
	// mostPackages is how many are named in one effect.
	mostPackages = 12
	// becomes stands between an attribute as it was and as it is to be.
	becomes = " → "
)

// Visible replaces what a terminal or a page would obey or not show: control codes, the marks that turn
// text around, invalid UTF-8, and the private characters in which a Ledger wraps values. Lines and tabs stay.
func Visible(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r >= ' ' && r <= '~' || r == '\n' || r == '\t':
			return r
		case r < ' ':
			return '␀' + r
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Co, unicode.Zl, unicode.Zp):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func oneLine(text string) string {
	if strings.ContainsAny(text, "\n\t") {
		text = strings.Join(strings.Fields(text), " ")
	}
	return Visible(rollout.Shorten(text, longestPhrase, " … "))
}

func shortName(module string) string { return module[strings.LastIndexByte(module, '.')+1:] }

func isCommand(module string) bool {
	return slices.Contains([]string{"command", "shell", "raw", "script"}, shortName(module))
}

func isInclude(module string) bool {
	return slices.Contains([]string{"include", "include_tasks", "include_role"}, shortName(module))
}

func isPackager(module string) bool {
	return slices.Contains([]string{"package", "apt", "dnf", "dnf5", "yum", "zypper", "apk", "pacman", "pip", "snap", "npm", "gem"}, shortName(module))
}

// describe returns an effect in plain words, where its module is known, and its diff.
func describe(d *rollout.Detail, check bool) (says, diff string) {
	var words []string
	diff = changedLines(d.Diff)
	switch module := shortName(d.Module); {
	case d.Doubt == rollout.DoubtNoLog && !check:
		words = []string{"hidden by no_log"}
	case d.Doubt == rollout.DoubtDepends:
		diff = "" // it was made from a result that is not there
	case isPackager(module) && d.Name+d.Packages != "":
		words, diff = packageWords(d), ""
	case slices.Contains([]string{"service", "systemd", "systemd_service", "sysvinit"}, module) && d.Name != "":
		words = serviceWords(d)
	case isCommand(module):
		words = []string{"run the command"}
	case (module == "user" || module == "group") && d.Name != "":
		words = []string{fmt.Sprintf("%s the %s %s", either(d.State == "absent", "remove", "add or change"), module, d.Name)}
	case (module == "cron" || module == "sysctl" || module == "hostname" || module == "timezone") && d.Name != "":
		words = []string{fmt.Sprintf("%s %s %s", either(d.State == "absent", "remove", "set"), module, d.Name)}
	default:
		words = fileWords(d)
	}
	if d.Unshown != "" {
		words = append(words, d.Unshown)
	}
	if d.Delegate != "" {
		words = append(words, "on "+d.Delegate)
	}
	return oneLine(strings.Join(words, ", ")), diff
}

func either(condition bool, yes, no string) string {
	if condition {
		return yes
	}
	return no
}

// changedLines leaves out context, which differs between machines that get the same change.
func changedLines(diff string) string {
	var kept strings.Builder
	for line := range strings.Lines(diff) {
		if line[0] == '+' || line[0] == '-' || line[0] == '\\' {
			kept.WriteString(line)
		}
	}
	return strings.TrimSuffix(kept.String(), "\n")
}

func fileWords(d *rollout.Detail) (words []string) {
	for _, attribute := range d.Attributes {
		switch {
		case attribute.Name == "src":
			words = append(words, "link to "+attribute.After)
		case attribute.Name != "state":
			words = append(words, attribute.Name+" "+cmp.Or(attribute.Before, "none")+becomes+attribute.After)
		case attribute.After == "absent":
			return []string{"delete the " + attribute.Before}
		case attribute.After == "touch":
		case attribute.After == "link" || attribute.After == "hard":
			return []string{"link to " + d.Target}
		default:
			return []string{"create the " + attribute.After} // whose first mode and owner are no change
		}
	}
	if d.State == "touch" {
		return []string{"touch"}
	}
	return words
}

func serviceWords(d *rollout.Detail) []string {
	var verbs []string
	if verb := map[string]string{"started": "start", "stopped": "stop", "restarted": "restart", "reloaded": "reload"}[d.State]; verb != "" {
		verbs = append(verbs, verb)
	}
	if d.Enabled != "" {
		verbs = append(verbs, either(d.Enabled == "true", "enable", "disable"))
	}
	return []string{cmp.Or(strings.Join(verbs, " and "), "change") + " " + d.Name}
}

// packageLines are how apt speaks of a package when it simulates and when it acts, and how dnf does.
var packageLines = []struct {
	pattern *regexp.Regexp
	words   string
}{
	{regexp.MustCompile(`^Inst (\S+) \[(\S+)\] \((\S+) `), "$1 $2 → $3"},
	{regexp.MustCompile(`^Inst (\S+) \((\S+) `), "install $1 $2"},
	{regexp.MustCompile(`^Unpacking ([^\s:]+)\S* \((\S+)\) over \((\S+)\)`), "$1 $3 → $2"},
	{regexp.MustCompile(`^Unpacking ([^\s:]+)\S* \((\S+)\)`), "install $1 $2"},
	{regexp.MustCompile(`^(?:Remv|Purg|Removing|Removed:) ([^\s:]+)`), "remove $1"},
	{regexp.MustCompile(`^Installed: (\S+)`), "install $1"},
}

func packageWords(d *rollout.Detail) (words []string) {
	for line := range strings.Lines(d.Packages) {
		for _, known := range packageLines {
			if match := known.pattern.FindStringSubmatchIndex(line); match != nil {
				words = append(words, string(known.pattern.ExpandString(nil, known.words, line, match)))
				break
			}
		}
	}
	if len(words) == 0 {
		verb := map[string]string{"absent": "remove", "removed": "remove", "latest": "install or upgrade"}[d.State]
		return []string{cmp.Or(verb, "install") + " " + d.Name}
	}
	slices.Sort(words) // dnf has them in no order
	if len(words) > mostPackages {
		// The sum keeps machines apart whose unnamed packages differ.
		return append(words[:mostPackages:mostPackages], fmt.Sprintf("and %d more (%.6s)", len(words)-mostPackages, sumOf(words...)))
	}
	return words
}

// reasonFor says why a task cannot be foreseen.
func reasonFor(event rollout.Event, stumbled bool) string {
	d, changed := event.Detail, event.Status == rollout.StatusChanged
	switch d.Doubt {
	case rollout.DoubtSkipped:
		if isCommand(d.Module) {
			return "It is a command, which check mode skips."
		}
		if shortName(d.Module) == "meta" {
			return "It asks about check mode, so the tasks after it may not run as rehearsed."
		}
		return "Check mode skips it."
	case rollout.DoubtDepends:
		return fmt.Sprintf("It uses the result of “%s”, which check mode cannot give.", oneLine(d.Needs))
	case rollout.DoubtFailed:
		failure := strings.TrimRight(strings.NewReplacer("Task failed: ", "", "Module failed: ", "").Replace(event.Text), ".! ")
		if stumbled {
			return fmt.Sprintf("It failed, probably because earlier tasks did not really run: %s.", failure)
		}
		return fmt.Sprintf("It failed in check mode: %s.", failure)
	case rollout.DoubtRan:
		return "It has check_mode: false, so it really ran, and reported " + either(changed, "a change.", "no change.")
	case rollout.DoubtWithheld:
		return "It could act even in check mode, so it was skipped: changes to this node set need approval."
	case rollout.DoubtNoLog:
		return "It has no_log, which hides " + either(changed, "what it changes.", "its result. It reported no change.")
	case rollout.DoubtNoDiff:
		return "It has diff: false, which hides " + either(changed, "what it changes.", "its diff. It reported no change.")
	default:
		return "Its changed_when hides whether it changes anything."
	}
}
