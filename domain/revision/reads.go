package revision

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"rollcall/domain/document"
	"rollcall/domain/inventory"
	"rollcall/domain/revision/playscan"
)

// ansibleVars are those that Ansible reads by itself, to reach a host.
const ansibleVars = "ansible_" + playscan.Any

// scansOf returns what a playbook may read: its plays, and the files that a Git playbook is given.
func (c *compiler) scansOf(playbook Playbook) []*playscan.Scan {
	files := playscan.Files{}
	for _, file := range playbook.Files {
		files[file.Path] = playscan.File{Text: file.Content}
		if file.Secret != nil {
			files[file.Path] = playscan.File{Text: "$ANSIBLE_VAULT"} // as little is known of it
		}
	}
	commit := c.Commits[playbook.Name]
	switch {
	case playbook.Collection != "":
		return []*playscan.Scan{playscan.Unseen("it is a collection's")}
	case playbook.Git == nil:
		const name = "(inline)"
		files[name] = playscan.File{Text: playbook.Text}
		scan, _ := playscan.Playbook(files, name, false)
		return []*playscan.Scan{scan}
	case commit.ID == "":
		return nil
	default:
		return []*playscan.Scan{cmp.Or(commit.Scan, playscan.Unseen("its commit has not been looked through yet")), playscan.Loose(files)}
	}
}

// reading is what a node set's playbooks read of other hosts.
type reading struct {
	others func() *others
	// reads are sorted.
	reads map[Readers][]playscan.HostRead
	// doubts say where more is assumed than may be needed, and transient what a partial run lacks.
	doubts, transient     []string
	listsPlay, needsFacts bool
}

// read takes the node set's own inventory first.
func (c *compiler) read(playbooks []Playbook, sets []*inventory.Set) reading {
	r := reading{others: sync.OnceValue(func() *others { return newOthers(sets) }), reads: map[Readers][]playscan.HostRead{}}
	defined := newDefinitions(sets)
	scans := make([][]*playscan.Scan, len(playbooks))
	var transient []string
	for i, playbook := range playbooks {
		scans[i] = c.scansOf(playbook)
		defined.addVars(playbook.Options.ExtraVars, "", true)
		for _, scan := range scans[i] {
			defined.addScan(scan)
			transient = append(transient, scan.Transient...)
		}
	}
	isMade := func(pattern string) bool {
		return defined.all[playscan.Regrouping] != nil && !playscan.IsLocal(pattern) && pattern != playscan.Any && !r.others().knows(pattern)
	}
	for i, playbook := range playbooks {
		for _, scan := range scans[i] {
			for _, play := range scan.Plays {
				t := trail{definitions: defined, play: play.Hosts, isMade: isMade}
				t.followed, t.reads = map[[2]string]bool{}, map[string]map[playscan.HostRead]bool{}
				t.follow(play.Uses, "")
				t.follow(playscan.Uses{Names: []string{ansibleVars}}, "")
				r.add(&t, playbook.Name, transient)
			}
		}
	}
	return r
}

func (r *reading) add(t *trail, playbook string, transient []string) {
	// A play on localhost runs along with any host.
	hosts := t.play
	if t.isMade(hosts) || slices.ContainsFunc(parsePattern(hosts), playscan.IsLocal) {
		hosts = playscan.AllHosts
	}
	for group, reads := range t.reads {
		readers := Readers{Play: hosts, Group: group}
		all := slices.AppendSeq(r.reads[readers], maps.Keys(reads))
		slices.SortFunc(all, playscan.HostRead.Compare)
		r.reads[readers] = slices.Compact(all)
		for read := range reads {
			r.needsFacts = r.needsFacts || !read.First && (read.Var == playscan.Any || read.Var != ansibleVars && isFact(read.Var))
			if !read.First && slices.Contains(transient, read.Var) {
				r.transient = append(r.transient, read.Var)
			}
		}
	}
	if t.doubt != "" {
		r.doubts = append(r.doubts, fmt.Sprintf("in playbook %s, for the hosts %.80s, %s", playbook, hosts, t.doubt))
	}
	r.listsPlay = r.listsPlay || t.listsPlay
}

// dependencies returns them by digest.
func (r *reading) dependencies() []*Dependency {
	byReads, byDigest := map[string]*Dependency{}, map[string]*Dependency{}
	for _, readers := range slices.SortedFunc(maps.Keys(r.reads), func(a, b Readers) int {
		return cmp.Or(cmp.Compare(a.Play, b.Play), cmp.Compare(a.Group, b.Group))
	}) {
		key := fmt.Sprint(r.reads[readers])
		found, known := byReads[key]
		if !known {
			found = r.others().dependency(r.reads[readers])
			byReads[key] = found
		}
		if found != nil {
			kept := cmp.Or(byDigest[found.Digest], found)
			kept.Readers, byDigest[found.Digest] = append(kept.Readers, readers), kept
		}
	}
	return slices.SortedFunc(maps.Values(byDigest), func(a, b *Dependency) int { return cmp.Compare(a.Digest, b.Digest) })
}

// completeReads gives an Exact revision its dependencies on its own hosts and on those that it sees.
func (c *compiler) completeReads(revision *Revision, doc *document.Document, seen []*inventory.Set) {
	if len(revision.Playbooks) == 0 || c.report.Failed() {
		return
	}
	own := revision.Inventory
	if revision.Pool != nil {
		own = own.WithMembers(nil, nil) // or each new member would put the others out of date
	}
	r := c.read(revision.Playbooks, append([]*inventory.Set{own}, seen...))
	at := doc.At("spec", "playbooks")
	hasOthers := len(own.Hosts) > 1 || len(seen) > 0
	if slices.Sort(r.transient); len(r.transient) > 0 && (hasOthers || revision.Pool != nil) {
		c.report.Warnf(at, "other hosts read %s, which set_fact or register gives only to the machines of the same batch; "+
			"make it an inventory variable, or set it in the play that reads it, with delegate_to and delegate_facts", someOf(slices.Compact(r.transient), ", "))
	}
	if r.listsPlay && (hasOthers || revision.Pool != nil) {
		c.report.Warnf(at, "ansible_play_hosts and its kin list only the machines of a batch, and a rollout leaves out those that are up to date; "+
			"for all of a group, use groups['NAME']")
	}
	switch {
	case revision.Exact:
		revision.Dependencies, revision.NeedsFacts = r.dependencies(), r.needsFacts
		if len(r.doubts) > 0 && hasOthers {
			c.report.Warnf(at, "what some hosts read of others cannot be told, so any change to those puts them out of date: %s; "+
				"to narrow it, keep roles in the repository and name each variable, as in hostvars[host].port", someOf(slices.Compact(r.doubts), "; "))
		}
	case len(revision.Sees) > 0 && len(r.doubts) == 0:
		c.report.Warnf(at, "any change to a node set that this one sees puts all of its machines out of date; "+
			"set spec.exact: true to count only what each host reads, of its own set too")
	case len(r.reads) > 0 && len(own.Hosts) > 1 && !slices.ContainsFunc(revision.Sees, func(s Seen) bool { return s.Name == own.Name() }):
		c.report.Warnf(at, "its playbooks may read other hosts of this node set, but a change to one leaves those that read it shown as up to date; "+
			"set spec.exact: true to have them planned too")
	}
}

func someOf(texts []string, separator string) string {
	const most = 3
	if len(texts) > most {
		return fmt.Sprintf("%s%sand %d more", strings.Join(texts[:most], separator), separator, len(texts)-most)
	}
	return strings.Join(texts, separator)
}
