package sources

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json"

	"rollcall/domain/blob"
	"rollcall/domain/document"
	"rollcall/domain/fault"
	"rollcall/domain/fleet/state"
	"rollcall/domain/revision"
	"rollcall/domain/secret"
)

// leaversNamed is how many of the hosts that would go are kept to show.
const leaversNamed = 50

func (c *Core) discover(ctx context.Context, question Question, from *document.NodesFrom) (answer Answer, err error) {
	for _, name := range []string{from.Secret, from.VaultSecret} {
		if name != "" && len(question.secrets.ValuesOf(name)) == 0 {
			return answer, fmt.Errorf("there is no Secret %s, or it is empty; add it", name)
		}
	}
	repository := revision.Repository{Git: from.Git, Credentials: question.secrets.ValuesOf(from.Git.Secret)}
	if answer.Commit, err = c.Resolve(ctx, repository); err != nil {
		return answer, err
	}
	supplies := state.SuppliesOf(c.config.Repositories, repository, answer.Commit)
	supplies.VaultPasswords = question.secrets.ValuesOf(from.VaultSecret)
	answer.Hosts, err = c.config.Discoverer.Discover(ctx, state.Discovery{
		Set: question.Document.Key(), From: from, Pin: revision.Pin{Git: from.Git, Commit: answer.Commit, Path: path.Clean(from.Path)},
		Supplies: supplies, Environment: question.secrets.ValuesOf(from.Secret),
	})
	if err != nil {
		return answer, fmt.Errorf("%s cannot be read: %w", from.Path, err)
	}
	for i := range answer.Hosts {
		var report fault.Report
		if answer.Hosts[i].Check(&report); report.Failed() {
			return answer, fmt.Errorf("%s; correct it at the source, or leave the host out with nodesFrom.hosts", Reason(report.Err()))
		}
	}
	encoded, err := json.Marshal(answer.Hosts)
	answer.Blobs = blob.Batch{}
	answer.Listing = answer.Blobs.Put(encoded)
	return answer, err
}

// ReadListing returns the hosts of a feed, of which there are none before its first answer.
func ReadListing(ctx context.Context, blobs blob.Source, feed state.Feed) (hosts []document.Found, _ error) {
	if feed.Listing == "" {
		return nil, nil
	}
	encoded, err := blob.Read(ctx, blobs, feed.Listing)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(encoded, &hosts)
	return hosts, err
}

// Objection is why hosts that a source listed are not taken without a person. It is zero if they are.
type Objection struct {
	Reason string
	// Loss is nil if no person could allow them either.
	Loss *state.Loss
}

// Object compares an answer's hosts with those that were taken last.
func (a Answer) Object(ctx context.Context, blobs blob.Source, feed state.Feed, from *document.NodesFrom) (Objection, error) {
	before, err := ReadListing(ctx, blobs, feed)
	if err != nil {
		return Objection{}, err
	}
	stays := make(map[string]bool, len(a.Hosts))
	for _, host := range a.Hosts {
		stays[host.Name] = true
	}
	var leaving []string
	for _, host := range before {
		if !stays[host.Name] {
			leaving = append(leaving, host.Name)
		}
	}
	limit := from.RemovalLimit()
	var reason string
	switch {
	case len(a.Hosts) == 0 && len(before) == 0:
		return Objection{Reason: from.Path + " lists no hosts; check the source, and the pattern in nodesFrom.hosts"}, nil
	case len(a.Hosts) == 0:
		reason = fmt.Sprintf("%s lists no hosts, so %s would be removed", from.Path, english.Plural(len(before), "machine", ""))
	case len(leaving) > limit.Of(len(before)):
		reason = fmt.Sprintf("%s has lost %d of %s, which is more than maxRemoved (%s)", from.Path, len(leaving), english.Plural(len(before), "host", ""), limit)
	default:
		return Objection{}, nil
	}
	loss := &state.Loss{Count: len(leaving), Some: leaving[:min(len(leaving), leaversNamed)], ID: string(blob.Batch{}.Put([]byte(strings.Join(leaving, "\n"))))}
	return Objection{Reason: reason + "; check the source, or allow the removals", Loss: loss}, nil
}

// Reason returns a refusal as one clause, with its first few problems.
func Reason(refusal error) string {
	const named = 3
	lines := strings.Split(refusal.Error(), "\n")
	if len(lines) > 1 {
		lines = lines[1:min(len(lines), 1+named)]
	}
	return fmt.Sprintf("%.*s", longestProblem, strings.TrimSuffix(strings.Join(lines, "; "), "."))
}

// hide also finds a secret that Ansible has broken across the lines of a warning.
func hide(text string, secrets []string) string {
	const shortest, longest = 8, 1000
	text = secret.Hiding(secrets).Replace(text)
	for _, value := range secrets {
		characters := slices.DeleteFunc([]rune(value), unicode.IsSpace)
		if len(characters) < shortest || len(characters) > longest {
			continue
		}
		parts := make([]string, len(characters))
		for i, character := range characters {
			parts[i] = regexp.QuoteMeta(string(character))
		}
		text = regexp.MustCompile(strings.Join(parts, `\s*`)).ReplaceAllLiteralString(text, document.Mask)
	}
	return text
}
