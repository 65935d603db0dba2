package web

import (
	"context"
	"slices"

	"github.com/dustin/go-humanize/english"

	"rollcall/domain/access"
	"rollcall/domain/document"
	"rollcall/domain/natural"
)

// section is an entry of the navigation. Pages name theirs by its path.
type section struct {
	path, label, icon string
}

type sectionGroup struct {
	title    string
	sections []section
}

var fleetSections = []section{
	{"", "Overview", "layout-dashboard"},
	{"machines", "Machines", "server"},
	{"nodesets", "Node sets", "layers"},
	{"rollouts", "Rollouts", "rocket"},
	{"jobs", "Jobs", "play"},
	{"promotions", "Promotions", "circle-arrow-up"},
	{"changes", "Changes", "history"},
	{"import", "Import", "upload"},
}

var adminSections = []section{
	{"users", "Users", "users"},
	{"webhooks", "Notifications", "bell"},
	{"audit", "Audit log", "scroll-text"},
	{"server", "Server", "shield-check"},
}

func navigation(ctx context.Context) []sectionGroup {
	library := sectionGroup{title: "Library"}
	for _, kind := range document.Kinds() {
		if kind != document.KindNodeSet {
			library.sections = append(library.sections, section{kind.Plural(), lookOf(kind).title(), lookOf(kind).icon})
		}
	}
	groups := []sectionGroup{{sections: fleetSections}, library}
	if mayEverywhere(ctx, access.Admin) {
		groups = append(groups, sectionGroup{"Admin", adminSections})
	}
	return groups
}

// landing returns the section in which another environment opens: the same, if the navigation has it.
func landing(ctx context.Context, path string) string {
	for _, group := range navigation(ctx) {
		if slices.ContainsFunc(group.sections, func(s section) bool { return s.path == path }) {
			return path
		}
	}
	return ""
}

// environments returns those to choose from, which include the page's own even while it is empty.
func environments(ctx context.Context) []string {
	names := slices.Concat(FrameOf(ctx).Environments, []string{document.DefaultEnvironment}, actor(ctx).Environments())
	names = append(slices.DeleteFunc(names, func(name string) bool { return !actor(ctx).Sees(name) }), Environment(ctx))
	return slices.Compact(natural.Sorted(names))
}

// kindLook is how the dashboard speaks of a kind.
type kindLook struct {
	noun, icon, purpose string
}

var kindLooks = map[document.Kind]kindLook{
	document.KindNodeSet:     {"node set", "layers", "Machines that share a template, playbooks and a rollout policy."},
	document.KindGroup:       {"group", "folder-tree", "Ansible groups that cut across node sets, with variables of their own."},
	document.KindNetwork:     {"network", "network", "Subnets from which machines lease their addresses."},
	document.KindPlaybook:    {"playbook", "file-code", "What Ansible runs on the machines of a node set."},
	document.KindRepository:  {"repository", "git-branch", "Branches in Git whose inventories and documents Rollcall saves."},
	document.KindSecret:      {"secret", "key-round", "SSH keys and passwords, encrypted at rest and masked everywhere."},
	document.KindVarSet:      {"variable set", "braces", "Variables that several node sets share."},
	document.KindApplication: {"application", "package", "What a workload needs of its machine."},
	document.KindCloud:       {"cloud", "cloud", "Where pools create their machines: zones, machine types and images."},
	document.KindImageStream: {"image stream", "disc", "Tags that point at container images or VM templates."},
	document.KindJobTemplate: {"job template", "play", "Playbooks that people run by filling in a form."},
}

func lookOf(kind document.Kind) kindLook {
	if look, known := kindLooks[kind]; known {
		return look
	}
	return kindLook{noun: string(kind), icon: "box"}
}

// Noun returns what a document of the kind is called in a sentence.
func Noun(kind document.Kind) string { return lookOf(kind).noun }

func (l kindLook) title() string { return capital(english.PluralWord(2, l.noun, "")) }
